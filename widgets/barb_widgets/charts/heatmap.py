"""One column over two keys."""

import numpy as np

from barb_widgets.charts.model import Heatmap
from barb_widgets.tables import Sheet

_CELLS_PER_POINT = 6


def heatmap(sheet: Sheet, keys: tuple[str, str], name: str, points: int) -> Heatmap | None:
    """The key with more values runs across. None if the grid would hold too many cells to read or save."""
    most = points * _CELLS_PER_POINT
    if len(sheet) > most:
        return None
    found = {key: np.unique(sheet.table.numbers(key), return_index=True, return_inverse=True) for key in keys}
    down, across = sorted(keys, key=lambda key: len(found[key][0]))
    (_, y_rows, y), (_, x_rows, x) = found[down], found[across]
    if len(y_rows) * len(x_rows) > most or len(x_rows) > points:
        return None
    rows = np.full((len(y_rows), len(x_rows)), -1)
    rows[y, x] = np.arange(len(sheet))
    if np.count_nonzero(rows >= 0) < len(sheet):
        return None
    values = np.where(rows < 0, np.nan, sheet.table.numbers(name)[rows])
    labels = sheet.texts(across, x_rows), sheet.texts(down, y_rows)
    centre = 0.0 if (values < 0).any() or name in sheet.signed else None
    return Heatmap(name, across, down, *labels, values, rows, sheet.format(name), centre=centre)
