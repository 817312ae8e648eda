"""What a reader should know about the way a backtest was run."""

from collections.abc import Iterable, Iterator

from barb_notebook.backtest import records
from barb_notebook.backtest.figures import points
from barb_notebook.backtest.performance import Performance
from barb_notebook.backtest.remarks.holds import unwatched_stops
from barb_notebook.backtest.remarks.traded import Traded
from barb_notebook.backtest.strategy.amounts import AT_THE_CLOSE
from barb_notebook.backtest.traded_bars import Window
from barb_notebook.data.bars import Bars
from barb_notebook.data.events import DIVIDEND
from barb_notebook.engine.kinds import NULL_CONDITION
from barb_notebook.frames.period import Period
from barb_notebook.frames.reported import reported_bars
from barb_notebook.instruments.catalogue import has_point_value
from barb_notebook.instruments.clock import date_of
from barb_notebook.notes import Note, Rank, note
from barb_notebook.results.bar_notes import bar_notes
from barb_notebook.script.for_graphs import Node, Scope, note_expressions

_OF_THE_BARS = (
    *("holes", "holes_read", "missing_dates", "bad_prices", "first_partial", "last_bar_unfinished"),
    *("last_date_unfinished", "period_past_data"),
)


def notes_for(run: Performance) -> list[Note]:
    notes = [
        *notes_on_bars(run.window),
        *_on_expressions(run),
        *_on_rules(run),
        *_on_fills(run),
    ]
    return calmed(notes)


def notes_on_bars(window: Window) -> Iterator[Note]:
    frame, setting = window.traded_bars.frame, window.traded_bars.setting
    bars, daily = frame.bars, setting.dataset.daily
    for period, run in zip(window.periods, window.runs, strict=True):
        yield from bar_notes(frame, run, period)
        if reported_bars(frame, period) != run:
            yield note("edge_bar", timeframe=setting.timeframe.name)
    if daily is not None and any(_only_daily_bars_cover(period, daily, bars) for period in window.periods):
        yield note(
            "daily_history_unused",
            timeframe=bars.timeframe,
            first_day=date_of(bars.first_day),
            last_day=date_of(bars.last_day),
        )
    if setting.dataset.adjustment in ("ratio", "total", "splits"):
        yield note("back_adjusted.scaled")
    elif any(roll.adjusted for roll in setting.dataset.rolls):
        yield note("back_adjusted.rolls")


def calmed(notes: Iterable[Note]) -> list[Note]:
    """Faults in the bars fold away, since a warning names those that a trade met."""
    return [
        Note(one, one.code, Rank.DETAIL, one.facts) if one.code in _OF_THE_BARS else one
        for one in dict.fromkeys(notes)
    ]


def _only_daily_bars_cover(period: Period, daily: Bars, bars: Bars) -> bool:
    first, last = period.within(daily.first_day, daily.last_day)
    return first <= last and (first < bars.first_day or last > bars.last_day)


def notes_on_expressions(window: Window, roots: list[Node]) -> Iterator[Note]:
    scope = Scope.of_frame(window.traded_bars.frame, window.extent)
    note_expressions(scope, roots, {})
    yield from scope.notes
    if read := sorted(
        {name for root in roots for name in root.facts.columns} & scope.bars.bars.extras.keys() - {DIVIDEND}
    ):
        yield note("own_columns", columns=", ".join(read))


def _on_expressions(run: Performance) -> Iterator[Note]:
    yield from notes_on_expressions(run.window, list(run.ledger.rules.labels))
    yield from (one for strategy_run in run.strategy_runs for one in strategy_run.notes)
    if unknown := sum(strategy_run.count_entry(NULL_CONDITION) for strategy_run in run.strategy_runs):
        yield note("null_entry", count=unknown)


def _on_rules(run: Performance) -> Iterator[Note]:
    if not any(strategy_run.rules.has_exit for strategy_run in run.strategy_runs):
        yield note("no_exit")
    if any(AT_THE_CLOSE in (side["order"], side["exit_order"]) for side in run.ledger.rules.sides):
        yield note("fills_at_close")
    if run.ledger.rules.reads_opens:
        yield note("fills_at_open")
    if not has_point_value(instrument := run.ledger.setting.instrument):
        yield note("points_only", symbol=instrument.symbol)


def _on_fills(run: Performance) -> Iterator[Note]:
    trades = run.ledger.columns
    seen = [outcomes for strategy_run in run.strategy_runs for outcomes in strategy_run.outcomes.values()]
    highest = max(int(outcomes.max()) for outcomes in seen)
    for outcome in (code for code in records.SKIPPED + records.DROPPED if code <= highest):
        if count := run.count_outcomes(outcome):
            verb, why = records.SIGNAL_OUTCOMES[outcome].split(": ", 1)
            yield note("signals_untraded", fate=verb.capitalize(), count=count, reason=why)
    if run["stops_gapped"]:
        past = run.ledger.in_points(trades["past_stop"])
        yield note(
            "stops_gapped", count=run["stops_gapped"], cost=points(past.sum()), worst=points(past.max())
        )
    yield from unwatched_stops(Traded([run]))
    if unfinished := run.count_positions(trades["reason"] == records.END):
        yield note("open_at_end", count=unfinished)
