"""What a strategy holds when its bars run out, and what it would place next."""

import pickle
from collections import Counter
from functools import cache

import numpy as np
import pandas as pd
import pytest

import barb_notebook as barb
from barb_notebook.backtest import Standing
from barb_notebook.backtest.records import EXIT_REASONS
from barb_notebook.backtest.standing import tables
from tests.backtest.reference import bars_of
from tests.backtest.samples import (
    SESSION,
    daily,
    market_of,
    random_minutes,
    random_orders,
    random_remembering,
    stock_bars,
    store_of,
)
from tests.backtest.test_cards import card_of

STOPS, TARGETS = {"stop", "breakeven", "trailing_stop"}, {"take_profit", "target"}


def whole_minutes(seed):
    """With no minute missing, since a bar that lacks its last would count as unfinished."""
    frame = random_minutes(seed, days=4)
    days = pd.DatetimeIndex(frame.index.normalize().unique())
    stamps = days.repeat(60) + pd.to_timedelta(np.tile(np.arange(560, 620), len(days)), "min")
    return frame.reindex(stamps.rename("timestamp")).ffill().bfill()


def explains(order, fill, bar, entered, slippage):
    """Whether the order, left to work on the bar, could have made this fill."""
    way = np.sign(fill.quantity)
    kinds = next((kinds for kinds in (STOPS, TARGETS) if fill.reason in kinds), {fill.reason})
    if order.action != ("buy" if way > 0 else "sell"):
        return False
    if order.reason not in kinds and not (fill.reason == "reverse" and "also closes" in order.condition):
        return False
    if fill.reason == "entry" and abs(fill.quantity) != order.quantity and "size" not in order.condition:
        return False
    if "once the entry fills" in order.condition and not entered:
        return False
    price = fill.price - way * slippage * (order.type != "limit")
    if order.type in ("market", "open", "close"):
        return np.isclose(price, bar.close if order.type == "close" else bar.open)
    minute = next(minute for minute in bar.minutes if minute.Index == fill.time)
    moves = fill.reason in ("trailing_stop", "breakeven") and any(
        w in order.condition for w in ("trails", "moves")
    )
    if moves or (fill.reason == "daily_loss" and entered):
        return True
    levels = [order.price]
    if "from the fill" in order.condition:
        if np.isnan(order.distance) or "%" in order.condition or "R" in order.condition:
            return True
        away = way * order.distance * (1 if order.type == "stop" else -1)
        levels += [entry + away for entry in entered]
    if "; at " in order.condition:
        return True
    passed = way * (price - np.array(levels)) * (1 if order.type == "stop" else -1)
    # It fills beyond its level only where the market was there already.
    at_once = (
        np.isclose(price, minute.open)
        or bool(entered)
        or "unless" in order.condition
        or "room" in order.condition
    )
    return bool(
        (np.abs(passed) < 0.2501 * ("from the fill" in order.condition) + 1e-6).any()
        or (at_once and (passed > 0).any())
    )


def test_wherever_the_bars_are_cut_the_orders_explain_the_next_bars_fills():
    frame, rng, explained = whole_minutes(3), np.random.default_rng(0), Counter()
    market, cut_at = market_of(frame), cache(lambda last: market_of(frame[:last]))
    bars_in = cache(lambda timeframe: bars_of(frame, timeframe))
    for seed in range(7000, 7060):
        backtest = (random_remembering if seed % 3 else random_orders)(seed)
        bars, every = bars_in(backtest["from"]), market.backtest(backtest).fills
        strategy, fills = backtest["strategy"], every[~every["reason"].isin(["end", "ruin"])]
        slippage = strategy.get(
            "slippage", 0 if strategy.keys() & {"commission", "fee", "order_fee"} else 0.25
        )
        of_bar = (
            pd.DatetimeIndex([bar.minutes[0].Index for bar in bars]).searchsorted(fills["time"], "right") - 1
        )
        of_each_kind = (rng.choice(of_bar[fills["reason"] == reason]) for reason in fills["reason"].unique())
        for at in {*of_each_kind, rng.integers(len(bars))} - {0}:
            bar, last = bars[at], bars[at - 1].minutes[-1].Index
            cut, made, entered = cut_at(last).backtest(backtest), fills[of_bar == at], []
            orders, held = cut.orders, cut.position
            where = f"{backtest} cut after {last}\n{orders.to_string()}\n{made}"
            units = held["quantity"] @ np.where(held["side"] == "long", 1, -1)
            assert units == every["quantity"][every["time"] <= last].sum(), where
            for fill in made.itertuples():
                assert any(explains(one, fill, bar, entered, slippage) for one in orders.itertuples()), where
                entered += [fill.price] * (fill.reason == "entry")
                explained[fill.reason] += 1
            # The other way round, the bar fills something if it reaches an order that has no condition.
            for order in orders[(orders["condition"] == "") & (orders["reason"] != "ruin")].itertuples():
                rises = (order.action == "buy") == (order.type == "stop")
                if order.type == "market" or (bar.high >= order.price if rises else bar.low <= order.price):
                    assert len(made), where
    assert explained.keys() == {*EXIT_REASONS, "entry"} - {"end", "ruin"}, explained


RISING = [(100, 101, 99, 100), (101, 103, 100, 102), (102, 106, 101, 105)]


def listed(orders, *names):
    return orders[["action", "type", "price", "quantity", *names]].fillna(0).to_numpy().tolist()


def test_a_signal_on_the_last_bar_is_an_order_with_its_levels_as_distances():
    run = daily(RISING).backtest(
        {"strategy": {"entry": "close > 104", "size": 2, "stop_loss": 4, "take_profit": "2R"}}
    )
    assert listed(run.orders, "reason", "distance") == [
        ["buy", "market", 0, 2, "entry", 0],
        ["sell", "stop", 0, 2, "stop", 4],
        ["sell", "limit", 0, 2, "take_profit", 8],
    ]
    assert run.position.empty and "3 orders for the next bar, from the close of 2024-01-04" in run.summary


def test_a_position_has_its_levels_as_they_now_stand():
    strategy = {"entry": "true", "stop_loss": 5, "trailing_stop": 3, "take_profit": 20, "exit_bars": 3}
    run = daily(RISING).backtest({"strategy": strategy | {"commission": 0}})
    assert run.position.to_numpy().tolist() == [["long", 1, pd.Timestamp("2024-01-03"), 101, 4, 80, 103, 121]]
    assert listed(run.orders, "reason") == [
        ["sell", "stop", 103, 1, "trailing_stop"],
        ["sell", "limit", 121, 1, "take_profit"],
        ["sell", "close", 0, 1, "timeout"],
    ]
    assert pickle.loads(pickle.dumps(run)).orders.equals(run.orders)


def test_an_order_on_the_unseen_bar_has_its_condition_and_what_is_known_already():
    strategy = {"entry": "gap() > 2 and prev(close) > $least", "order": "open", "direction": "short"}
    strategy |= {"exit_target": "prev(close)", "stop_loss": "gap()"}
    orders = daily(RISING).backtest({"strategy": strategy}, {"least": 104}).orders
    assert listed(orders) == [["sell", "open", 0, 1], ["buy", "stop", 0, 1], ["buy", "limit", 105, 1]]
    assert "gap() > 2" in orders["condition"][0] and "gap() from the fill" in orders["condition"][1]
    assert daily(RISING).backtest({"strategy": strategy}, {"least": 105}).orders.empty


def test_an_unfinished_bar_gives_no_orders_and_the_card_says_how_old_they_are():
    frame = whole_minutes(0)
    strategy = {
        "entry": "true",
        "order": "stop",
        "price": "high + 50",
        "good_for": "day",
        "flat_at_close": True,
    }
    day = frame.index[-1].replace(hour=9)
    finished, unfinished = (
        market_of(frame[: day.replace(minute=minute)]).backtest(
            {"session": SESSION, "from": "5m", "strategy": strategy}
        )
        for minute in (44, 47)
    )
    assert len(finished.orders) and unfinished.orders.equals(finished.orders)
    assert unfinished.standing.as_of == day.replace(minute=45)
    assert "That bar has begun" in unfinished.summary and "That bar has begun" not in finished.summary
    assert "days ago" in card_of(unfinished)[1] and "ago" not in unfinished.summary


def test_an_earlier_periods_card_has_no_orders():
    run = daily(RISING).backtest({"period": ":2024-01-03", "strategy": {"entry": "true", "stop_loss": 5}})
    assert not run.standing.is_current and "next bar" not in run.summary


@pytest.mark.parametrize("order", ["market", "open"])
def test_a_shared_account_fills_what_its_symbols_ordered(tmp_path, order):
    frames = {f"S{seed}": stock_bars(seed)[:60] for seed in range(4)}
    strategy = {
        "entry": "open > prev(low) and loss_streak < 9",
        "order": order,
        "exit_bars": 2,
        "size": "equity // 900",
    }
    fields = {"symbols": "all", "strategy": strategy | {"commission": 0}}
    fields |= {"portfolio": {"capital": 1e5, "max_positions": 2, "prefer": "gap()"}}
    whole = store_of(tmp_path / "whole", frames).backtest(fields)
    entries = whole.fills[whole.fills["reason"] == "entry"]
    dates = frames["S0"].index
    for at in dates.searchsorted(entries["time"].unique()[[3, 8]]):
        cut = store_of(tmp_path / str(at), {name: frame[:at] for name, frame in frames.items()}).backtest(
            fields
        )
        orders = Standing.of_symbols({name: cut.run(name).standing for name in frames}).orders
        ordered, filled = orders[orders["reason"] == "entry"], entries[entries["time"] == dates[at]]
        if order == "market":
            assert dict(ordered[["symbol", "quantity"]].values) == dict(filled[["symbol", "quantity"]].values)
        assert {*filled["symbol"]} <= {*ordered["symbol"]}


def test_symbols_compete_at_the_open_by_that_bars_own_gap(tmp_path):
    frames = {f"S{seed}": stock_bars(seed)[:40] for seed in range(4)}
    store, strategy = store_of(tmp_path, frames), {"entry": "true", "order": "open", "flat_at_close": True}
    fields = {"symbols": "all", "period": "2023-01-05:", "strategy": strategy}
    fills = store.backtest(
        fields | {"portfolio": {"capital": 1e5, "max_positions": 1, "prefer": "gap()"}}
    ).fills
    gaps = pd.DataFrame({name: bars["open"] - bars["close"].shift() for name, bars in frames.items()})
    assert fills["symbol"][fills["reason"] == "entry"].tolist() == gaps["2023-01-05":].idxmax(axis=1).tolist()
    with pytest.raises(barb.BarbError, match=r"portfolio.prefer.*Write: prev\(volume\)"):
        store.backtest(fields | {"portfolio": {"capital": 1e5, "prefer": "volume"}})


def test_todays_daily_bar_is_unfinished_until_the_close(monkeypatch):
    market, found = market_of(stock_bars(0), "AAA", kind="stocks"), []
    for now in ("2024-06-28 11:00", "2024-06-28 16:05"):
        monkeypatch.setattr(tables, "_now", lambda now=now: pd.Timestamp(now, tz="America/New_York"))
        found.append(f"{market.backtest({'strategy': {'entry': 'green()'}}).standing.as_of:%d %H:%M}")
    assert found == ["27 16:00", "28 16:00"]


def test_a_position_is_not_sold_twice_by_its_stop_and_a_reversal():
    sides = {"long": {"entry": "true"}, "short": {"entry": "true", "order": "stop", "price": 90}}
    near, far = (daily(RISING).backtest({"strategy": sides | {"stop_loss": stop}}).orders for stop in (5, 50))
    assert "reverse" not in {*near["reason"]}
    assert far["condition"][far["reason"] == "reverse"].tolist() == ["if still long"]


def test_an_exit_by_the_clock_is_ordered_for_an_early_close(demo):
    strategy = {"entry": "time() == '10:00'", "exit": "time() >= '15:50'"}
    before, after = (
        market_of(demo.bars["2024-07-01" : f"2024-07-03 {last}"]).backtest(
            {"session": "RTH", "from": "5m", "strategy": strategy}
        )
        for last in ("13:09", "13:14")
    )
    assert listed(before.orders, "reason") == [["sell", "close", 0, 1, "session_close"]]
    assert after.position.empty and after.trades["exit_reason"].iloc[-1] == "session_close"


@pytest.mark.parametrize("leaving", [{"flat_at_close": True}, {"exit": "time() >= '15:00'"}])
@pytest.mark.parametrize("first", ["2024-01-01", "2025-01-13"])
def test_a_holidays_short_session_is_foreseen(nq, leaving, first):
    fields = {"from": "1h", "strategy": {"entry": "time() == '09:00'", **leaving}}
    whole, before, after = (
        market_of(nq.bars[first:last]).backtest(fields)
        for last in ("2025-01-22", "2025-01-20 11:59", "2025-01-20 12:59")
    )
    left = whole.trades.set_index("exit_time").loc["2025-01-20 12:59"]
    assert listed(before.orders, "reason") == [["sell", "close", 0, 1, left["exit_reason"]]]
    assert "13:00" in before.orders["condition"][0]
    assert after.position.empty and after.trades["exit_reason"].iloc[-1] == left["exit_reason"]


def test_an_order_at_the_open_knows_the_next_trading_date(nq):
    eve = market_of(nq.bars["2025-01-02":"2025-01-17"])

    def run(entry):
        return eve.backtest(
            {"session": "RTH", "strategy": {"entry": entry, "order": "open", "exit_bars": 1}, "from": "daily"}
        )

    assert run("dayname() == 'Monday' and gap() > 0").orders.empty and run("is_event('FOMC')").orders.empty
    tuesday = run("dayname() == 'Tuesday' and trading_day_of_month() == 12 and gap() > 0")
    assert tuesday.orders["reason"][0] == "entry" and "next trading date is 2025-01-21" in tuesday.summary


def test_orders_before_a_known_roll_are_in_the_new_contract(nq):
    strategy = {"entry": "date == '2024-12-12'", "stop_loss": 900, "take_profit": 900}
    bars, fields = nq.bars["2024-06":"2024-12"], {"from": "daily", "strategy": strategy}
    entry = bars["open"]["2024-12-12 18:00"] + 0.25
    spread = bars["open"]["2024-12-16 18:00"] - bars["close"]["2024-12-16 16:59"]
    runs = [
        market_of(bars[:"2024-12-16 16:59"], rolls={"2024-12-17": spread}).backtest(fields),
        market_of(bars[:"2024-12-17 10:00"]).backtest(fields),
        market_of(bars).backtest(fields | {"period": ":2024-12-16"}),
    ]
    for run in runs:
        assert listed(run.orders, "reason") == [
            ["sell", "market", 0, 1, "roll"],
            ["buy", "market", 0, 1, "roll"],
            ["sell", "stop", entry - 900 + spread, 1, "stop"],
            ["sell", "limit", entry + 900 + spread, 1, "take_profit"],
        ]
    assert [run.position["entry_price"][0] for run in runs] == [entry, entry + spread, entry]
    unknown = market_of(bars[:"2024-12-16 16:59"]).backtest(fields)
    assert unknown.orders["price"][0] == entry - 900 and "due to roll" in unknown.summary


def test_orders_before_a_known_split_are_in_the_new_shares():
    stock = market_of(daily(RISING).bars, "AAA", kind="stocks", splits={"2024-01-05": 4})
    held = stock.backtest({"strategy": {"entry": "true", "size": 10, "stop_loss": 5, "commission": 0}})
    assert listed(held.orders) == [["sell", "stop", 24, 40]]
    fading = {"entry": "gap() < 0", "order": "open", "size": 10, "exit_target": "prev(close)", "exit_bars": 1}
    assert stock.backtest({"strategy": fading}).orders["price"][1] == 105 / 4
