from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

import barb_notebook as barb
from barb_notebook.backtest import simulator
from barb_notebook.script import registry
from tests.backtest.samples import daily, market_of, random_backtest, random_minutes

STRATEGY = {
    "entry": "crossover(close, sma(close, $n))",
    "direction": "long",
    "stop_loss": "$stop",
    "take_profit": "2 * atr(14)",
    "commission": 0.5,
}
SINGLE = {"session": "RTH", "from": "30m", "strategy": STRATEGY}
SWEEP = SINGLE | {"sweep": {"stop": [20, 60, 180], "n": "10..30 step 10"}}


def assert_rows_equal_single_runs(market, sweep, single):
    for row in sweep.df.to_dict("records"):
        metrics = market.backtest(single, {name: row.pop(name) for name in sweep.keys}).metrics
        assert {n: None if pd.isna(v) else v for n, v in row.items()} == {n: metrics[n] for n in row}


@pytest.fixture(scope="module")
def sweep(demo):
    return demo.backtest(SWEEP)


def test_each_row_equals_its_single_run(demo, sweep):
    assert sweep.df[["stop", "n"]].values.tolist() == [[s, n] for s in (20, 60, 180) for n in (10, 20, 30)]
    assert_rows_equal_single_runs(demo, sweep, SINGLE)


@pytest.mark.parametrize("seed", range(8))
def test_rows_stay_equal_when_taking_turns_and_forgetting(seed, monkeypatch):
    monkeypatch.setattr(simulator, "_ROWS_A_TURN", 17)
    monkeypatch.setattr(simulator, "_MOST_BYTES_KEPT", 2000)
    market, single = market_of(random_minutes(seed)), random_backtest(seed)
    single["strategy"] |= {"entry": "volume % $k > 0", "stop_loss": "$stop", "direction": "$side"}
    grid = {"stop": "1..4, 0.1%..0.2% step 0.1%", "side": ["long", "short"], "k": [1, 2, 3]}
    assert_rows_equal_single_runs(market, market.backtest(single | {"sweep": grid}), single)


def test_the_best_row_is_named_with_a_warning(demo, sweep):
    best = sweep.df.loc[sweep.df["total_points"].idxmax()]
    assert sweep.best_params == {"stop": best["stop"], "n": best["n"]}
    assert demo.backtest(sweep.best.query.text, sweep.best.params).trades.equals(sweep.best.trades)
    assert (sweep.combinations, sweep.out_of_sample, sweep.folds) == (9, None, None)
    assert "best of 9 combinations" in sweep.warnings[0] and "holdout" in sweep.warnings[0]
    assert all(warning in sweep.summary for warning in sweep.warnings)


def test_another_metric_can_rank(demo):
    ranked = demo.backtest(SWEEP | {"rank_by": "win_rate"})
    assert ranked.best.metrics["win_rate"] == ranked.df["win_rate"].max()


def test_a_combination_with_no_trades_is_never_picked():
    market = daily([(100, 100, 90, 95)] * 4)
    fields = {"strategy": {"entry": "close > $level", "exit_bars": 1}}
    assert market.backtest(fields | {"sweep": {"level": [500, 0]}}).best_params == {"level": 0}
    idle = market.backtest(fields | {"sweep": {"level": [500, 600]}, "holdout": "2024-01-05"})
    assert (idle.best, idle.out_of_sample) == (None, None)
    assert "No combination made a trade" in idle.summary and "close > $level was never true" in idle.summary


def test_heatmaps(demo, sweep):
    expected = sweep.df.pivot(index="n", columns="stop", values="sharpe")
    pd.testing.assert_frame_equal(sweep.heatmap("sharpe"), expected)
    pd.testing.assert_frame_equal(sweep.heatmap("sharpe", x="n"), expected.T)
    assert demo.backtest(SINGLE | {"sweep": {"n": [30, 10]}}, {"stop": 20}).heatmap().shape == (1, 2)
    grid = SWEEP["sweep"] | {"k": [1, 3]}
    three = demo.backtest(SINGLE | {"strategy": STRATEGY | {"exit_bars": "$k"}, "sweep": grid})
    assert three.heatmap().shape == (3, 3)
    assert three.heatmap().max(axis=None) == three.df["total_points"].max()
    mixed = demo.backtest(SINGLE | {"sweep": {"stop": ["1%", 20, 30.5], "n": [20, 10]}})
    assert mixed.heatmap().T.to_numpy().ravel().tolist() == mixed.df["total_points"].tolist()
    with pytest.raises(barb.BarbError, match="Did you mean 'sharpe'"):
        sweep.heatmap("sharp")


def test_a_shared_indicator_is_computed_once(demo, monkeypatch):
    registry.all_functions()
    monkeypatch.setattr(registry, "_declared", dict(registry._declared))
    lengths = []

    @barb.function
    def tallied(values):
        lengths.append(len(values))
        return values

    strategy = {"entry": "tallied(body()) > $least", "stop_loss": "$stop"}
    demo.backtest({"strategy": strategy, "sweep": {"least": "1..6", "stop": "10..60 step 10"}})
    assert lengths.count(max(lengths)) == 2  # for the table, and for the best row's own run


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ("0.1..0.3 step 0.1", [0.1, 0.2, 0.3]),
        ("[3, 1..2, 3]", [3, 1, 2]),
        ("10..24 step 5", [10, 15, 20]),
        ("1%..2% step 0.5%", ["1%", "1.5%", "2%"]),
        ("$stops", [4, 5]),
        ("[$least, 9]", [7, 9]),
        (np.array([0.5, 1e-5]), [0.5, 1e-5]),
        (8, [8]),
    ],
)
def test_ways_to_write_values(demo, written, values):
    fields = {"period": "2024-01", "strategy": {"entry": True, "stop_loss": "$s"}, "sweep": {"s": written}}
    assert demo.backtest(fields, {"stops": range(4, 6), "least": 7, "s": -1}).df["s"].tolist() == values


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"sweep": {"stop": "1..1e15"}}, "at most 10,000"),
        ({"sweep": {"stop": "1..101", "n": "1..100"}}, "10,100 combinations"),
        ({"sweep": {"stop": "5..1"}}, "must rise"),
        ({"sweep": {"stop": []}}, "no values"),
        ({"sweep": {"stops": [1]}}, "never uses $stops. Did you mean 'stop'?"),
        ({"sweep": {"stop": [5, -5], "n": [0]}}, "2 problems"),
        ({"sweep": {"stop": "5..1", "n": [0]}}, "2 problems"),
        ({"sweep": "stop"}, "Give each $variable"),
        ({"from": "$n"}, "same bars"),
        ({"rank_by": "sharp"}, "Did you mean 'sharpe'?"),
        ({"holdout": "all"}, "no bars to pick on"),
        ({"holdout": 1990}, "holdout: There are no bars"),
        ({"walk_forward": {"train": "2 years"}}, "2 problems"),
        ({"walk_forward": {"train": "9y", "test": "1y"}}, "no bars to test"),
        ({"walk_forward": {"train": "1mo", "test": "1d"}}, "over 200 test periods"),
        ({"walk_forward": {"train": "1y", "test": "1y"}, "holdout": 2024}, "Keep one"),
    ],
)
def test_a_bad_sweep_is_refused_before_it_runs(demo, fields, words):
    with pytest.raises(barb.BarbError) as raised:
        demo.backtest(SWEEP | fields)
    assert words in str(raised.value)


def test_a_holdout_picks_on_the_rest_and_reports_on_itself(demo):
    held = demo.backtest(SWEEP | {"period": "2023:2024", "holdout": "2024-07:2024"})
    assert_rows_equal_single_runs(demo, held, SINGLE | {"period": "2023:2024-06"})
    alone = demo.backtest(SINGLE | {"period": "2024-07:2024"}, held.best_params)
    assert held.out_of_sample.trades.equals(alone.trades)
    assert demo.backtest(held.out_of_sample.query, held.out_of_sample.params).metrics == alone.metrics
    assert held.folds["total_points"].tolist() == [alone.metrics["total_points"]]
    assert "later than the holdout" not in held.summary


def test_the_pick_cannot_see_the_holdout():
    frame = random_minutes(3, days=12)
    altered = frame.copy()
    altered.loc["2024-02-14":, ["open", "high", "low", "close"]] *= 3
    for timeframe in ("5m", "weekly"):
        strategy = {"entry": "volume > $least", "stop_loss": 900}
        fields = {"from": timeframe, "strategy": strategy, "sweep": {"least": [0, 250]}}
        tables = [
            market_of(bars).backtest(fields | {"holdout": "2024-02-12:"}).df for bars in (frame, altered)
        ]
        assert tables[0]["trades"].sum() and tables[0].equals(tables[1])


def test_a_holdout_in_the_middle_is_not_traded_through(demo):
    held = demo.backtest(SWEEP | {"period": "2024", "holdout": "2024-06"})
    sides = [demo.backtest(SWEEP | {"period": period}).df for period in ("2024:2024-05", "2024-07:2024")]
    np.testing.assert_allclose(held.df["total_points"], sides[0]["total_points"] + sides[1]["total_points"])
    assert "later than the holdout" in held.summary


@pytest.mark.parametrize("entry", [STRATEGY["entry"], "close > cummax(close) - 5 * $n"])
def test_a_walk_forward_joins_what_separate_runs_give(demo, entry):
    single = SINGLE | {"strategy": STRATEGY | {"entry": entry}}
    swept = single | {"sweep": SWEEP["sweep"]}
    walked = demo.backtest(
        swept | {"period": "2023-03:2024-09", "walk_forward": {"train": "9mo", "test": "4mo"}}
    )
    periods = {
        "2023-03:2023-11": "2023-12:2024-03",
        "2023-07:2024-03": "2024-04:2024-07",
        "2023-11:2024-07": "2024-08:2024-09",
    }
    picks = [demo.backtest(swept | {"period": train}) for train in periods]
    tests = [
        demo.backtest(single | {"period": test}, pick.best_params)
        for pick, test in zip(picks, periods.values(), strict=True)
    ]
    joined = walked.out_of_sample
    assert walked.folds[["stop", "n"]].to_dict("records") == [pick.best_params for pick in picks]
    assert walked.folds["train_score"].tolist() == [pick.best.metrics["total_points"] for pick in picks]
    apart = pd.concat([t.trades for t in tests], ignore_index=True)
    pd.testing.assert_frame_equal(joined.trades, apart.assign(position=range(len(apart))))
    assert joined.equity.iloc[-1] == pytest.approx(joined.trades["pnl"].sum())
    assert joined.trace.signals(step=3).equals(tests[2].trace.signals())


@pytest.mark.parametrize(
    "more", [{}, {"holdout": "last_60"}, {"walk_forward": {"train": "3mo", "test": "2mo"}}]
)
@pytest.mark.parametrize("pool", [nullcontext, ThreadPoolExecutor])
def test_a_sweeps_daily_results_are_those_of_its_rows(demo, more, pool):
    strategy = {"entry": "close > sma(close, $n)", "exit_bars": "$bars"}
    fields = {"from": "1h", "strategy": strategy, "sweep": {"n": [5, 20], "bars": [2, 9]}} | more
    with pool() as executor:
        sweep = demo.backtest(fields, executor=executor)
    sweep.daily_results()[:] = 0
    np.testing.assert_allclose(sweep.daily_results(), [sweep.run(row).daily.results for row in range(4)])
