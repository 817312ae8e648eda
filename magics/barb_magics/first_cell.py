"""Questions in the very cell that loads the extension.

IPython has already rewritten that cell, so `%ask do gaps fill?` has become a help lookup of `fill`.
Until the cell ends, such a lookup asks the question that it came from.
"""

from functools import partial
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

from barb_magics.question import ASK_LINE

_LOOKUPS = ("pinfo", "pinfo2", "psearch")


def rescue_questions(shell: Any, cell: str) -> None:
    asked = [line.strip() for line in cell.splitlines() if ASK_LINE.fullmatch(line)]
    waiting = [(TransformerManager().transform_cell(line), line) for line in asked if line.endswith("?")]
    if not waiting:
        return
    usual = {name: shell.find_line_magic(name) for name in _LOOKUPS}
    table = shell.magics_manager.magics["line"]

    def look_up(name: str, word: str) -> Any:
        for position, (rewritten, line) in enumerate(waiting):
            if f"({name!r}, {word!r})" in rewritten:
                del waiting[position]
                return shell.ex(shell.transform_cell(line))
        return usual[name](word)

    def restore(result: Any) -> None:
        table.update(usual)
        shell.events.unregister("post_run_cell", restore)

    table.update({name: partial(look_up, name) for name in usual})
    shell.events.register("post_run_cell", restore)
