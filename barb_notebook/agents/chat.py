"""A conversation about a market."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from barb_notebook.agents import memory, saved, spending
from barb_notebook.agents.answer import Answer, Listener
from barb_notebook.agents.attachments import described
from barb_notebook.agents.errors import Abandoned, ContextFull, Interrupted, ModelError
from barb_notebook.agents.memory import Memory, PastTurn
from barb_notebook.agents.messages import Request
from barb_notebook.agents.named import files_named
from barb_notebook.agents.providers.access import Access
from barb_notebook.agents.providers.calling import Caller
from barb_notebook.agents.providers.endpoint import Endpoint
from barb_notebook.agents.providers.keys import without_key_shapes
from barb_notebook.agents.providers.table import maker_of
from barb_notebook.agents.question import Question, check_question
from barb_notebook.agents.replaying import HeldEvents, saved_or_new
from barb_notebook.agents.responders import Live, Recorded, Responder
from barb_notebook.agents.trace import Trace
from barb_notebook.agents.turn import Turn
from barb_notebook.agents.usage import Usage
from barb_notebook.errors import BarbError
from barb_notebook.market import Market
from barb_notebook.notes import Note, NoteList, note


class Chat:
    """Ask about a market in plain words.

    `model` is a Claude, Gemini or GPT name, by default of whichever has a key, or one such as
    "ollama:qwen3:32b". `base_url` reaches another server. `compact` chooses the short prompt, which is the
    default for a small model.
    `timeout` is the seconds of silence after which a call is given up.

    `market`, `model`, `base_url` and `agent` may be changed between questions. `usage` totals every call
    made so far, and `trace` is that of the latest question, even if it failed.
    """

    def __init__(
        self,
        market: Market,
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
        self.agent = _checked_agent(agent)
        self.compact = compact
        self.usage = Usage()
        self.trace = Trace()
        self._access = Access(model, base_url, api_key, timeout, model, key_is_for_a_server=bool(base_url))
        self._caller = Caller()
        self._memory = Memory()
        self._named: dict[str, Any] = {}
        self._folder = saved.FOLDER.absolute()
        self._short_of_context: set[Endpoint] = set()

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
        after: Sequence[str] | None = None,
        about: Mapping[str, Any] | None = None,
        held_back: str | None = None,
    ) -> Answer:
        """Answers a question, from the saved answer if there is one.

        `agent` and `model` hold for this question only. `fresh` ignores a saved answer. `new` starts a new
        conversation with this question. A question with the `cell_id` of an earlier one takes its place.
        `after` lists the ids of the questions that it follows, where that is not the order of asking.
        `about` hands the model results by name, for the question to refer to as @name.
        `held_back` is a reason to call no model. It is raised unless a saved answer can stand in.
        """
        asked = self._asked(question, agent, model, new, cell_id, after, about)
        slot, listener = asked.slot(self._folder, self.market.dataset.fingerprint), listener or Listener()
        replay, ask_model = (
            partial(self._replay, asked, listener),
            partial(self._ask_model, asked, slot, listener),
        )
        try:
            turn, record = saved_or_new(asked, slot, fresh, held_back, replay, ask_model)
            answer = replace(turn.answer(asked.earlier), mark=record.mark)
        except KeyboardInterrupt:
            raise Interrupted from None
        self._memory.keep(past := turn.as_past(answer, asked.label, cell_id, starts_conversation=new))
        if cell_id:
            if not any(one.code == "results_changed" for one in turn.notes):  # as this release words them
                record = replace(record, outputs=saved.outputs_digest(turn.trace))
            with suppress(OSError):  # a new answer already says so
                slot.note_shown(replace(record, past=past, asked_with=asked.asked_with), asked.access)
        return answer

    def recall(self, cell_id: str, mark: str | None) -> PastTurn | None:
        """The turn with this id. With an answer's `mark`, it is first read back from an earlier session."""
        if mark is None:
            return next(iter(self._memory.before(None, [cell_id])), None)
        past = record.past if (record := saved.marked(self._folder, mark)) else None
        if past:
            self._memory.keep(replace(past, cell_id=cell_id))
        return past

    def was_answered(self, cell_id: str) -> bool:
        """In this session or any other."""
        return saved.was_answered(self._folder, cell_id)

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
        after: Sequence[str] | None = None,
        about: Mapping[str, Any] | None = None,
    ) -> Request:
        """The first request that `ask` would send. It sends nothing and needs no key."""
        asked = self._asked(question, agent, model, new, cell_id, after, about)
        try:
            _routes()[asked.agent](self._turn(asked, Recorded(), Listener()))
        except Abandoned as stopped:
            return stopped.request
        raise BarbError("This question would be answered with no model call.")

    def forget(self) -> None:
        """Drops every turn. `usage` and the saved answers stay."""
        self._memory, self._named = Memory(), {}

    def _asked(
        self,
        question: str,
        agent: str | None,
        model: str | None,
        new: bool,
        cell_id: str | None,
        after: Sequence[str] | None,
        about: Mapping[str, Any] | None,
    ) -> Question:
        check_question(question)
        access = replace(self._access, model=self.model or None, base_url=self.base_url or None)

        def keyless(text: str) -> str:
            return without_key_shapes(access.without_keys(text))

        attached = tuple(replace(one, text=keyless(one.text)) for one in described(about or {}))
        earlier = [] if new else self._memory.before(cell_id, after)
        agent = _checked_agent(agent or self.agent)
        question, files = files_named(keyless(question))
        named = self._still_named(earlier) | files | {f"@{name}": one for name, one in (about or {}).items()}
        self._named |= named
        return Question(question, attached, named, agent, access, model, earlier, cell_id)

    def _still_named(self, earlier: list[PastTurn]) -> dict[str, Any]:
        return {name: self._named[name] for past in earlier for name in past.named if name in self._named}

    def _turn(
        self, asked: Question, responder: Responder, listener: Listener, like: saved.SavedTurn | None = None
    ) -> Turn:
        endpoint, instrument = asked.access.endpoint(asked.model), self.market.instrument
        compact = self.compact
        if compact is None:
            compact = endpoint.is_small or endpoint in self._short_of_context
        compact, today = (like.compact, like.asked_on) if like else (compact, _today(instrument.zone))
        kept = memory.within_budget(asked.earlier, compact)
        turn = Turn(
            market=self.market,
            question=asked.text,
            attachments=(like and like.attached) or asked.attached,
            named=asked.named,
            history=memory.history(kept, instrument.symbol, self.market.dataset.fingerprint),
            follows=asked.follows,
            today=today,
            compact=compact,
            access=asked.access,
            model=asked.model,
            responder=responder,
            listener=listener,
        )
        if (dropped := len(asked.earlier) - len(kept)) and not asked.is_reading:
            turn.notes.add("history_dropped", dropped=dropped, earlier=len(asked.earlier))
        return turn

    def _replay(
        self, asked: Question, listener: Listener, record: saved.SavedTurn, caution: Note | None
    ) -> Turn | None:
        held = HeldEvents()
        turn = self._turn(asked, Recorded(record.replies), held, like=record)
        try:
            _routes()[asked.agent](turn)
        except (Abandoned, ModelError):
            return None
        # Earlier releases, which saved no route, worded the same results in other ways.
        is_reworded = not record.asked_with and turn.figures_hold()
        if saved.outputs_digest(turn.trace) != record.outputs and not is_reworded:
            turn.notes.add("results_changed")
        if caution:
            listener.restarted(caution)
            turn.notes = NoteList([caution, *turn.notes])
        self.trace = turn.trace
        for event in held.events:
            event(listener)
        spending.charges.append(spending.Charge(asked.label, turn.trace.usage))
        return turn

    def _ask_model(
        self, asked: Question, slot: saved.Slot, listener: Listener
    ) -> tuple[Turn, saved.SavedTurn]:
        turn = self._turn(asked, Live(self._caller, listener.waiting), listener)
        try:
            self._run(asked, turn)
        except ContextFull:
            is_unknown_model = not maker_of(slot.endpoint.model)
            if turn.compact or self.compact is not None or turn.trace.calls[1:] or not is_unknown_model:
                raise
            self._short_of_context.add(slot.endpoint)
            turn = self._turn(asked, turn.responder, listener)
            turn.notes.extend([caution := note("compact_prompt")])
            listener.restarted(caution)
            self._run(asked, turn)
        replies = [(call.stage, call.reply) for call in turn.trace.calls if call.reply]
        record = saved.SavedTurn(
            turn.question, turn.today, turn.compact, replies, saved.outputs_digest(turn.trace)
        )
        record = replace(
            record, place=slot.place, filed_as=slot.name, attached=asked.attached, asked_with=asked.asked_with
        )
        try:
            slot.save(record, asked.access)
        except OSError as error:
            turn.notes.add("not_saved", folder=saved.FOLDER, reason=error.strerror)
        return turn, record

    def _run(self, asked: Question, turn: Turn) -> None:
        self.trace = turn.trace
        try:
            _routes()[asked.agent](turn)
        finally:
            usage = turn.trace.usage
            self.usage += usage
            if usage != Usage():
                spending.charges.append(spending.Charge(asked.label, usage))


def _checked_agent(name: str) -> str:
    if name not in _routes():
        raise BarbError(f"There is no agent '{str(name)[:40]}'. Use one of: {', '.join(_routes())}.")
    return name


def _routes() -> dict[str, Callable[[Turn], None]]:
    from barb_notebook.agents.routes import ROUTES  # slow to import, for its tools' schemas

    return ROUTES


def _today(zone: str) -> date:
    return datetime.now(ZoneInfo(zone)).date()
