"""How a question can end without an answer. The conversation stays as it was before the question."""

from barb_notebook.errors import BarbError


class ModelError(BarbError):
    """The model could not be reached, or gave no usable reply."""

    def __init__(self, message: str, *, maybe_billed: bool = False) -> None:
        super().__init__(message)
        # The provider may have done work for which it reported no tokens.
        self.maybe_billed = maybe_billed


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a question. It stays a KeyboardInterrupt so that it stops a loop of questions."""

    def __init__(self, message: str = "Stopped. This question was left out of the conversation.") -> None:
        super().__init__(message)

    def _render_traceback_(self) -> list[str]:
        return [str(self)]
