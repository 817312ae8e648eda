"""The lines of the report of a command that saved many symbols."""

from dataclasses import dataclass, field
from typing import Any

from barb_notebook.errors import message_of
from barb_notebook.notes import Note

SAVED, NOTHING_NEW, NO_SOURCE, FAILED = "saved", "nothing new", "no source", "failed"


@dataclass(frozen=True)
class Line:
    """What happened to one symbol, or to one of its timeframes."""

    symbol: str
    status: str
    held: dict[str, Any] = field(default_factory=dict)  # timeframe, bars, first and last, as now stored
    source: str | None = None
    added: int = 0
    changed: int = 0
    warnings: tuple[Note, ...] = ()
    assumptions: tuple[Note, ...] = ()
    problem: str | None = None

    @classmethod
    def failed(cls, symbol: str, error: Exception, **fields: Any) -> "Line":
        return cls(symbol, FAILED, problem=message_of(error), **fields)
