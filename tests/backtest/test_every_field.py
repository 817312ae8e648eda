"""Every field works on a Dask cluster, in the inspector and in the model's tool."""

from functools import cache

import pandas as pd
import pytest

from barb_notebook.agents.markets import Markets
from barb_notebook.agents.tools.run_backtest import run_backtest
from barb_notebook.backtest import EVALUATION, PORTFOLIO, STRATEGY
from barb_notebook.backtest.strategy.query import SIDES
from barb_notebook.studies import STUDIES
from barb_widgets.inspector import open_inspector
from tests.backtest.every_field import BACKTESTS, ON_ONE_SYMBOL, rolled_store, with_n
from tests.widgets.test_inspector import every_subject, press

SWEEP = {"sweep": {"n": [2, 4]}}
SEARCHES = {
    "once": {},
    "sweep": SWEEP,
    "holdout": SWEEP | {"holdout": "2024-04-18:"},
    "walk_forward": SWEEP | {"walk_forward": {"train": "2w", "test": "1w"}},
}
CASES = BACKTESTS | {f"screen of {name}": {"symbols": "all", **one} for name, one in ON_ONE_SYMBOL.items()}
FIGURES = ("df", "metrics", "trades", "fills", "account", "trials", "folds", "best", "out_of_sample")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return rolled_store(tmp_path_factory.mktemp("rolled"))


def run(store, fields, executor=None):
    runner = store if "symbols" in fields else store.market("AA")
    return runner.backtest(fields, {"n": 3}, executor=executor)


@pytest.fixture(scope="module")
def on_threads(store):
    """Each case's result, worked out once."""
    return cache(lambda case, search: run(store, CASES[case] | SEARCHES[search]))


def assert_same(ours, theirs):
    if isinstance(theirs, pd.DataFrame | pd.Series):
        pd.testing.assert_frame_equal(pd.DataFrame(ours), pd.DataFrame(theirs), check_exact=True)
    elif hasattr(theirs, "summary"):
        assert ours.summary == theirs.summary
        for name in FIGURES:
            assert_same(getattr(ours, name, None), getattr(theirs, name, None))
    else:
        assert ours == theirs


def names_in(block):
    return {*block, *(name for side in SIDES for name in block.get(side, ()))} - set(SIDES)


@pytest.mark.parametrize(
    ("block", "table"), [("strategy", STRATEGY), ("portfolio", PORTFOLIO), ("evaluation", EVALUATION)]
)
def test_the_samples_use_every_field(block, table):
    assert {name for one in BACKTESTS.values() for name in names_in(one.get(block, {}))} == set(table)


@pytest.mark.parametrize(
    ("case", "search"),
    # One run on one symbol has no work to share out.
    [(case, search) for case in CASES for search in SEARCHES if search != "once" or "symbols" in CASES[case]],
)
def test_a_cluster_gives_what_threads_give(store, client, on_threads, case, search):
    def tasks_done():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    fields, before = CASES[case] | SEARCHES[search], tasks_done()
    there, here = run(store, fields, client), on_threads(case, search)
    assert tasks_done() > before
    assert not getattr(there, "failures", None)
    assert (here.df["trades" if "trades" in here.df else "fills"] > 0).all()
    assert_same(there, here)


@pytest.mark.parametrize("search", ["once", "walk_forward"])
@pytest.mark.parametrize("case", CASES)
def test_the_models_tool_and_its_cell_give_what_a_user_gets(store, on_threads, case, search):
    fields = CASES[case] | SEARCHES[search] if SEARCHES[search] else with_n(CASES[case], 3)
    called = run_backtest(STUDIES["backtest"], Markets(store.market("AA"), store)).call(
        {"title": "Scripted", **fields}
    )
    assert not called.failed, called.text
    expected = on_threads(case, search) if SEARCHES[search] else run(store, fields)
    assert_same(called.result, expected)
    repeated = (store if "symbols" in fields else store.market("AA")).backtest(called.cell.split("\n", 1)[1])
    assert_same(repeated, expected)


@pytest.mark.parametrize("search", ["once", "walk_forward"])
@pytest.mark.parametrize("case", CASES)
def test_the_inspector_shows_every_field(on_threads, case, search):
    fields = CASES[case]
    inspector = open_inspector(on_threads(case, search))
    assert "The table that you get" in press(inspector, "What the model sees")
    page = press(inspector, "Query")
    written = (
        name for block in ("strategy", "portfolio", "evaluation") for name in names_in(fields.get(block, {}))
    )
    assert [name for name in written if f"{name}: " not in page] == []


@pytest.mark.parametrize("case", [*ON_ONE_SYMBOL, "one account"])
def test_the_trace_has_the_values_of_every_expression(on_threads, case):
    strategy, result = CASES[case]["strategy"], on_threads(case, "once")
    traced = result.run("BB") if "symbols" in CASES[case] else result
    labels = [*strategy, *(f"{side}.{name}" for side in SIDES for name in strategy.get(side, ()))]
    expressions = {
        label
        for label in labels
        if label not in SIDES and STRATEGY[label.rpartition(".")[2]].form.slot in ("condition", "number")
    }
    assert expressions - set(traced.trace.expressions()) == set()
    inspector = open_inspector(traced)
    assert "entry" in every_subject(inspector)
    assert "entered" in press(inspector, "Signals")
