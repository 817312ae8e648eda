"""One question in progress: what a route or a tool can read, and what it can put before the user."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any

from barb_notebook.agents import context
from barb_notebook.agents.answer import Answer, Listener, Passage
from barb_notebook.agents.attachments import Attachment, attached_text
from barb_notebook.agents.grounding import Sources, without_figures
from barb_notebook.agents.markets import Markets
from barb_notebook.agents.memory import PastTurn
from barb_notebook.agents.messages import Json, Message, Reply, UserMessage
from barb_notebook.agents.providers.access import Access
from barb_notebook.agents.responders import Responder
from barb_notebook.agents.tool import Tool
from barb_notebook.agents.trace import ToolRun, Trace
from barb_notebook.market import Market
from barb_notebook.notes import NoteList


@dataclass
class Turn:
    market: Market
    question: str
    attachments: tuple[Attachment, ...]  # the results that the question names
    named: Mapping[str, Any]  # those and any files, from the whole conversation
    history: list[Message]  # earlier turns, with their tool calls
    follows: str | None
    today: date
    compact: bool
    access: Access
    model: str | None
    responder: Responder
    listener: Listener
    # Text that the answer's figures may come from. Each tool run adds to it; a route may add facts.
    sources: list[str] = field(default_factory=list)
    notes: NoteList = field(default_factory=NoteList)
    # What later turns see after this question. Left empty, they see the answer's text.
    remembered: list[Message] = field(default_factory=list)
    trace: Trace = field(default_factory=Trace)
    suggestions: tuple[str, ...] = ()
    _parts: list[str | ToolRun] = field(default_factory=list)
    _doubted: list[str] = field(default_factory=list)

    @cached_property
    def markets(self) -> Markets:
        return replace(Markets.around(self.market), today=self.today, named_by_user=self.named)

    @cached_property
    def other_symbols(self) -> str:
        return context.symbol_facts(self.markets)

    @property
    def attached(self) -> str:
        return attached_text(self.attachments)

    @property
    def _asked(self) -> list[Message]:
        return [UserMessage(text) for text in (self.attached, self.question) if text]

    @property
    def messages(self) -> list[Message]:
        """The conversation, ending with this question."""
        return [*self.history, *self._asked]

    @property
    def text_messages(self) -> list[Message]:
        """The same without tool calls and their results, for a stage that has other tools or none."""
        return [
            Reply(message.text) if isinstance(message, Reply) else message
            for message in self.messages
            if isinstance(message, UserMessage | Reply) and message.text.strip()
        ]

    def begin_passage(self) -> None:
        self._parts.append("")

    def write(self, delta: str) -> None:
        """Adds to the passage last begun."""
        if not (delta := delta if self._parts[-1] else delta.lstrip()):
            return
        shown = [part for part in self._parts if part]
        follows_text = not self._parts[-1] and bool(shown) and isinstance(shown[-1], str)
        self._parts[-1] = f"{self._parts[-1]}{delta}"
        self.listener.text(f"\n\n{delta}" if follows_text else delta)

    def say(self, text: str) -> None:
        """Shows a whole passage, checked like any other."""
        self.begin_passage()
        self.write(text)

    def clarify(self, question: str, suggestions: list[str]) -> None:
        """Asks the user back. The loop stops after the current round."""
        self.say(question)
        self.suggestions = tuple(suggestions)

    def run_tool(self, tool: Tool, arguments: Json) -> ToolRun:
        """Runs a tool for the model, or for a route that needs no model to choose the arguments."""
        if tool.has_card:
            self.listener.tool_started(tool.title(arguments))
        run = tool.call(arguments)
        self.trace.tools.append(run)
        # An error quotes the model's own words, and a guide has only examples, so they prove nothing.
        if not (run.failed or run.is_guide):
            asked = run.cell or (str(run.arguments | {"title": ""}) if tool.has_card else "")
            self.sources += [run.output, asked, context.implied_lengths(asked)]
        if tool.has_card:
            self._parts.append(run)
            self.listener.tool_finished(run)
        return run

    def figures_hold(self) -> bool:
        """Whether it quotes figures from its results, and they still give every one."""
        text = "\n".join(part for part in self._parts if isinstance(part, str))
        asked = [self.question, *(str(run.arguments) for run in self.trace.tools)]
        return bool(Sources(asked).unverified(text)) and not Sources([*asked, *self.sources]).unverified(text)

    def answer(self, earlier: list[PastTurn]) -> Answer:
        # A figure that the model made up does not become the user's by being clicked or quoted back.
        question = without_figures(self.question, (figure for past in earlier for figure in past.doubted))
        self.sources += [question, self.attached, context.implied_lengths(self.attached)]
        dataset = self.market.dataset
        facts = f"{context.instrument_facts(dataset, self.today)}\n{self.other_symbols}"
        schedule = f"{context.holiday_facts(dataset)}\n{context.event_facts(dataset.instrument)}"
        sources = Sources(
            [*(text for past in earlier for text in past.sources), *self.sources], schedule, facts
        )
        parts = [part.strip() if isinstance(part, str) else part for part in self._parts]
        answer = Answer(
            question=self.question,
            parts=tuple(Passage(p, sources.unverified(p)) if isinstance(p, str) else p for p in parts if p),
            offered=tuple(
                Passage(text, sources.unverified(text, is_offer=True)) for text in self.suggestions
            ),
            notes=tuple(self.notes),
            asked_on=self.today,
            replayed=self.responder.replays,
            trace=self.trace,
            follows=self.follows,
            attached=self.attachments,
        )
        # A suggested threshold of 70% is not marked, but it must not vouch for a finding of 70% either.
        unfound = (figure for t in self.suggestions for figure in Passage(t, sources.not_found(t)).unverified)
        self._doubted = [*answer.unverified, *(figure for figure in unfound if "%" in figure)]
        return answer

    def as_past(self, answer: Answer, label: str, cell_id: str | None, starts_conversation: bool) -> PastTurn:
        return PastTurn(
            question=self.question,
            label=label,
            text=answer.text,
            messages=[*self._asked, *(self.remembered or [Reply(answer.text)])],
            sources=self.sources,
            doubted=self._doubted,
            symbol=self.market.instrument.symbol,
            fingerprint=self.market.dataset.fingerprint,
            cell_id=cell_id,
            starts_conversation=starts_conversation,
            named=list(self.named),
        )
