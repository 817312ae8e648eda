"""Cards for scalars, groups and rows."""

import pandas as pd

from barb_notebook.script.result import Result
from barb_widgets import markup
from barb_widgets.cards.card import Card
from barb_widgets.options import Caps
from barb_widgets.tables import Sheet
from barb_widgets.units import units_of


def result_card(result: Result, title: str | None, chart: str, caps: Caps) -> Card:
    sheet = Sheet.of(result.table, units_of(result), result.context.tick_size)
    parts = [markup.header(title, result.context), sheet.html(caps.rows), markup.notes(result.notes)]
    return Card(parts, result.summary)


def frame_card(frame: pd.DataFrame, title: str | None, chart: str, caps: Caps) -> Card:
    sheet = Sheet.of(frame)
    return Card([markup.header(title), sheet.html(caps.rows)], sheet.text(caps.rows))
