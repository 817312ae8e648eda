"""Scalars and groups: each figure with its count, its interval and its unfiltered baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from barb_notebook.results import parts
from barb_notebook.results.baselines import unfiltered_figures
from barb_notebook.results.charts.colours import PALETTE
from barb_notebook.results.charts.model import Bars, Chart, Ends, Marks, Series
from barb_notebook.results.charts.rows import measures_of
from barb_notebook.results.formats import Format
from barb_notebook.results.sheet import MOST_COLUMNS, Sheet, SideColumn
from barb_notebook.results.tabular import Tabular
from barb_notebook.results.units import Unit
from barb_notebook.wording import counted

_MOST_VERDICTS = 3
_MOST_GROUPS_COMPARED = 10_000
_BASELINE_COLOUR = PALETTE[4]  # one that the bars under it seldom have
_INTERVAL, _BASELINE = "95% interval", "unfiltered"


@dataclass(frozen=True, eq=False)
class Aggregates(parts.Part):
    """A part that stands for others, since a model is spared the work of finding the baselines."""

    result: Tabular
    labels: Mapping[str, str] = field(default_factory=dict)  # shown in place of some columns' names
    compact: bool = False  # intervals and baselines get no columns of their own
    drawn: Sequence[str] = ()  # the columns to chart, if not all
    leading: Sequence[str] = ()  # those to show first, after the keys
    is_judged: bool = True  # against the other rows, and against the same figures without `where`

    @cached_property
    def sheet(self) -> Sheet:
        side_columns = []
        for name in self.measures:
            shown = self._bare.format(name)
            if name in self._intervals:
                side_columns.append(SideColumn(_INTERVAL, self._intervals[name], shown, name))
            if name in self._baselines:
                side_columns.append(SideColumn(_BASELINE, (self._baselines[name],), shown, name))
        counts = self.result.row_counts
        if counts is not None and not self._count_columns:
            side_columns.append(SideColumn("rows", (counts,), Format(Unit.COUNT, 0)))
        return replace(self._bare, side_columns=side_columns)

    @cached_property
    def measures(self) -> list[str]:
        return measures_of(self._bare, self.result.keys)

    @property
    def charted(self) -> list[str]:
        """A count beside other figures is only their sample size."""
        chosen = [name for name in self.drawn if name in self.measures]
        return chosen or [name for name in self.measures if name not in self._count_columns] or self.measures

    def unfolded(self, beside_heatmap: bool = False) -> list[parts.Part]:
        """As people see it. A heatmap shows every group, so a table that is cut anyway can be shorter."""
        verdicts, names = parts.Finding(self.verdicts), self.result.table.names
        if self.result.kind != "scalar":
            return [verdicts, parts.Table(self.sheet, "half" if beside_heatmap else "usual")]
        more = [f"Showing the first {MOST_COLUMNS} of {len(names):,} columns."] * (len(names) > MOST_COLUMNS)
        return [parts.Figures(self._figures), parts.Finding(more, "caption"), verdicts]

    @cached_property
    def verdicts(self) -> list[str]:
        """For the first few shares and means, whether they differ from the other rows by more than chance."""
        judged = list(self._intervals)[:_MOST_VERDICTS] if self.is_judged else []
        found = {name: self.result.verdict(name) for name in judged}
        is_named = len(self.measures) > 1
        return [f"{self.sheet.label(name)}: " * is_named + said for name, said in found.items() if said]

    def annotated(self, chart: Chart) -> Chart:
        """A bar chart of the groups, with whiskers for intervals and a mark for each baseline."""
        assert chart.edges is not None
        rows, panels, said = chart.edges[:-1], [], {}
        for panel in chart.panels:
            series: list[Series] = []
            for one in panel.series:
                if isinstance(one, Bars) and one.name in self._intervals and len(rows) <= 60:
                    low, high = self._intervals[one.name]
                    one = replace(one, interval=(low[rows], high[rows]))
                    said["Whiskers are 95% intervals."] = True
                series.append(one)
            first = series[0]
            is_compared = first.name in self._baselines and self.sheet.unit(first.name) is not Unit.COUNT
            if len(series) == 1 and isinstance(first, Bars) and is_compared:
                series.append(
                    Marks(
                        _BASELINE,
                        np.arange(len(rows)),
                        self._baselines[first.name][rows],
                        _BASELINE_COLOUR,
                        "diamond",
                    )
                )
            panels.append(replace(panel, series=series))
        return replace(chart, panels=panels, caption=" ".join([*said, chart.caption]).strip())

    @cached_property
    def _bare(self) -> Sheet:
        sheet = self.result.sheet_of(self.result.table)
        leading = [*self.result.keys, *self.leading] if self.leading else []
        return replace(sheet, noun="group", labels=self.labels, is_compact=self.compact, leading=leading)

    @cached_property
    def _count_columns(self) -> list[str]:
        counts, table = self.result.row_counts, self.result.table
        return [
            n
            for n in self.measures
            if counts is not None
            and np.array_equal(table.numbers(n), counts)
            and self._bare.unit(n) is Unit.COUNT
        ]

    @cached_property
    def _intervals(self) -> dict[str, Ends]:
        if len(self.result.table) > _MOST_GROUPS_COMPARED:
            return {}
        found = {name: self.result.interval(name) for name in self.measures}
        return {name: ends for name, ends in found.items() if ends and np.isfinite(ends[0]).any()}

    @cached_property
    def _baselines(self) -> dict[str, np.ndarray]:
        return unfiltered_figures(self.result, self.measures, _MOST_GROUPS_COMPARED) if self.is_judged else {}

    @cached_property
    def _figures(self) -> list[parts.Figure]:
        figures, counts = [], self.result.row_counts
        for name in self.result.table.names[:MOST_COLUMNS]:
            details = [f"{a.name}: {a.text(0)}" for a in self.sheet.side_columns if a.after == name]
            if counts is not None and not self._count_columns:
                details.append(f"from {counted(int(counts[0]), 'row')}")
            if name in self._intervals and counts is not None:
                found = self.result.estimates[name]
                if (episodes := int(found.episodes[0])) < counts[0]:
                    details.append(counted(episodes, f"independent {found.episode_name}"))
            figures.append(
                parts.Figure(self.sheet.label(name), self.sheet.texts(name, np.array([0]))[0], details)
            )
        return figures
