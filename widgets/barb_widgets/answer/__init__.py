"""An answer as it streams, and queries that can be inserted as cells."""

from barb_widgets.answer.cells import show_cell
from barb_widgets.answer.dry_run import show_request
from barb_widgets.answer.stream import answer_stream, show_answer

__all__ = ["answer_stream", "show_answer", "show_cell", "show_request"]
