"""The card for one sweep run on many symbols."""

from dataclasses import replace

from barb_notebook.screening.backtests import SweepScreen
from barb_widgets import markup
from barb_widgets.cards import accounts
from barb_widgets.cards.card import Card, plain_text, remarks_of
from barb_widgets.cards.sweep import sweep_view, with_out_of_sample
from barb_widgets.cards.trades import SIGNED
from barb_widgets.charts.heatmap import heatmap
from barb_widgets.charts.rows import bar_chart
from barb_widgets.explore.view import View
from barb_widgets.options import Caps
from barb_widgets.tables import Sheet


def screen_sweep_card(screen: SweepScreen, title: str | None, chart: str, caps: Caps) -> Card:
    swept, (above, below) = screen.keys[1:], remarks_of(screen)
    overall = Sheet.of(screen.by_combination, screen.units, signed=SIGNED, noun="combination")
    best = Sheet.of(screen.best, screen.units, signed=SIGNED, noun="symbol")
    # Figures from unseen dates come before the hindsight that picked them.
    tested = (name for name in best.table.names if name.startswith("tested_"))
    best = replace(best, leading=(*screen.keys, *tested))
    grid = heatmap(overall, (swept[0], swept[1]), screen.rank_by, caps.points) if len(swept) == 2 else None
    parts = [
        markup.header(title or "Sweep", screen.context),
        above + markup.notes(screen.warnings, "warning"),
        markup.heading(f"In hindsight: each combination's median {screen.rank_by} over the symbols"),
        None if chart == "none" else grid or bar_chart(overall, swept, [screen.rank_by], caps.points),
        overall.html(max(1, caps.rows // 2)),
        markup.heading("Each symbol's own best") + best.html(caps.rows),
        accounts.rules_html(screen) + below,
    ]

    def open_symbol(row: int) -> View:
        symbol = screen.best["symbol"].iloc[row]
        sweep = screen.run(symbol)
        return with_out_of_sample(sweep, sweep_view(sweep, caps.points, symbol), caps.points)

    view = View("All symbols", best, lambda _: None, open_symbol, "Click a symbol for its combinations.")
    whole = Sheet.of(screen.table, screen.units, signed=SIGNED, noun="combination")
    return Card(parts, plain_text(title, None, screen.summary), lambda: view, whole)
