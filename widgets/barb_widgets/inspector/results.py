"""The pages of a result."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from barb_notebook.backtest import BacktestTrace
from barb_notebook.results import Result, Sheet, Style, parts, value_text
from barb_notebook.script import Stage, Trace
from barb_notebook.summary import SummaryTrace
from barb_notebook.wording import shortened
from barb_widgets import markup
from barb_widgets.cards import Page
from barb_widgets.inspector.fields import FieldsPage
from barb_widgets.inspector.page import Tab, duration, grid, inline_code, static_tab
from barb_widgets.inspector.prompts import exact
from barb_widgets.inspector.values import ValuesPage
from barb_widgets.tables import table_html

_ROWS_LISTED = 16
_MOST_STAGES = 200


def result_tabs(result: Result, given: str | None = None) -> list[Tab]:
    """Its parts give every result two pages, and its trace any others. `given` is what a model really got."""
    trace = result.trace
    seen = "What the model sees" if given is None else "What the model saw"
    tabs = [
        static_tab("Query and stages" if isinstance(trace, Trace) else "Query", lambda: _query(result)),
        static_tab(seen, lambda: _seen(result, given)),
    ]
    if isinstance(trace, SummaryTrace):
        return [Tab("Fields", lambda: FieldsPage(trace)), *tabs]
    if isinstance(trace, BacktestTrace):
        tabs.insert(0, static_tab("Signals", lambda: _preface(result) + _signals(trace)))
    if isinstance(trace, Trace):
        values = Tab("Values", lambda: ValuesPage(trace, preface_html=_preface(result)))
        tabs.insert(0 if trace.expressions() else len(tabs), values)
    return tabs


def _query(result: Result) -> str:
    described = list(parts.read_by(parts.INSPECTOR, result.parts))
    notes = [part for part in described if isinstance(part, parts.Notes)]
    pieces = [
        exact(part.text.strip()) + _variables(part.params) if isinstance(part, parts.Code) else _html([part])
        for part in described
        if part not in notes
    ]
    if isinstance(result.trace, Trace):
        pieces += [markup.heading("Stages"), _stages(result.trace.stages)]
    return "".join(pieces) + _html(notes)


def _preface(result: Result) -> str:
    """What the inspector alone is told, such as which run of a sweep the trace is of."""
    return _html(part for part in result.parts if isinstance(part, parts.Finding))


def _html(described: Iterable[parts.Part]) -> str:
    return "".join(map(str, Page(parts.INSPECTOR, Style("none"), _ROWS_LISTED).pieces(described)))


def _variables(params: Mapping[str, Any]) -> str:
    chips = "".join(markup.chip(f"${name} = {value_text(value)}") for name, value in params.items())
    return f'<div class="barb-head">{chips}</div>' if chips else ""


def _stages(stages: Sequence[Stage]) -> str:
    has_steps = any(stage.step > 1 for stage in stages)

    def row(stage: Stage) -> list[str]:
        share = stage.rows_out / max(stage.rows_in, 1)
        kept = f'<span class="barb-share"><i style="width:{share:.1%}"></i></span>'
        name = f"{stage.step}. {stage.name}" if has_steps else stage.name
        figures = [f"{stage.rows_in:,}", f"{stage.rows_out:,}", duration(stage.seconds)]
        return [f"<b>{markup.escape(name)}</b>", inline_code(shortened(stage.detail, 200)), kept, *figures]

    rows = [("", row(stage)) for stage in stages[:_MOST_STAGES]]
    cut = f"Showing the first {_MOST_STAGES} of {len(stages):,} stages." * (len(stages) > _MOST_STAGES)
    return grid(["stage", "", "kept", "rows in", "rows out", "time"], rows, 3) + markup.caption(cut)


def _signals(trace: BacktestTrace) -> str:
    signals = pd.concat([trace.signals(step + 1) for step in range(trace.step_count)], ignore_index=True)
    counts = signals["outcome"].value_counts().items()
    tiles = markup.tiles(markup.tile(str(outcome), f"{count:,}") for outcome, count in counts)
    listed = table_html(Sheet.of(signals, noun="signal"), _ROWS_LISTED)
    return tiles + listed + markup.caption("Values shows why any bar did or did not signal.")


def _seen(result: Result, given: str | None) -> str:
    said = (
        "A model gets this text, never the table."
        if given is None
        else "The model got this text, word for word."
    )
    text = markup.heading(said) + exact(result.summary if given is None else given)
    table = markup.heading("The table that you get") + table_html(result.sheet_of(result.table), _ROWS_LISTED)
    return f'<div class="barb-halves"><div>{text}</div><div>{table}</div></div>'
