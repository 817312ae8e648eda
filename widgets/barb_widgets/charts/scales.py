"""Choices that the Plotly figure and the static picture share."""

import numpy as np

from barb_widgets.charts.model import Candles, Chart, Heatmap

PANEL_GAP = 22

# Every shade is light enough for dark figures, whatever the page behind it.
_RISING = [(0.0, "#e3ecf8"), (1.0, "#4f92ec")]
_EITHER_SIDE = [(0.0, "#ee6a73"), (0.5, "#e6e9ed"), (1.0, "#27b398")]


def colour_range(chart: Heatmap) -> tuple[float, float, list[tuple[float, str]]]:
    """The values at the two ends of a heatmap's scale, and its colours."""
    known = chart.values[np.isfinite(chart.values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
    if chart.centre is None:
        return low, high if high > low else low + 1, _RISING
    reach = max(high - chart.centre, chart.centre - low) or 1
    return chart.centre - reach, chart.centre + reach, _EITHER_SIDE


def has_legend(chart: Chart) -> bool:
    return any(
        series.name != panel.title and not isinstance(series, Candles)
        for panel in chart.panels
        for series in panel.series
    )


def is_sparse(values: np.ndarray) -> bool:
    """Whether a line alone would hide a value, because it has no neighbour to be joined to."""
    known = np.pad(np.isfinite(values), 1)
    return bool((known[1:-1] & ~known[:-2] & ~known[2:]).any())
