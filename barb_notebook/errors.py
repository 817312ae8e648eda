"""The base of every error that a user can cause."""


class BarbError(Exception):
    """A mistake in a query, a file or a setting. The message names the cause and the fix."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows these lines in place of a traceback.
        return [f"{type(self).__name__}: {self}"]


class SeveralSymbolsError(BarbError):
    """A source holds several symbols, and none was chosen. A store can take them all."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, as a notebook should show it: one line, which still stops Run All."""

    def _render_traceback_(self) -> list[str]:
        return [str(self) or "Interrupted."]


def message_of(error: BaseException) -> str:
    """For a place that reports a failure and goes on. An error that is not Barb's own needs its type."""
    return str(error) if isinstance(error, BarbError) else f"{type(error).__name__}: {error}"
