"""Rolls, splits and dividends that are found, stated or denied."""

import numpy as np
import pandas as pd
import pytest

import barb_notebook as barb
from tests.continuity.samples import PRICES, loaded, sizes


def test_rolls_found_from_fifteen_years_of_prices(shared):
    hours = pd.read_parquet(shared / "data/long/NQ_hourly.parquet")
    true = pd.read_csv(shared / "data/long/NQ_rolls.csv", parse_dates=["first_bar"])
    spreads = pd.Series(
        true["spread"].to_numpy(), (true["first_bar"] + pd.Timedelta(hours=6)).dt.strftime("%Y-%m-%d")
    )
    assert sizes(loaded(hours, "NQ").dataset.rolls, "gap").sub(spreads, fill_value=0).abs().sum() < 400
    later = np.append(true["spread"][::-1].cumsum()[::-1], 0)[
        true["first_bar"].searchsorted(hours.index, "right")
    ]
    hours[PRICES] += later[:, None]
    assert sizes(loaded(hours, "NQ").dataset.rolls, "gap").abs().sum() < 150


@pytest.fixture(scope="module")
def es_minutes(shared):
    return pd.read_parquet(shared / "data/store/1m/futures/ES.parquet").set_index("timestamp")


@pytest.mark.parametrize("last", ["2025-08-28", "2025-06-16 09:00"])
def test_a_roll_that_a_weekends_gap_hides_is_sized_from_its_neighbours(shared, es_minutes, last):
    """QQQ never rolls, so what ES gains on it over that weekend is the spread, give or take ten points."""
    closes = es_minutes["close"].at_time("15:59").rename(pd.Timestamp.normalize)
    qqq = pd.read_csv(shared / "data/daily/QQQ.csv", index_col=0, parse_dates=True)["Close"]
    gained = closes["2025-06-16"] - closes["2025-06-13"] * (1 + 0.8 * qqq.pct_change()["2025-06-16"])
    dataset = loaded(es_minutes[:last], "ES").dataset
    assert sizes(dataset.rolls, "gap").to_dict() == {
        "2024-09-16": 57.25,
        "2024-12-16": 74.25,
        "2025-03-17": 50,
        "2025-06-16": pytest.approx(gained, abs=10),
    }
    assert not dataset.doubts and len(loaded(es_minutes[:"2025-06-13"], "ES").dataset.rolls) == 3


def test_a_roll_is_placed_in_a_hole_or_a_night_and_named_where_too_few_bars_tell(es_minutes):
    holed = es_minutes.drop(es_minutes["2025-06-12":"2025-06-24"].index)
    assert 40 < sizes(loaded(holed, "ES").dataset.rolls, "gap")["2025-06-25"] < 70
    by_day = sizes(loaded(es_minutes.between_time("09:30", "15:59"), "ES").dataset.rolls, "gap")
    assert list(by_day.index) == ["2024-09-16", "2024-12-16", "2025-03-17", "2025-06-16"]
    assert by_day.between(45, 75).all()
    assert sizes(loaded(es_minutes["2025":], "ES").dataset.doubts, "size")["2025-03-17"] == 50
    assert list(sizes(loaded(es_minutes["2025-06-01":"2025-07-01"], "ES").dataset.doubts, "size").index) == [
        "2025-06-16"
    ]


def test_a_hidden_roll_is_named_beside_one_in_doubt_and_found_once_that_is_stated(es_minutes):
    unsure = loaded(es_minutes["2025":], "ES").dataset
    assert list(sizes(unsure.doubts, "size").index) == ["2025-03-17", "2025-06-16"]
    told = loaded(es_minutes["2025":], "ES", rolls={"2025-03-17": 50}).dataset
    assert 35 < sizes(told.rolls, "gap")["2025-06-16"] < 65 and not told.doubts


@pytest.mark.parametrize("days", [("2024-11-26", "2025-01-05"), ("2024-11-16", "2024-12-20")])
def test_interest_rates_tell_a_short_files_roll_from_the_markets_own_gap(es_minutes, days):
    bars = es_minutes[slice(*days)].copy()
    assert sizes(loaded(bars, "ES").dataset.rolls, "gap").to_dict() == {"2024-12-16": 74.25}
    bars.loc[:"2024-12-14", PRICES] += 74.25
    assert not loaded(bars, "ES").dataset.rolls


@pytest.mark.parametrize("days", [("2024-03-04", "2024-03-15"), ("2024-03-07", "2024-03-12")])
def test_a_roll_over_the_only_weekend_of_a_short_file(nq, days):
    rolls = loaded(nq.bars[slice(*days)], "NQ").dataset.rolls
    assert sizes(rolls, "gap").to_dict() == {"2024-03-11": pytest.approx(245, abs=1)}


def test_rolls_after_expiry_are_found_in_a_websites_daily_bars(shared):
    """The last two jumps are of 600 points, since the day before each ends at the morning's settlement."""
    true = pd.read_csv(shared / "data/long/NQ_rolls.csv")["spread"][-4:]
    dataset = loaded(shared / "data/vendors/investing.csv", "NQ").dataset
    assert sizes(dataset.rolls, "gap").tolist() == pytest.approx(true.tolist(), rel=0.2)
    assert [date[:7] for date in sizes(dataset.doubts, "size").index] == ["2025-06", "2025-09", "2025-12"]


@pytest.mark.parametrize("symbol", ["AAPL", "AIG", "IBM", "SPY"])
def test_no_crash_is_taken_for_a_split(shared, symbol):
    table = pd.read_csv(shared / f"data/stocks/{symbol}.csv")
    true = table.set_index("date")["split"].loc[lambda ratios: ~ratios.isin([0, 1, 1.25])]
    assert (
        sizes(loaded(table.drop(columns="split"), symbol).dataset.splits, "ratio").to_dict() == true.to_dict()
    )


def test_a_real_rolls_morning_has_the_gap_that_could_be_traded(nq):
    bars = nq.bars
    spread = bars["open"]["2024-12-16 18:00"] - bars["close"]["2024-12-16 16:59"]
    morning = nq.query("session: RTH\nfrom: daily\nperiod: 2024-12-17\nselect: last(gap())")
    assert morning.value == bars["open"]["2024-12-17 09:30"] - bars["close"]["2024-12-16 16:14"] - spread
    assert morning.notes == []


@pytest.mark.parametrize(
    ("name", "adjust", "column", "expected"),
    [
        ("volume_adjusted_twice", "splits", "volume", [4000, 4100, 3900, 4050, 3950, 4000]),
        ("total_keeps_split", "total", "close", [100, 101, 100, 102]),
        ("dividend_before_split", "total", "close", [19] * 5),
        ("bad_open_as_split", "splits", "close", [50, 51, 50.5, 51, 50.5, 51]),
    ],
)
def test_prices_volume_and_dividends_are_each_judged(shared, name, adjust, column, expected):
    assert loaded(shared / f"faults/{name}.csv", "AAA", adjust=adjust).bars[column].tolist() == pytest.approx(
        expected
    )


def test_dividends_follow_from_an_adjusted_close(shared):
    table = pd.read_csv(shared / "data/stocks/SPY.csv")
    factors = (1 - table["dividend"].shift(-1, fill_value=0) / table["close"])[::-1].cumprod()[::-1]
    source = table[["date", *PRICES, "volume"]].assign(adj_close=(table["close"] * factors).round(6))
    paid = table.set_index("date")["dividend"].loc[lambda amounts: amounts > 0.02]
    assert sizes(loaded(source, "SPY").dataset.dividends, "amount").to_dict() == pytest.approx(
        paid.to_dict(), abs=1e-4
    )


HALVED = pd.DataFrame(dict.fromkeys(PRICES, (100.0, 100, 50, 50)), pd.bdate_range("2024-03-04", periods=4))


def worst_gap(market):
    return market.query("select: min(gap())").value


def test_an_event_is_stated_corrected_or_denied_and_the_store_remembers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert worst_gap(loaded(HALVED, "AAA")) == 0 and worst_gap(loaded(HALVED, "AAA", adjust="none")) == -50
    store = barb.Store()
    store.add(loaded(HALVED, "AAA", splits={"2024-03-06": False}))
    store.add(loaded(HALVED, "BBB", adjust="none"))
    store.add(loaded(HALVED, "CCC"))
    assert [worst_gap(store.market(symbol)) for symbol in store.symbols()] == [-50, -50, 0]
    (tmp_path / "barb.toml").write_text("[splits.CCC]\n2024-03-06 = 1.6")
    assert worst_gap(store.market("CCC")) == -12.5
    with pytest.raises(barb.BarbError, match="takes trading dates"):
        loaded(HALVED, "AAA", splits={"Wednesday": 2})


def test_a_doubtful_jump_is_left_and_named_on_the_results_that_read_it():
    market = loaded(HALVED.assign(volume=[1, 1, 10, 1]), "AAA")
    result = market.query("select: min(gap())")
    assert result.value == -50 and any(
        '2024-03-06 = 2 or 2024-03-06 = false under [splits."AAA"]' in note for note in result.notes
    )
    assert not any(
        note.code == "doubtful_jump" for note in market.query("period: 2024-03-04\nselect: count()").notes
    )


def test_daily_and_intraday_bars_share_their_events(tmp_path):
    store = barb.Store(tmp_path)
    store.add(
        loaded(HALVED.assign(**dict.fromkeys(PRICES, 50.0), split=[0, 0, 2, 0], dividend=[0, 0, 0, 1]), "AAA")
    )
    stamps = (HALVED.index.repeat(2) + pd.to_timedelta([570, 571] * 4, "min")).tz_localize("America/New_York")
    store.add(loaded(HALVED.loc[HALVED.index.repeat(2)].set_axis(stamps), "AAA"))
    market = store.market("AAA")
    assert [market.query(f"from: {bars}\nselect: min(gap())").value for bars in ("daily", "1m")] == [0, 0]
    assert (
        market.backtest({"from": "1m", "strategy": {"entry": True, "commission": 0}}).metrics["total_points"]
        == 2
    )
