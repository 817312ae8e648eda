"""A chart, apart from how it is drawn. Points are evenly spaced, so closed markets leave no holes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from barb_notebook.results.charts.colours import ACCENT
from barb_notebook.results.formats import Format

Ends = tuple[np.ndarray, np.ndarray]
Symbol = Literal["circle", "diamond", "square", "triangle-up", "triangle-down"]


class Times(list[str]):
    """The labels of points in time order. They know their times, so that an axis can name round ones."""

    def __init__(self, labels: Sequence[str], starts: pd.DatetimeIndex, joined: bool) -> None:
        super().__init__(labels)
        self.starts, self.joined = starts, joined  # on the market's clock; whether a point is several rows


@dataclass(frozen=True)
class Line:
    name: str
    values: np.ndarray
    colour: str = ACCENT
    band: Ends | None = None  # the lowest and highest value behind each thinned point
    filled: bool = False
    hidden: bool = False  # until its name in the legend is clicked
    stepped: bool = False  # each value holds until the next, as a trailing stop does
    breaks: Sequence[int] = ()  # the points at which it starts afresh, as VWAP does each day


@dataclass(frozen=True)
class Bars:
    name: str
    values: np.ndarray
    colour: str | None = ACCENT  # None colours each bar by its sign
    interval: Ends | None = None


@dataclass(frozen=True)
class Candles:
    name: str
    open: np.ndarray
    high: np.ndarray
    low: np.ndarray
    close: np.ndarray


@dataclass(frozen=True)
class Marks:
    name: str
    points: np.ndarray
    values: np.ndarray
    colour: str
    symbol: Symbol = "circle"
    texts: Sequence[str] = ()
    ruled: bool = False  # each has a line across its panel, with its text where there is room


@dataclass(frozen=True)
class Level:
    """A horizontal line with its name written on it."""

    name: str
    value: float
    colour: str
    bars: range | None = None  # the bars that it runs over, counted as the chart's `edges` are; None is all


@dataclass(frozen=True)
class Paths:
    """Many paths: their median, the band that holds their middle half, and a few of them."""

    name: str
    values: np.ndarray
    quartiles: Ends
    paths: Sequence[np.ndarray] = ()
    colour: str = ACCENT


@dataclass(frozen=True)
class VolumeRows:
    """The volume traded in each row of prices, which is named by its lowest."""

    prices: np.ndarray
    volumes: np.ndarray
    row: float
    in_value_area: np.ndarray


@dataclass(frozen=True)
class Zone:
    """Shading behind the points at which it `holds`: between two ends, or over the panel's whole height."""

    name: str
    colour: str
    holds: np.ndarray
    ends: Ends | None = None


Series = Line | Bars | Candles | Marks | Paths


@dataclass(frozen=True)
class Panel:
    series: Sequence[Series]
    format: Format = field(default_factory=Format)
    title: str = ""
    height: int = 260
    levels: Sequence[Level] = ()
    profile: VolumeRows | None = None  # drawn beside the panel
    zones: Sequence[Zone] = ()


@dataclass(frozen=True)
class Chart:
    """Panels, one above the other, that share their points."""

    labels: Sequence[str]
    panels: Sequence[Panel]
    caption: str = ""
    edges: np.ndarray | None = None  # point i stands for the bars or rows from edges[i] up to edges[i + 1]
    rows: np.ndarray | None = None  # the row of the card's table that each point stands for, or -1
    x_title: str = ""
    ticks: Mapping[float, str] = field(
        default_factory=dict
    )  # places on an even scale, to name instead of labels

    def points_of(self, bars: range | None) -> range:
        """The points that hold any of these bars."""
        if bars is None or self.edges is None:
            return range(len(self.labels)) if bars is None else bars
        first = np.searchsorted(self.edges[1:], bars.start, side="right")
        return range(int(first), int(np.searchsorted(self.edges[:-1], bars.stop)))


@dataclass(frozen=True)
class Heatmap:
    name: str
    x_title: str
    y_title: str
    x_labels: Sequence[str]
    y_labels: Sequence[str]
    values: np.ndarray  # one row for each y label
    rows: np.ndarray  # the table's row behind each cell, or -1
    format: Format
    caption: str = ""
    centre: float | None = None  # values on either side of it are red and green
    opens: bool = False  # a click on the card opens its row in Explore

    @property
    def height(self) -> int:
        return min(max(30 * len(self.y_labels), 70), 480)


@dataclass(frozen=True)
class Scatter:
    x_title: str
    y_title: str
    x: np.ndarray
    y: np.ndarray
    rows: np.ndarray
    x_format: Format
    y_format: Format
    caption: str = ""


AnyChart = Chart | Heatmap | Scatter
