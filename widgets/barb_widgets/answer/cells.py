"""Buttons that add a cell to the notebook.

They are JupyterLab command links, not widgets: a kernel can add a cell only while one is running, and
a link still works in a reopened notebook. Other front ends hide them and show the cell's text to copy.
"""

import json
from collections.abc import Sequence

from IPython.display import display

from barb_widgets import markup
from barb_widgets.answer.frame import has_front_end, output

_INSERT = ("notebook:insert-cell-below", "notebook:enter-edit-mode", "notebook:replace-selection")


def cell_html(cell: str, is_open: bool = False) -> str:
    folded = f"<details{' open' * is_open}><summary>Query</summary>{markup.code(cell)}</details>"
    return f'<div class="barb-cell">{folded}{_button("Insert as cell", cell, _INSERT)}</div>'


def suggestions_html(suggestions: Sequence[str], follow_up: str) -> str:
    """A reply becomes an `%ask` cell of its own, so that Run All repeats the whole conversation."""
    cells = {text: reply_cell(text, follow_up) for text in suggestions}
    buttons = "".join(_button(text, cell, (*_INSERT, "notebook:run-cell")) for text, cell in cells.items())
    to_copy = "".join(map(markup.code, cells.values()))
    return f'<div class="barb-suggestions">{buttons}<div class="barb-elsewhere">{to_copy}</div></div>'


def reply_cell(suggestion: str, follow_up: str) -> str:
    """A model wrote the suggestion, so it is kept to one line, and none of it can be read as a flag."""
    text = " ".join(suggestion.split())
    return f"{follow_up}{'-- ' * ('--' in text)}{text}"


def show_cell(cell: str) -> None:
    if has_front_end():
        display(output(cell_html(cell, is_open=True), cell), raw=True)
    else:
        print(cell)


def _button(label: str, cell: str, commands: Sequence[str]) -> str:
    arguments = markup.escape(json.dumps({"commands": commands, "args": {"text": cell}}))
    link = f'data-commandlinker-command="apputils:run-all-enabled" data-commandlinker-args="{arguments}"'
    return f'<button class="barb-in-lab" {link}>{markup.escape(label)}</button>'
