"""Buttons that add a cell to the notebook.

They use JupyterLab's command links, not widgets: a kernel can add a cell only while one is running,
and a link still works in a reopened notebook. Other front ends hide them and show the text to copy.
"""

import json
from collections.abc import Sequence
from pathlib import Path

from IPython.display import display

from barb_widgets import markup
from barb_widgets.answer.frame import has_front_end, output


def cell_html(cell: str, is_open: bool = False) -> str:
    folded = f"<details{' open' * is_open}><summary>Query</summary>{markup.code(cell)}</details>"
    return f'<div class="barb-cell">{folded}{_button("Insert as cell", cell)}</div>'


def suggestions_html(suggestions: Sequence[str], follow_up: str) -> str:
    """A reply becomes an `%ask` cell of its own, so that Run All repeats the whole conversation."""
    cells = {text: reply_cell(text, follow_up) for text in suggestions}
    buttons = "".join(_button(text, cell, runs=True) for text, cell in cells.items())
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


def _button(label: str, cell: str, runs: bool = False) -> str:
    fill = ["notebook:replace-selection", "notebook:run-cell" if runs else "notebook:enter-edit-mode"]
    links = _link(["notebook:insert-cell-below"], "") + _link(fill, cell)
    pressed = markup.escape(Path(__file__).with_name("insert_cell.js").read_text("utf-8"))
    return (
        f'<button class="barb-in-lab" onclick="{pressed}">{markup.escape(label)}</button>'
        f"<span hidden>{links}</span>"
    )


def _link(commands: Sequence[str], text: str) -> str:
    arguments = markup.escape(json.dumps({"commands": commands, "args": {"text": text}}))
    command = "apputils:run-all-enabled"
    return f'<a data-commandlinker-command="{command}" data-commandlinker-args="{arguments}"></a>'
