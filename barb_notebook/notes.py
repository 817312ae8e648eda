"""What a reader should know about a result. Logic reads a note's code and rank, never its text."""

from enum import IntEnum
from typing import Any

UNCODED = "other"  # the code of plain text, which may be about anything


class Rank(IntEnum):
    CAUTION = 0  # it changes how the figures should be read, so a card shows it at once
    DETAIL = 1  # a card folds it away


class Note(str):
    """It is still text, so `result.notes` prints and compares as a list of sentences."""

    code: str
    rank: Rank
    subject: str  # the symbol that it opens with, if it is about the market as a whole

    def __new__(cls, text: str, code: str, rank: Rank, subject: str = "") -> "Note":
        note = super().__new__(cls, text)
        note.code, note.rank, note.subject = code, rank, subject
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return Note, (str(self), self.code, self.rank, self.subject)

    def reworded(self, text: str) -> "Note":
        return Note(text, self.code, self.rank)


def caution(code: str, text: str, subject: str = "") -> Note:
    return Note(text, code, Rank.CAUTION, subject)


def detail(code: str, text: str) -> Note:
    return Note(text, code, Rank.DETAIL)


def as_note(text: str) -> Note:
    """Plain text, such as a warning kept in the store, is never folded away."""
    return text if isinstance(text, Note) else caution(UNCODED, text)
