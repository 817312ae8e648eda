import numpy as np
import pytest

import barb_notebook as barb
from barb_notebook.data.simulated import simulated_dataset
from barb_notebook.workspace import Workspace
from tests.widgets.cards.support import Shown, numbers

pytestmark = pytest.mark.usefixtures("no_costs")

STRATEGY = {"entry": "rsi(close, 14) < 40", "stop_loss": "$stop", "take_profit": "$target"}
BACKTEST = {"session": "RTH", "strategy": STRATEGY}
VALUES = {"stop": 200, "target": 300}
SWEEP = BACKTEST | {"sweep": {"stop": [100, 200], "target": [100, 200, 300]}}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = barb.Store(tmp_path_factory.mktemp("store"))
    for seed, symbol in enumerate(["AAA", "BBB"]):
        store.add(barb.Market(simulated_dataset(symbol, seed, "2024-01-02", "2024-02-29")))
    return store


def test_a_backtest_shows_its_figures_warnings_and_trades(demo):
    run = demo.backtest(BACKTEST, VALUES)
    shown, trades = Shown(run, points=1000), run.trades
    assert f"{trades.pnl.sum():+,.2f}" in shown.text
    (verdict,) = run.luck.sentences
    assert verdict in shown.text and verdict in shown.card.text
    first = sum(not table.empty for table in (run.position, run.orders))
    assert shown.column("year", first) == ["2023", "2024", "2025"]
    assert set(shown.column("exit_reason", first + 1)) == set(trades.exit_reason)
    (entries,), (won,) = shown.traces(name="long"), shown.traces(name="exit, won")
    assert entries["x"] == list(trades.entry_time.dt.strftime("%Y-%m-%d"))
    assert won["x"] == list(trades.exit_time[trades.pnl > 0].dt.strftime("%Y-%m-%d"))
    assert numbers(entries["y"]).tolist() == trades.entry_price.tolist()
    assert numbers(shown.traces(name="equity")[0]["y"])[-1] == pytest.approx(trades.pnl.sum())


def test_a_thinned_backtest_keeps_its_deepest_drawdown(demo):
    run = demo.backtest(
        {"from": "5m", "strategy": {"entry": "green()", "exit_bars": 3, "direction": "short"}}
    )
    shown = Shown(run)
    assert numbers(shown.traces(name="drawdown")[0]["y"]).min() == -run.metrics["max_drawdown"]
    assert f"{len(run.trades):,} trades are too many to mark" in shown.text
    assert shown.size < 200_000
    zoomed = shown.card.view().chart(range(100, 200))
    assert "short" in [series.name for series in zoomed.panels[0].series]


def test_a_backtest_with_no_trades_says_why(demo):
    run = demo.backtest({"strategy": {"entry": "close < 0", "exit_bars": 1}})
    assert run.warnings[0] in Shown(run).text


def test_a_sweep_cell_opens_its_own_run(demo):
    shown = Shown(demo.backtest(SWEEP))
    (grid,), view = shown.traces("heatmap"), shown.card.view()
    single = demo.backtest(BACKTEST, VALUES).trades
    assert "Combinations tried 6" in shown.text
    assert (grid["y"], grid["x"]) == (["100", "200"], ["100", "200", "300"])
    assert numbers(grid["z"])[1, 2] == pytest.approx(single.pnl.sum())
    opened = view.open(view.chart(None).rows[1, 2])
    assert opened.title == "stop=200, target=300"
    assert opened.sheet.table.rows(names=list(single)).equals(single)


@pytest.mark.parametrize(
    "test", [{"holdout": "2024"}, {"walk_forward": {"train": "1y", "test": "6mo"}}], ids=str
)
def test_a_tested_sweep_puts_unseen_dates_first(demo, test):
    sweep = demo.backtest(SWEEP | test)
    shown, made = Shown(sweep), sweep.out_of_sample.trades.pnl.sum()
    assert f"Out of sample {made:+,.2f} points" in shown.text
    assert numbers(shown.traces("scatter", "equity")[0]["y"])[-1] == pytest.approx(made)
    assert shown.column("test") == list(sweep.folds["test"])
    trades = shown.card.view().open(0)
    assert trades.chart(None).labels
    assert trades.open(len(trades.sheet) - 1).chart(None).labels


def test_sweeps_of_one_name_and_of_three(demo):
    one = Shown(demo.backtest(BACKTEST | {"sweep": {"stop": ["2%", "10%", 300]}}, VALUES))
    assert one.labels == ["2%", "10%", "300"]
    three = SWEEP | {"strategy": STRATEGY | {"exit_bars": "$n"}, "sweep": SWEEP["sweep"] | {"n": [2, 9]}}
    sweep = demo.backtest(three)
    shown = Shown(sweep)
    assert f"Held at the best row's values: n={sweep.best_params['n']}" in shown.text
    assert numbers(shown.traces("heatmap")[0]["z"]).max() == sweep.df.total_points.max()


def test_a_summary_shows_its_readings_levels_and_conflicts(demo):
    view = demo.summary()
    shown, closes = Shown(view), demo.query("from: daily").df.close
    assert ["sma_50", f"{closes[-50:].mean():,.2f}"] in shown.page.tables[0]
    assert view.conflicts
    assert all(conflict.explanation in shown.text for conflict in view.conflicts)
    drawn = {shape["y0"] for shape in shown.figures[0]["layout"]["shapes"] if shape["yref"] == "y"}
    assert drawn == {level.price for level in view.support + view.resistance}
    assert {"sma_200", "rsi", "macd", "macd_histogram"} <= {trace["name"] for trace in shown.traces()}


@pytest.mark.parametrize("as_of", ["2023-01-24", "2023-04-03"])
def test_a_summary_of_few_bars_names_its_fallbacks(demo, as_of):
    view = demo.summary(as_of=as_of)
    text = Shown(view).text
    assert view.fallbacks
    assert all(fallback in text for fallback in view.fallbacks)
    assert "None" not in text
    assert "nan" not in text.split()


def test_screens(store):
    days = Shown(
        store.query({"symbols": "all", "from": "daily", "group_by": "dayofweek()", "select": "pct(red())"})
    )
    (grid,) = days.traces("heatmap")
    assert (grid["y"], grid["x"][0]) == (["AAA", "BBB"], "Monday")
    assert days.column("pct(red())")[0].endswith("%")
    assert set(days.card.view().open(5).sheet.table.rows()["symbol"]) == {"BBB"}
    assert not Shown(store.query({"symbols": "all", "from": "daily"})).figures

    screen = store.backtest({"symbols": "all", "strategy": {"entry": "green()", "exit_bars": 1}})
    shown = Shown(screen)
    assert shown.labels == ["AAA", "BBB"]
    assert screen.warnings[0] in shown.text
    assert len(shown.card.view().open(1).sheet) == np.count_nonzero(screen.trades.symbol == "BBB")


def test_a_load_report_and_the_list_of_markets(store, tmp_path):
    path = tmp_path / "<b>.csv"
    path.write_text("date,open,high,low,close\n2024-01-02,1,2,1,2\n2024-01-03,x,2,1,2\n2024-01-04,2,3,1,2\n")
    workspace = Workspace(store.root)
    market = workspace.add(workspace.read(path, symbol="XYZ", bad_rows="skip").dataset)
    for shown in (Shown(market), Shown(market.report)):
        assert "Bars 2" in shown.text
        assert "line 3 of <b>.csv" in shown.text
    listed = Shown(workspace)
    assert listed.column("symbol") == ["XYZ", "AAA", "BBB"]
    assert listed.column("current") == ["yes", "", ""]
