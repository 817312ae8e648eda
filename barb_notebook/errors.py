"""The base of every error that a user can cause."""

import difflib
from collections.abc import Iterable


class BarbError(Exception):
    """A mistake in a query, a file or a setting. The message names the cause and the fix."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows these lines in place of a traceback.
        return [f"{type(self).__name__}: {self}"]


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence offering the nearest valid name, with a leading space, or nothing."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(word[:100].casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""
