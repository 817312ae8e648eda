"""Warnings about what positions were held through: bad prices, holes and the night."""

from collections.abc import Iterator, Sequence

import numpy as np

from barb_notebook.backtest.ledger import Ledger
from barb_notebook.backtest.performance import Performance
from barb_notebook.backtest.records import AT_OPEN, SIGNAL
from barb_notebook.backtest.remarks.traded import Held, Traded
from barb_notebook.backtest.strategy.rules import Side
from barb_notebook.data.bad_prices import bad_prices
from barb_notebook.data.checks import bar_text
from barb_notebook.data.holes import holes_of
from barb_notebook.engine.kinds import Kind
from barb_notebook.instruments.clock import named_dates
from barb_notebook.notes import Note, note
from barb_notebook.results.units import Unit
from barb_notebook.script.for_graphs import in_order
from barb_notebook.wording import listed


def cautions(traded: Traded) -> list[Note]:
    return [*impossible_prices(traded), *gaps_in_the_data(traded), *missed_clock_exits(traded)]


def impossible_prices(traded: Traded) -> Iterator[Note]:
    if found := [held for run in traded.runs for held in _at_impossible_prices(run)]:
        first = found[0]
        example = f"{first.symbol} " * traded.is_portfolio + bar_text(
            first.run.ledger.setting.bars, int(first.met[0])
        )
        yield note(
            "met_bad_prices",
            trades=traded.trades(found),
            count=sum(len(held.met) for held in found),
            example=example,
        )


def gaps_in_the_data(traded: Traded) -> Iterator[Note]:
    if found := [held for run in traded.runs for held in _in_gaps(run)]:
        yield note("met_holes", trades=traded.trades(found), dates=_dates(found))


def missed_clock_exits(traded: Traded) -> Iterator[Note]:
    if found := [held for run in traded.runs for held in _past_clock_exits(run)]:
        yield note(
            "exit_on_last_bar", trades=traded.trades(found), dates=_dates(found), effect=traded.effect(found)
        )


def unwatched_stops(traded: Traded) -> Iterator[Note]:
    if found := [held for run in traded.runs for held in _with_unwatched_stops(run)]:
        sessions = listed(list(dict.fromkeys(held.run.ledger.setting.hours.name for held in found)))
        yield note("unwatched_stops", sessions=sessions, trades=traded.trades(found))


def _at_impossible_prices(run: Performance) -> Iterator[Held]:
    ledger = run.ledger
    if not len(rows := bad_prices(ledger.setting.bars, ledger.setting.instrument).rows):
        return
    crossed, holders = ledger.held_across(rows)
    entered = np.flatnonzero(np.isin(ledger.rows["entry_row"], rows))
    if len(holders := np.append(holders, entered)):
        yield Held(run, holders, np.unique(np.append(rows[crossed], ledger.rows["entry_row"][entered])))


def _in_gaps(run: Performance) -> Iterator[Held]:
    """Those that left where a date's bars stop early, or whose levels could have been reached in a hole."""
    ledger, setting = run.ledger, run.ledger.setting
    holders, dates = ledger.cut_short, ledger.dates_at(ledger.rows["exit_row"][ledger.cut_short])
    if ledger.rules.has_levels and len(holes := holes_of(setting.bars, setting.instrument)):
        holes = holes[holes.overlaps(setting.session)]
        crossed, across = ledger.held_across(np.searchsorted(setting.bars.utc, holes.starts))
        holders, dates = np.append(holders, across), np.append(dates, holes.dates[crossed])
    if not len(holders):
        return
    last_row = len(setting.bars) - 1  # the data's own end has its note
    if (kept := (ledger.rows["exit_row"][holders] < last_row) | ~np.isin(holders, ledger.cut_short)).any():
        yield Held(run, holders[kept], dates[kept])


def _past_clock_exits(run: Performance) -> Iterator[Held]:
    """Where the exit came true on the date's last bar."""
    ledger, traded_bars = run.ledger, run.window.traded_bars
    signs = [side.sign for side in ledger.rules.sides if _exits_by_the_clock(side)]
    if not signs:
        return
    days, trades, bar_at = traded_bars.daily_marks, ledger.rows, traded_bars.frame.bar_at
    dates, holders = ledger.held_across(days.rows + 1)
    is_late = (trades["reason"][holders] == SIGNAL) & (trades["exit_at"][holders] == AT_OPEN)
    is_late &= bar_at(trades["exit_row"][holders]) == bar_at(days.rows[dates]) + 1
    if (is_late := is_late & np.isin(trades["side"][holders], signs)).any():
        late, since = holders[is_late], dates[is_late]
        yield Held(run, late, days.stamps[since], _made_since(ledger, late, days.rows[since]))


def _with_unwatched_stops(run: Performance) -> Iterator[Held]:
    ledger, setting = run.ledger, run.ledger.setting
    if setting.stretches.touch or not ledger.rules.has_stop:
        return
    if ledger.rules.has("flat_at_close") and len(ledger.rules.sides) == 1:
        return
    starts = run.window.traded_bars.frame.stretches.starts.astype(np.int32)
    entered, left = (
        np.searchsorted(starts, ledger.rows[row], side="right") for row in ("entry_row", "exit_row")
    )
    if len(holders := np.flatnonzero(entered != left)):
        yield Held(run, holders)


def _exits_by_the_clock(side: Side) -> bool:
    roots = [amount.node for name, amount in side.amounts() if name == "exit"]
    return not (side["flat_at_close"] or side.reads_at_open("exit")) and any(
        node.kind is Kind.TIME or ((function := node.function) and function.unit is Unit.HOUR)
        for node in in_order(roots)
    )


def _made_since(ledger: Ledger, holders: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """What these ledger rows made after the close of a loaded row each, before costs."""
    trades = ledger.rows[holders]
    closes = ledger.window.traded_bars.carry.restated(
        ledger.setting.bars.columns["close"][rows], rows, trades["exit_row"]
    )
    moved = trades["exit_price"] - closes
    return trades["side"] * moved + ledger.rules.costs.slippage


def _dates(found: Sequence[Held]) -> str:
    return named_dates(np.unique(np.concatenate([held.met for held in found])).tolist())
