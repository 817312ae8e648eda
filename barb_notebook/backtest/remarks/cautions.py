"""Reasons to distrust a backtest's figures, each computed from its trades."""

from collections.abc import Iterator

import numpy as np

from barb_notebook.backtest.ledger import is_unsized
from barb_notebook.backtest.performance import Performance
from barb_notebook.backtest.records import RUIN, SCALE_OUT, SIGNAL_OUTCOMES, TOO_SMALL
from barb_notebook.backtest.remarks import holds
from barb_notebook.backtest.remarks.traded import Traded
from barb_notebook.backtest.simulator import StrategyRun, scope_with_state, values_of
from barb_notebook.backtest.strategy.amounts import PLAIN
from barb_notebook.backtest.strategy.fields import DISTANCE, PRICE, STOP_DISTANCE, STRATEGY
from barb_notebook.backtest.strategy.rules import Side
from barb_notebook.backtest.strategy.state import joined_by
from barb_notebook.engine.kinds import as_condition, as_floats
from barb_notebook.errors import BarbError
from barb_notebook.instruments.clock import date_of
from barb_notebook.notes import Note, note
from barb_notebook.script.for_graphs import Evaluator
from barb_notebook.wording import counted, shortened

FEW_TRADES = 30
_PRICE_LIKE_SHARE = 0.5
_ENTRIES_JUDGED = 64
_MANY_TOUCHED_SHARE = 0.1
_MANY_TOO_SMALL_SHARE = 0.1
_INSTEAD_OF_A_PRICE = {"take_profit": "exit_target for a price", "stop_loss": "stop_price for a price"}
_INSTEAD_OF_A_DISTANCE = {
    "exit_target": "take_profit for a distance",
    "moving_target": "take_profit for a distance",
    "stop_price": "stop_loss for a distance",
}


def warnings_for(run: Performance) -> list[Note]:
    if not run["trades"]:
        return list(dict.fromkeys(why for one in run.strategy_runs for why in _why_no_trades(run, one)))
    return [
        *_ruin(run),
        *_uncertain_fills(run),
        *holds.cautions(Traded([run])),
        *(one for one, _ in _mistaken_levels(run)),
        *_mistaken_sizes(run),
        *[note("few_trades", count=run["trades"], least=FEW_TRADES)] * (run["trades"] < FEW_TRADES),
    ]


def refuse_mistaken_levels(run: Performance) -> None:
    """A number may be meant to lie out of reach, but an expression of the wrong size is a mistake."""
    for found, could_be_meant in _mistaken_levels(run):
        if not could_be_meant:
            raise BarbError(str(found))


def _ruin(run: Performance) -> Iterator[Note]:
    ledger = run.ledger
    if ledger.capital and (ledger.rows["reason"][-1] == RUIN or ledger.capital + run["total_money"] <= 0):
        day = run.window.traded_bars.dates_at(ledger.rows["exit_row"][-1:])[0]
        yield note("ruin", date=date_of(day))


def _mistaken_levels(run: Performance) -> Iterator[tuple[Note, bool]]:
    """Judged at a few entries, with whether each could be meant."""
    strategy_run = max(run.strategy_runs, key=lambda strategy_run: len(strategy_run.trades))
    trades, found = strategy_run.trades[:: len(strategy_run.trades) // _ENTRIES_JUDGED + 1], {}
    for side in strategy_run.rules.sides:
        for name, amount in side.amounts():
            form, label = STRATEGY[name].form, side.labels[name]
            if form not in (DISTANCE, STOP_DISTANCE, PRICE) or amount.unit != PLAIN or amount.formula:
                continue
            if not len(own := trades[trades["side"] == side.sign]):
                continue
            values = as_floats(strategy_run.signals.values[amount.node])
            sizes, entries = (
                np.abs(values[own["signal_bar"]] if values.ndim else values),
                np.abs(own["entry_price"]),
            )
            if form is not PRICE and (sizes > _PRICE_LIKE_SHARE * entries).all():
                instead = _INSTEAD_OF_A_PRICE.get(name, "close - low, not low")
                found[label] = (
                    note("price_as_distance", field=label, instead=instead),
                    not amount.node.facts.is_price,
                )
            if (
                form is PRICE
                and (sizes <= _PRICE_LIKE_SHARE * entries).all()
                and not amount.node.facts.is_price
            ):
                instead = _INSTEAD_OF_A_DISTANCE.get(name, "one such as close - 2 * atr(14)")
                found[label] = (
                    note("distance_as_price", field=label, instead=instead),
                    amount.node.is_constant,
                )
    yield from found.values()


def _uncertain_fills(run: Performance) -> Iterator[Note]:
    if run.is_undecided:
        order = STRATEGY["intrabar"].form.choices[run.ledger.rules["intrabar"]]
        yield note("undecided", timeframe=run.ledger.setting.bars.timeframe, order=order)
    if run["limits_touched"] > _MANY_TOUCHED_SHARE * run["trades"]:
        yield note("many_limits_touched", touched=run["limits_touched"], count=run["trades"])


def _mistaken_sizes(run: Performance) -> Iterator[Note]:
    ledger = run.ledger
    if (too_small := run.count_outcomes(TOO_SMALL)) > _MANY_TOO_SMALL_SHARE * run["trades"]:
        yield note("size_too_small", count=too_small, trades=run["trades"])
    is_whole = ledger.window.traded_bars.prices["whole_units"] and not is_unsized(
        ledger.rules, ledger.setting
    )
    if ledger.rules.has("scale_out") and is_whole:
        largest = max(step.share for side in ledger.rules.sides for step in side["scale_out"])
        if largest * ledger.quantities.max() < 1 - 1e-9 and not (ledger.rows["reason"] == SCALE_OUT).any():
            yield note("nothing_scaled_out")
    if ledger.capital and ledger.setting.instrument.kind == "stocks" and run["max_leverage"] > 2:
        yield note("high_leverage", leverage=run["max_leverage"])


def _why_no_trades(run: Performance, strategy_run: StrategyRun) -> Iterator[Note]:
    for side in strategy_run.rules.sides:
        label, signalled = (
            side.labels["entry"],
            values_of(run.window.traded_bars, strategy_run, side["entry"], side.reads_at_open("entry"))[
                strategy_run.bars
            ]
            == 1,
        )
        if not signalled.any():
            yield note("no_signal", why=_why_no_signal(run, strategy_run, side))
            continue
        met = zip(*np.unique(strategy_run.outcomes[side.sign][signalled], return_counts=True), strict=True)
        reasons = "; ".join(f"{count:,} {SIGNAL_OUTCOMES[outcome]}" for outcome, count in met)
        yield note("no_signal_traded", label=label, count=int(signalled.sum()), reasons=reasons)


def _why_no_signal(run: Performance, strategy_run: StrategyRun, side: Side) -> str:
    evaluator = Evaluator(scope_with_state(run.window.traded_bars, strategy_run, side.reads_at_open("entry")))
    values = {
        shortened(clause.text, 120): as_floats(as_condition(evaluator.value(clause)))[strategy_run.bars]
        for clause in joined_by("and", side["entry"].node)
    }
    never = [
        f"{text} was {'always null (too little history?)' if np.isnan(held).all() else 'never true'}"
        for text, held in values.items()
        if not (held == 1).any()
    ]
    if never:
        return "; ".join(never)
    counts = "; ".join(f"{text} on {counted(int((held == 1).sum()), 'bar')}" for text, held in values.items())
    return f"the clauses of {side.labels['entry']} were never true together ({counts})"
