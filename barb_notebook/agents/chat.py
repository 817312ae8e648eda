"""A conversation about a market."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from barb_notebook.agents import memory, saved
from barb_notebook.agents.answer import Answer, Listener
from barb_notebook.agents.errors import Interrupted, ModelError
from barb_notebook.agents.memory import Memory, PastTurn
from barb_notebook.agents.messages import Reply, Request, UserMessage
from barb_notebook.agents.providers.endpoint import Access
from barb_notebook.agents.responders import Abandoned, Live, Recorded, Responder
from barb_notebook.agents.routes import check_route, route
from barb_notebook.agents.trace import ToolRun, Trace
from barb_notebook.agents.turn import Turn
from barb_notebook.agents.usage import Usage
from barb_notebook.errors import BarbError

if TYPE_CHECKING:
    from barb_notebook.market import Market

MAX_QUESTION_CHARACTERS = 20_000


class Chat:
    """Ask about a market in plain words.

    `model` is a Claude or Gemini name, by default of whichever has a key. `base_url` reaches another server,
    such as llama.cpp. `compact` chooses the short prompt, by default for any model but those two.
    `timeout` is the seconds of silence after which a call is given up.

    `market`, `model`, `base_url` and `agent` may be changed between questions. `usage` totals every call
    made so far, and `trace` is that of the latest question, even if it failed.
    """

    def __init__(
        self,
        market: "Market",
        model: str | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        agent: str = "barb",
        *,
        compact: bool | None = None,
        timeout: float | None = None,
    ) -> None:
        if not hasattr(market, "dataset"):
            raise BarbError(
                f"Chat needs a market from barb.load or barb.demo, not a {type(market).__name__}."
            )
        self.market = market
        self.model = model
        self.base_url = base_url
        self.agent = check_route(agent)
        self.usage = Usage()
        self.trace = Trace()
        self._access = Access(model, base_url, api_key, timeout, key_model=model)
        self._compact = compact
        self._memory = Memory()
        self._folder = saved.FOLDER.absolute()

    def ask(
        self,
        question: str,
        *,
        agent: str | None = None,
        model: str | None = None,
        fresh: bool = False,
        new: bool = False,
        cell_id: str | None = None,
        listener: Listener | None = None,
    ) -> Answer:
        """Answers a question, from the saved answer if there is one.

        `agent` and `model` hold for this question only. `fresh` ignores a saved answer. `new` starts a new
        conversation with this question. A question with the `cell_id` of an earlier one takes its place.
        """
        agent = check_route(agent or self.agent)
        earlier = [] if new else self._memory.before(cell_id)
        turn = self._turn(question, model, earlier, Live(), listener or Listener())
        try:
            slot = self._slot(turn, agent, earlier)
            replayed = None if fresh else self._replay(turn, agent, earlier, slot)
            turn = replayed or self._ask_model(turn, agent, slot)
            answer = turn.answer([source for past in earlier for source in past.sources])
        except KeyboardInterrupt:
            raise Interrupted from None
        self._memory.keep(_past_turn(turn, answer, cell_id, new))
        return answer

    def explain(self, view: Any, **options: Any) -> Answer:
        """A reading of `market.summary()`, made from `view.prompt` alone. Takes the options of `ask`."""
        if not hasattr(view, "prompt"):
            raise BarbError(f"explain needs the result of market.summary(), not a {type(view).__name__}.")
        return self.ask(view.prompt, agent="explain", **options)

    def dry_run(
        self,
        question: str,
        *,
        agent: str | None = None,
        model: str | None = None,
        new: bool = False,
        cell_id: str | None = None,
    ) -> Request:
        """The first request that `ask` would send. It sends nothing and needs no key."""
        earlier = [] if new else self._memory.before(cell_id)
        try:
            route(agent or self.agent)(self._turn(question, model, earlier, Recorded(), Listener()))
        except Abandoned as stopped:
            return stopped.request
        raise BarbError("This question would be answered with no model call.")

    def forget(self) -> None:
        """Drops every turn. `usage` and the saved answers stay."""
        self._memory = Memory()

    def _turn(
        self,
        question: str,
        model: str | None,
        earlier: list[PastTurn],
        responder: Responder,
        listener: Listener,
        like: saved.SavedTurn | None = None,
    ) -> Turn:
        _check_question(question)
        access = replace(self._access, model=self.model or None, base_url=self.base_url or None)
        compact = access.endpoint(model).is_local if self._compact is None else self._compact
        today = _today(self.market.instrument.zone)
        if like:
            compact, today = like.compact, like.asked_on
        kept = memory.within_budget(earlier, compact)
        history = memory.history(kept, self.market.instrument.symbol, self.market.dataset.fingerprint)
        question = access.without_keys(question)
        turn = Turn(self.market, question, history, today, compact, access, model, responder, listener)
        if dropped := len(earlier) - len(kept):
            turn.notes.append(
                f"To keep the prompt short, the model no longer sees {dropped} of the {len(earlier)} "
                "earlier questions, the oldest first."
            )
        return turn

    def _slot(self, turn: Turn, agent: str, earlier: list[PastTurn]) -> saved.Slot:
        # Today's date and the prompts stay out of the key, so a notebook replays on any day and release.
        conversation = [(past.question, past.text) for past in earlier]
        key = saved.digest([agent, turn.question, conversation, self.market.dataset.fingerprint])
        return saved.Slot(self._folder, key, turn.access.endpoint(turn.model))

    def _replay(self, live: Turn, agent: str, earlier: list[PastTurn], slot: saved.Slot) -> Turn | None:
        named_server = slot.endpoint.base_url and (live.model or self.model)
        record = slot.load(any_model=not (live.access.has_key or named_server))
        if record is None:
            return None
        # Held back, so that nothing is shown twice if the saved replies turn out not to fit.
        held = _HeldEvents()
        turn = self._turn(live.question, live.model, earlier, Recorded(record.replies), held, like=record)
        try:
            route(agent)(turn)
        except (Abandoned, ModelError):
            return None
        if saved.outputs_digest(turn.trace) != record.outputs:
            turn.notes.append(
                "The queries now give different results from those that this saved answer was written "
                "about. Ask again with --fresh."
            )
        self.trace = turn.trace
        for event in held.events:
            event(live.listener)
        return turn

    def _ask_model(self, turn: Turn, agent: str, slot: saved.Slot) -> Turn:
        self.trace = turn.trace
        try:
            route(agent)(turn)
        finally:
            self.usage += turn.trace.usage
        replies = [(call.stage, call.reply) for call in turn.trace.calls if call.reply]
        outputs = saved.outputs_digest(turn.trace)
        try:
            slot.save(saved.SavedTurn(turn.question, turn.today, turn.compact, replies, outputs), turn.access)
        except OSError as error:
            turn.notes.append(f"Could not save this answer in {saved.FOLDER} for replay: {error.strerror}.")
        return turn


class _HeldEvents(Listener):
    def __init__(self) -> None:
        self.events: list[Callable[[Listener], None]] = []

    def text(self, delta: str) -> None:
        self.events.append(lambda listener: listener.text(delta))

    def tool_started(self, title: str) -> None:
        self.events.append(lambda listener: listener.tool_started(title))

    def tool_finished(self, run: ToolRun) -> None:
        self.events.append(lambda listener: listener.tool_finished(run))


def _today(zone: str) -> date:
    return datetime.now(ZoneInfo(zone)).date()


def _check_question(question: str) -> None:
    if not isinstance(question, str) or not question.strip():
        raise BarbError("Write a question, such as: how often do RTH gaps fill?")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise BarbError(
            f"The question has {len(question):,} characters; the limit is {MAX_QUESTION_CHARACTERS:,}. "
            "To ask about data, load it as a market instead of pasting it."
        )


def _past_turn(turn: Turn, answer: Answer, cell_id: str | None, starts_conversation: bool) -> PastTurn:
    return PastTurn(
        question=turn.question,
        text=answer.text,
        messages=[UserMessage(turn.question), *(turn.remembered or [Reply(answer.text)])],
        sources=[turn.question, *turn.sources],
        symbol=turn.market.instrument.symbol,
        fingerprint=turn.market.dataset.fingerprint,
        cell_id=cell_id,
        starts_conversation=starts_conversation,
    )
