"""A sign of life during work of unknown length."""

import contextvars
import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from IPython.display import DisplayHandle

from barb_notebook.runtime import compiling
from barb_widgets.front_end import has_front_end

_TICK_SECONDS = 1.0


@contextmanager
def waiting() -> Iterator[None]:
    """In a notebook, count the seconds once there has been one, and erase the count afterwards."""
    if not has_front_end():
        yield
        return
    finished = threading.Event()
    compiling.clear()
    # The kernel finds the cell that a thread's output belongs to from its context.
    counter = threading.Thread(target=contextvars.copy_context().run, args=(_count, finished), daemon=True)
    counter.start()
    try:
        yield
    finally:
        finished.set()
        counter.join()


def _count(finished: threading.Event) -> None:
    line = DisplayHandle()
    for seconds in itertools.count(1):
        if finished.wait(_TICK_SECONDS):
            break
        why = ". Barb is compiling what this needs, and later runs will reuse it." * compiling.is_set()
        show = line.display if seconds == 1 else line.update
        show({"text/plain": f"Working: {seconds} s{why}"}, raw=True)
    if seconds > 1:
        line.update({"text/plain": ""}, raw=True)
