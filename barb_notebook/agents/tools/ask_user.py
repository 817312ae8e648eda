"""A question back to the user, with replies to click."""

from typing import Annotated

from pydantic import Field

from barb_notebook.agents.signatures import Words
from barb_notebook.agents.tool import ToolOutput
from barb_notebook.agents.turn import Turn
from barb_notebook.errors import BarbError


def ask_user(
    turn: Turn, *, question: Words, suggestions: Annotated[list[Words], Field(min_length=2, max_length=4)]
) -> ToolOutput:
    if turn.suggestions:
        raise BarbError("Not shown: the user has already been asked a question in this turn.")
    turn.clarify(question, [" ".join(text.split()) for text in suggestions])
    return ToolOutput("The user has been asked. Their next message is the reply.")
