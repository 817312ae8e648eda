"""Progress for work that takes over a second."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from contextvars import ContextVar
from typing import Any

_QUIET_SECONDS = 1.0
_LARGEST_EXACT_COUNT = 100_000
_FEW_BYTES = 2**20  # are read in about the time that it takes to make a bar

# Set when a kernel has to be compiled, so that whoever shows the wait can say why it is long.
compiling = threading.Event()
# Told of each step in place of a bar, where no one sees one. It stops the work by raising.
watcher: ContextVar[Callable[[str], None] | None] = ContextVar("watcher", default=None)


def note_step(doing: str) -> None:
    if tell := watcher.get():
        tell(doing)


class _Watched:
    def __init__(self, description: str, total: float | None) -> None:
        self.description, self.total, self.n = description, total, 0.0

    def update(self, steps: float = 1) -> None:
        self.n += steps
        note_step(f"{self.description}: {self.n / self.total:.0%}" if self.total else self.description)


def progress_bar(description: str, total: float | None, unit: str = "it") -> Any:
    """A tqdm bar that stays hidden for quick work and clears itself. Use it in a `with` block."""
    if watcher.get() or (unit == "B" and total is not None and total < _FEW_BYTES):
        return nullcontext(_Watched(description, total))
    from tqdm.auto import tqdm

    scaled = total is None or total > _LARGEST_EXACT_COUNT or unit == "B"
    return tqdm(
        desc=description, total=total, unit=unit, unit_scale=scaled, delay=_QUIET_SECONDS, leave=False
    )
