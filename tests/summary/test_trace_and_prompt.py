import hashlib
import re

import pytest
import talib

import barb_notebook as barb
from barb_notebook.summary.conflicts import RULES
from barb_notebook.summary.snapshot import price_decimals
from tests.summary.support import flattened, market_of, walk
from tests.support import ROOT


@pytest.fixture(scope="module")
def view(demo):
    return demo.summary()


def test_every_field_has_a_formula_inputs_and_series(view):
    fields = {path for path in flattened(view.to_dict()) if not path.startswith(("record", "fallbacks"))}
    assert all(path.startswith(tuple(view.trace.fields)) for path in fields)
    for path in view.trace.fields:
        traced, value = view.trace[path], view.to_dict()
        for key in path.split("."):
            value = value[key]
        assert traced.value == value
        assert traced.formula
        assert traced.inputs
        assert list(traced.series.columns[-len(traced.inputs) :]) == list(traced.inputs)
        assert traced.series.date.iloc[-1] == view.last_bar


def test_inputs_lead_down_to_the_bars(view):
    reached, pending = set(), ["trend_indicators.confidence"]
    while pending:
        inputs = set(view.trace[pending.pop()].inputs) - reached
        reached |= inputs
        pending += inputs
    assert {"adx_14", "long_slope", "full_sma_200", "high", "low", "close"} <= reached
    assert not {"volume", "rsi_current"} & reached


def test_the_series_is_the_indicator(view):
    series = view.trace["rsi_current"].series
    assert series.rsi_current[14:].tolist() == pytest.approx(talib.RSI(series.close)[14:].tolist())


def test_the_formulas_run_as_a_query(demo, view):
    again = demo.query(view.result.query.text, view.result.params)
    assert again.df.trend_confidence.iloc[-1] == view.to_dict()["trend_indicators"]["confidence"]
    assert view.trace.explain(-1, "rsi_current").value == view.readings["rsi_current"]


def test_an_unknown_field(view):
    with pytest.raises(barb.BarbError, match="Did you mean 'rsi_current'"):
        view.trace["rsi_curent"]


def test_the_prompt_rounds_and_the_fields_do_not(view):
    before = view.to_dict()
    trend = before["trend_indicators"]
    assert {"Technical Data", "Levels", "Signal Conflicts"} <= set(re.findall("## (.+)", view.prompt))
    assert f"ema_20: {trend['ema_20']:.2f}\n" in view.prompt
    assert f"confidence: {100 * trend['confidence']:.2f}%\n" in view.prompt
    assert "not a probability" in view.prompt
    assert "simulated" in view.prompt
    assert trend["ema_20"] != round(trend["ema_20"], 2)
    before["fallbacks"].append("changed by the caller")
    assert view.to_dict() == before | {"fallbacks": []}


@pytest.mark.parametrize(
    ("tick", "close", "decimals"),
    [(0.25, 20_000, 2), (1.0, 40_000, 2), (0.00005, 1.08, 5), (0.015625, 110, 6), (None, 1.08, 4)],
)
def test_decimals_follow_the_tick(tick, close, decimals):
    assert price_decimals(tick, close) == decimals


def test_the_prompt_is_the_released_one_by_which_saved_readings_are_found(demo):
    assert hashlib.sha256(demo.summary("2024-08-05").prompt.encode()).hexdigest()[:16] == "deb9ba0bbc5ce4d6"


def test_a_tiny_price_keeps_its_digits():
    view = market_of(walk(300) * 1e-7).summary()
    assert float(re.search(r"Close: (\S+)", view.prompt)[1]) == pytest.approx(view.close, rel=5e-3)


def test_series_is_the_recent_bars(view):
    series = view.series(30)
    assert len(series) == 30
    assert series.sma_20.iloc[-1] == pytest.approx(series.close.tail(20).mean())
    assert series.macd_histogram.tolist() == pytest.approx((series.macd - series.macd_signal).tolist())


def test_the_docs_list_every_rule_with_its_weight():
    page = (ROOT / "docs/summary.md").read_text("utf-8")
    assert all(f"| `{rule.name}` | {rule.weight} |" in page for rule in RULES)
