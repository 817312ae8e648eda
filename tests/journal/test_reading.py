"""Positions from flat to flat, overlaps, zones, and the rows that cannot be read."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import barb_notebook as barb
from tests.journal.samples import NY, invented, market, matched, on_clock, written

POINT = {"MNQH4": 2, "ESH4": 50}
MONEY = ["symbol", "side", "entry_time", "exit_time", "quantity", "gross_money", "costs", "pnl_money"]


@pytest.fixture(scope="module")
def fills():
    return invented(market().bars)


def codes(journal):
    return {one.code for one in journal.notes}


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(list(POINT)),
            st.integers(-4, 4).filter(bool),
            st.integers(0, 400),
            st.integers(0, 300),
        ),
        min_size=1,
        max_size=25,
    ),
    st.sampled_from(["fills", "oldest first", "newest first"]),
    st.data(),
)
def test_any_fills_however_paired_or_split_add_up_to_the_cent(drawn, pairing, data):
    held = {symbol: sum(size for own, size, *_ in drawn if own == symbol) for symbol in POINT}
    drawn = drawn + [(symbol, -size, 7, 33) for symbol, size in held.items() if size]
    times = pd.date_range("2024-01-16 09:30:07", periods=len(drawn), freq="4001s", tz=NY)
    fills = pd.DataFrame(drawn, columns=["symbol", "quantity", "ticks", "cents"])
    cash = -sum(one.quantity * one.ticks * 25 * POINT[one.symbol] + one.cents for one in fills.itertuples())
    fills = fills.assign(time=times, price=5000 + fills["ticks"] / 4, commission=fills["cents"] / 100)
    fills = fills.drop(columns=["ticks", "cents"])
    table = fills if pairing == "fills" else matched(fills, pairing == "newest first")
    table = table.assign(side=np.where(fills["quantity"] > 0, "Buy", "Sell")) if pairing == "fills" else table
    cuts = sorted({0, len(table), *data.draw(st.lists(st.integers(0, len(table)), max_size=3))})
    files = [table[max(start - data.draw(st.integers(0, 3)), 0) : stop] for start, stop in pairwise(cuts)]
    journal = barb.journal(
        [one[:: data.draw(st.sampled_from([1, -1]))] for one in data.draw(st.permutations(files))]
    )

    trades, after = journal.trades, fills.groupby("symbol")["quantity"].cumsum()
    assert len(trades) == ((after == 0) | (after * (after - fills["quantity"]) < 0)).sum()
    totals = (
        trades["pnl_money"].sum(),
        journal.metrics["total_money"],
        journal.equity_money.iloc[-1],
        journal.by_day["total_money"].sum(),
    )
    assert [round(100 * one) for one in totals] == [cash] * 4
    assert 2 * trades["quantity"].sum() == fills["quantity"].abs().sum() and journal.still_open.empty
    pd.testing.assert_frame_equal(trades[MONEY], barb.journal(fills).trades[MONEY])


def test_a_reversal_is_split_and_an_open_position_is_apart(tmp_path):
    text = """time,account,symbol,side,qty,price,fee,Setup
2024-01-16 10:00,A1,MNQH4,buy,2,100,2,breakout
2024-01-16 10:01,B2,MNQH4,sell,1,100,1,
2024-01-16 10:02,A1,MNQM4,sell,1,300,1,
2024-01-16 10:05,A1,MNQH4,sell,5,110,5,fade
2024-01-16 10:06,A1,MNQH4,buy,3,105,3,
2024-01-16 10:07,B2,MNQH4,buy,1,105,1,late"""
    journal = barb.journal(written(tmp_path, text), tz=NY)
    assert journal.trades[
        ["account", "side", "quantity", "gross_money", "costs", "setup"]
    ].to_numpy().tolist() == [
        ["A1", "long", 2, 40, 4, "breakout"],
        ["A1", "short", 3, 30, 6, "fade"],
        ["B2", "short", 1, -10, 2, "late"],
    ]
    assert journal.still_open[["contract", "side", "quantity", "entry_price"]].to_numpy().tolist() == [
        ["MNQM4", "short", 1, 300]
    ]
    assert len(barb.journal(tmp_path, tz=NY, account="b2").trades) == 1


def test_like_rows_in_one_file_are_two_fills_and_in_two_files_one(fills):
    doubled = pd.concat([fills, fills]).sort_values("time", kind="stable")
    once = barb.journal(fills).metrics["total_money"]
    assert barb.journal(doubled).metrics["total_money"] == pytest.approx(2 * once)
    assert barb.journal(fills, fills).metrics["total_money"] == once
    from_excel = fills.assign(time=fills["time"].dt.floor("min"))
    assert barb.journal(fills, from_excel).metrics["total_money"] == once
    copied = [fills.assign(id=np.arange(len(fills)) + first) for first in (0, 1000)]
    assert barb.journal(copied).metrics["total_money"] == pytest.approx(2 * once)


@pytest.mark.parametrize(
    "zone", ["America/Chicago", "Europe/Berlin", "Asia/Kolkata", "Australia/Sydney", "UTC"]
)
def test_the_zone_is_found_from_the_prices(zone, fills):
    journal = barb.journal(on_clock(fills, zone), market=market())
    assert journal.fills["time"].tolist() == fills["time"].tolist()


def test_each_file_has_its_own_clock_and_a_day_goes_with_its_fellows(fills):
    files = [on_clock(fills[:60], "Asia/Tokyo"), on_clock(fills[60:], "America/Chicago")]
    assert barb.journal(files, market=market()).fills["time"].tolist() == fills["time"].tolist()
    singly = [
        on_clock(fills[n : n + 1].assign(side="buy" if fills["quantity"][n] > 0 else "sell"), "UTC")
        for n in range(18)
    ]
    assert barb.journal(singly, market=market()).fills["time"].tolist() == fills["time"][:18].tolist()


def test_no_bars_or_no_fit_asks_for_the_zone_and_a_wrong_one_is_told(fills):
    naive = on_clock(fills, "America/Chicago")
    with pytest.raises(barb.BarbError, match=r"no intraday bars.*Pass tz"):
        barb.journal(naive)
    with pytest.raises(barb.BarbError, match=r"in no likely zone.*Pass tz"):
        barb.journal(naive, market=market("NQ", 2))
    assert "fit the bars in America/Chicago" in barb.journal(naive, market=market(), tz=NY).summary


def test_the_prices_say_whether_the_day_comes_first(fills):
    early = fills[fills["time"].dt.day.between(5, 9)]
    table = early.assign(time=early["time"].dt.strftime("%d/%m/%Y %H:%M:%S"))
    assert barb.journal(table, market=market()).fills["time"].tolist() == early["time"].tolist()
    with pytest.raises(barb.BarbError, match="day-first or month-first"):
        barb.journal(table, tz=NY)


def test_another_month_is_offset_by_the_spread(fills):
    later = on_clock(fills.assign(symbol="MNQM4", price=fills["price"] + 210), "America/Chicago")
    journal, front = barb.journal(later, market=market()), barb.journal(fills, market=market())
    assert journal.trades["entry_time"].equals(front.trades["entry_time"]) and "other_month" in codes(journal)
    assert np.abs(journal.trades["mae"] - front.trades["mae"]).max() < 2


def test_gold_gets_its_money_and_none_of_the_nasdaqs_bars(fills):
    journal = barb.journal(fills.assign(symbol="GCJ4"), market=market())
    assert journal.trades["mae"].isna().all() and "no_bars" in codes(journal)
    assert journal.metrics["gross_money"] == pytest.approx(-100 * (fills["quantity"] @ fills["price"]))


def test_excursions_are_what_surely_came(fills):
    singles = invented(market().bars, a_day=2)
    bars, trades = market().bars, barb.journal(singles, market=market()).trades
    for trade in trades.itertuples():
        span = bars[trade.entry_time.floor("min") : trade.exit_time]
        seen = [
            trade.entry_price,
            trade.exit_price,
            span["close"].iloc[0],
            span["open"].iloc[-1],
            *span["high"][1:-1],
            *span["low"][1:-1],
        ]
        moves = (np.array(seen) - trade.entry_price) * (1 if trade.side == "long" else -1)
        assert (trade.mae, trade.mfe) == (-moves.min(), moves.max())


def test_a_file_that_starts_inside_a_position(fills):
    after, whole = fills["quantity"].cumsum(), barb.journal(fills).trades[MONEY]
    with pytest.raises(barb.BarbError, match=f"start inside a position.*held='MNQH4={after[0]}'"):
        barb.journal(fills[1:])
    stated = [f"{abs(one)} {'L' if one > 0 else 'S'}" if one else "-" for one in after]
    before = after - fills["quantity"]
    marks = np.where(after * before < 0, "C;O", np.where(after.abs() > before.abs(), "O", "C"))
    for table, held in (
        (fills, f"MNQH4={after[0]}"),
        (fills, after[0]),
        (fills.assign(position=stated), None),
        (fills.assign(code=marks), None),
    ):
        journal = barb.journal(table[1:], held=held)
        pd.testing.assert_frame_equal(journal.trades[MONEY], whole[1:].reset_index(drop=True))
        assert "started_inside" in codes(journal)
    with pytest.raises(barb.BarbError, match=r"row 31: .* one is missing"):
        barb.journal(fills.assign(position=stated).drop(30).reset_index(drop=True))


@pytest.mark.parametrize("copies", [1, 20])  # a long file is split another way
@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("2024-01-16 10:00,MNQH4,buy,1,1o0,1", "price is '1o0'"),
        ("2024-01-16 10:00,MNQH4,buy,,100,1", "quantity is empty"),
        ("2024-01-16 10:00,MNQH4,hold,1,100,1", "side is 'hold'"),
        ("2024-13-45 10:00,MNQH4,buy,1,100,1", "time is '2024-13-45"),
        ("########,MNQH4,buy,1,100,1", "time is '########"),
        (",MNQH4,buy,1,100,1", "time is empty"),
        ("2024-01-16 10:00,,buy,1,100,1", "symbol is empty"),
        ("2024-01-16 10:00,MNQH4,buy,1,100,n.a.?", "commission is"),
        ("2024-01-16 10:00,MNQH4,buy,1,17,100.25,1", "more cells than the header"),
        ("2024-01-16 10:00,MNQ", "quantity is empty"),
        ("garbled", "quantity is empty"),
        ("what,on,earth,is,this,row", "quantity is 'is'"),
    ],
)
def test_an_unreadable_row_is_named_by_its_line(row, said, copies, fills, tmp_path):
    table = on_clock(pd.concat([fills] * copies), NY)
    table.insert(2, "side", np.where(table["quantity"] > 0, "buy", "sell"))
    lines = table.to_csv(index=False).splitlines()
    with pytest.raises(barb.BarbError, match=f"fills.csv, line 43.*{said}"):
        barb.journal(written(tmp_path, "\n".join(["My trades", "", *lines[:40], row, *lines[40:]])), tz=NY)


def test_the_files_profit_must_agree(fills):
    table = matched(fills)
    gross = (
        (table["Exit price"] - table["Entry price"])
        * table["Qty"]
        * np.where(table["Market pos."] == "Long", 2, -2)
    )
    for profit in (gross, gross - table["Commission"]):
        assert barb.journal(table.assign(Profit=profit)).metrics["gross_money"] == pytest.approx(gross.sum())
    with pytest.raises(barb.BarbError, match=r"row 8: the file's profit.*that row's"):
        barb.journal(table.assign(Profit=gross + 0.02 * (table.index == 7)))
    with pytest.raises(barb.BarbError, match="MNQ's point_value"):
        barb.journal(table.assign(Profit=gross * 10))


def test_what_is_ambiguous_is_refused(fills):
    for table, said in (
        (fills.assign(symbol="QQXH4"), "what a point of QQX is worth"),
        (fills.assign(symbol="CL"), "names a future.*Pass kind"),
        (fills.assign(quantity=fills["quantity"].abs()), "which rows are buys"),
        (fills.drop(columns="price"), "no column for price"),
        (pd.concat([fills, fills.assign(symbol="FDAXH4")]), "EUR, USD.*currency="),
        (market().bars[:50], "a market's bars"),
    ):
        with pytest.raises(barb.BarbError, match=said):
            barb.journal(table)


def test_shares_held_through_a_split():
    days = pd.bdate_range("2024-01-16", periods=24)
    close = np.where(days < "2024-02-01", 400.0, 100.0) + np.arange(24) % 3
    bars = pd.DataFrame({"open": close, "high": close + 1, "low": close - 1, "close": close}, days)
    share = barb.load(bars, "AAA", kind="stocks", splits={"2024-02-01": 4})
    rows = {"date": ["2024-01-16", "2024-02-14"], "quantity": [10, -40], "price": [400, 102], "fee": 0}
    journal = barb.journal(pd.DataFrame(rows).assign(symbol="AAA"), market=share)
    assert (
        journal.trades[["quantity", "pnl_money"]].to_numpy().tolist() == [[40, 80]]
        and journal.still_open.empty
    )


def test_a_long_file_adds_up_and_names_its_bad_line(tmp_path):
    bars = market().bars.iloc[:12_000]
    sizes = np.resize([2, -1, -1, -3, 3], len(bars))
    fills = pd.DataFrame({"time": bars.index, "symbol": "NQ", "quantity": sizes, "price": bars["close"]})
    fills.assign(commission=1).to_csv(path := tmp_path / "fills.csv", index=False)
    journal = barb.journal(path, market=market())
    equity = (sizes.cumsum() * bars["close"] - (sizes * bars["close"]).cumsum()) * 20 - np.arange(1, 12_001)
    assert journal.metrics["total_money"] == pytest.approx(equity.iloc[-1])
    assert journal.metrics["max_drawdown_money"] == pytest.approx((equity.cummax().clip(0) - equity).max())
    assert journal.trades["mae"].notna().all()
    path.write_text(path.read_text().replace(str(bars.index[9000]), "soon"))
    with pytest.raises(barb.BarbError, match="line 9002"):
        barb.journal(path, market=market())
