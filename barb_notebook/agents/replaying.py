"""Choosing between a saved answer and a new one."""

from collections.abc import Callable

from barb_notebook.agents.answer import Listener
from barb_notebook.agents.errors import NoAccess
from barb_notebook.agents.question import Question
from barb_notebook.agents.saved import SavedTurn, Slot
from barb_notebook.agents.trace import ToolRun
from barb_notebook.agents.turn import Turn
from barb_notebook.errors import BarbError
from barb_notebook.notes import Note, note


def saved_or_new(
    asked: Question,
    slot: Slot,
    fresh: bool,
    held_back: str | None,
    replay: Callable[[SavedTurn, Note | None], Turn | None],
    ask_model: Callable[[], tuple[Turn, SavedTurn]],
) -> tuple[Turn, SavedTurn]:
    """`replay` gives None if the saved replies no longer fit."""
    is_chosen = not slot.endpoint.problem and (slot.endpoint.key or asked.model or asked.access.model)
    any_model = not (asked.access.has_key or is_chosen)
    shown = last if asked.cell_id and (last := slot.shown()) and asked.repeats(last) else None
    if shown and not fresh:
        held_back = held_back or asked.outdated(shown)
    record = None if fresh else slot.fitting(shown, any_model, any_history=asked.is_reading)
    if record and (turn := replay(record, None)):
        return turn, record
    try:
        if held_back:
            raise BarbError(held_back)
        return ask_model()
    except BarbError as error:
        # Running the cell has already wiped its answer, so a saved one is better than none.
        record = shown or (slot.load(any_model) if fresh else None) or slot.nearest(any_model)
        is_its_own = shown or (record and record.place and record.place.cell_id == asked.cell_id)
        if not record or not (isinstance(error, NoAccess) or (is_its_own and (asked.cell_id or held_back))):
            raise
        if fresh and not asked.cell_id:
            raise NoAccess(f"{error} Without --fresh, the saved answer is replayed.") from None
        if not (turn := replay(record, _why_it_stands_in(record, slot, error))):
            raise
        return turn, record


def _why_it_stands_in(record: SavedTurn, slot: Slot, error: BarbError) -> Note:
    place, reason = record.place or slot.place, str(error).partition(". ")[0].rstrip(".")
    if place.topic != slot.place.topic:
        return note("bars_changed", reason=reason)
    if reason.startswith("@") or slot.fits(record, any_model=True, any_history=False):
        return note("not_asked_anew", reason=reason)
    if place.follows == slot.place.follows:
        return note("history_changed", reason=reason)
    where = f"after “{place.follows}”" if place.follows else "as the first question"
    return note("history_changed.moved", place=where, reason=reason)


class HeldEvents(Listener):
    """Keeps a replay's events, so that nothing is shown twice if its replies turn out not to fit."""

    def __init__(self) -> None:
        self.events: list[Callable[[Listener], None]] = []

    def text(self, delta: str) -> None:
        self.events.append(lambda listener: listener.text(delta))

    def tool_started(self, title: str) -> None:
        self.events.append(lambda listener: listener.tool_started(title))

    def tool_finished(self, run: ToolRun) -> None:
        self.events.append(lambda listener: listener.tool_finished(run))
