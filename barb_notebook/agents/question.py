"""A question as it was asked, and the file in which its answer is saved."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from barb_notebook.agents import saved
from barb_notebook.agents.attachments import Attachment, attached_text
from barb_notebook.agents.memory import PastTurn
from barb_notebook.agents.providers.access import Access
from barb_notebook.errors import BarbError
from barb_notebook.wording import shortened

MAX_QUESTION_CHARACTERS = 20_000


@dataclass(frozen=True)
class Question:
    """A question with no key left in it, and its place in the conversation."""

    text: str
    attached: tuple[Attachment, ...]
    named: dict[str, Any]  # in this question or one before it
    agent: str
    access: Access
    model: str | None
    earlier: list[PastTurn]
    cell_id: str | None

    @property
    def is_reading(self) -> bool:
        """Of an indicator summary. Its model sees nothing of the conversation."""
        return self.agent == "explain"

    @property
    def asked_with(self) -> str:
        return f"{self.agent} {self.model or ''}"

    @property
    def label(self) -> str:
        return (
            "Explain the indicator summary" if self.is_reading else shortened(" ".join(self.text.split()), 80)
        )

    @property
    def follows(self) -> str | None:
        return self.earlier[-1].label if self.earlier and not self.is_reading else None

    def slot(self, folder: Path, fingerprint: str) -> saved.Slot:
        # Today's date and the prompts stay out of the key, so a notebook replays on any day and release.
        conversation = [(past.question, past.text) for past in self.earlier]
        attached = [attached_text(self.attached)] if self.attached else []
        key = saved.digest([self.agent, self.text, conversation, fingerprint, *attached])
        place = saved.Place(saved.digest([self.agent, self.text, fingerprint]), self.cell_id, self.follows)
        return saved.Slot(folder, key, place, self.access.endpoint(self.model))

    def repeats(self, record: saved.SavedTurn) -> bool:
        """A reading's question is the summary itself, which changes with the bars."""
        return record.asked_with == self.asked_with and (self.is_reading or record.question == self.text)

    def outdated(self, record: saved.SavedTurn) -> str | None:
        """Why the question no longer means what it did."""
        now = {one.name: one for one in self.attached}
        for then in record.attached:
            if then.name not in now or (then.failed and not now[then.name].failed):
                change = "no longer fails" if then.failed else "is no longer there"
                return f"@{then.name} {change}, and --fresh would ask about what is there now."
        return None


def check_question(question: str) -> None:
    if not isinstance(question, str) or not question.strip():
        raise BarbError("Write a question, such as: how often do RTH gaps fill?")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise BarbError(
            f"The question has {len(question):,} characters; the limit is {MAX_QUESTION_CHARACTERS:,}. "
            "To ask about data, load it as a market instead of pasting it."
        )
