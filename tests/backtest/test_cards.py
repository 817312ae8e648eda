import re

import pytest

import barb_notebook as barb
import barb_widgets
from barb_notebook.results import Layout, Style
from barb_notebook.results.charts.model import Heatmap, Line
from barb_widgets.cards import Card
from barb_widgets.explore.paged_table import PagedTable
from barb_widgets.options import DEFAULT_CAPS
from tests.backtest.samples import market_of, stock_bars, store_of

TREND = {
    "entry": "crossover(close, sma(close, $n))",
    "stop_loss": "4%",
    "take_profit": "3R",
    "trailing_stop": "2R",
    "scale_out": "50% at 1R",
    "size": "50%",
}


def card_of(result):
    card = Card(result, None, "auto", DEFAULT_CAPS)
    return card, re.sub("<[^>]+>", " ", "".join(part for part in card.pieces if isinstance(part, str)))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return store_of(tmp_path_factory.mktemp("two"), {"AAA": stock_bars(0), "BBB": stock_bars(1)})


def test_the_card_leads_with_the_account_and_a_trade_opens_with_its_levels():
    run = market_of(stock_bars(1), "AAPL").backtest({"strategy": TREND | {"capital": 1e5}}, {"n": 10})
    card, text = card_of(run)
    assert text.index("CAGR") < text.index("Profit factor")
    assert "scale_out: 50% at 1R" in text and "$n = 10" in text
    assert any(isinstance(part, Heatmap) for part in card.pieces)
    row = int(run.trades.query("exit_reason == 'scale_out'").index[0])
    trade, panel = (
        run.trades.iloc[row],
        card.view().open(int(run.trades["position"][row])).chart(None).panels[0],
    )
    levels = {level.name.rpartition(" ")[0]: level.value for level in panel.levels}
    expected = {"long entry": 1, "stop": 0.96, "50% off": 1.04, "target": 1.12}
    assert {name: levels[name] / trade["entry_price"] for name in expected} == pytest.approx(
        expected, abs=3e-4
    )
    assert levels["exit (scale_out)"] == trade["exit_price"]
    assert {line.name for line in panel.series if isinstance(line, Line)} == {
        "sma(close, $n)",
        "stop in force",
    }


def test_the_trades_lead_with_their_result_and_sort_by_the_column_that_was_clicked():
    run = market_of(stock_bars(1), "AAPL").backtest({"strategy": TREND | {"capital": 1e5}}, {"n": 10})
    table = PagedTable(card_of(run)[0].view().sheet)
    heads = re.findall(r'data-column="(\d+)"[^>]*>(\w+)<', re.sub("</?span[^>]*>", "", table.html(False)))
    assert [name for _, name in heads[:4]] == ["entry_time", "side", "pnl_money", "quantity"]
    table.sort(int(heads[2][0]))
    saved = table.in_view.table.rows()
    assert list(saved) == list(run.positions)
    assert saved["pnl_money"].tolist() == sorted(run.positions["pnl_money"], reverse=True)


def test_out_of_sample_trades_and_a_screens_trades_open(store):
    fields = {"strategy": TREND | {"capital": 1e5}, "sweep": {"n": [5, 20]}, "holdout": "2024"}
    tested = card_of(store.market("AAA").backtest(fields))[0].view().open(0)
    assert tested.open(0).title.startswith("Trade of 2024")
    screen = store.backtest({"symbols": "all", "strategy": fields["strategy"]}, {"n": 5})
    assert card_of(screen)[0].view().open(1).open(0).chart(None).panels[0].levels
    swept, text = card_of(store.backtest({"symbols": "all", **fields}))
    assert re.search(r"symbol +n +tested_ *trades", text)
    assert swept.view().open(1).open(0).open(0).title.startswith("Trade of 2024")


@pytest.mark.parametrize("fields", [{"portfolio": {"hold": "close > sma(close, $n)"}}, {"strategy": TREND}])
def test_a_portfolio_and_its_sweep_have_cards_that_open(store, fields):
    fields = {"symbols": "all", **fields, "portfolio": {"capital": 1e5, **fields.get("portfolio", {})}}
    card, text = card_of(store.backtest(fields, {"n": 10}))
    assert "CAGR" in text and "symbols: AAA, BBB" in text and "flatters the past" in text
    assert card.view().open(0).chart(None).panels
    card, text = card_of(store.backtest(fields | {"sweep": {"n": [5, 20]}, "holdout": "2024"}))
    assert "Out of sample" in text and card.view().open(1).open(0).chart(None).panels


def test_a_backtest_draws_the_panes_and_zones_that_were_chosen(demo):
    mapped = {"mean": "sma(close, 20)", "strength": "rsi(close)", "weak": "strength < 40"}
    fields = {"from": "daily", "map": mapped, "strategy": {"entry": "weak", "exit": "close > mean"}}
    run, layout = demo.backtest(fields), Layout.read(["price,mean", "strength"], ["weak", "30:70"])
    price, strength, *_ = run.view(Style(points=10_000, layout=layout)).chart(None).panels
    assert [[zone.name for zone in one.zones] for one in (price, strength)] == [["weak"], ["30 to 70"]]
    closes = demo.query("from: daily\ncolumns: [close]").df["close"]
    mean = next(one for one in price.series if one.name == "mean")
    assert mean.values[-1] == pytest.approx(closes[-20:].mean())

    def card(result, *panes):
        return barb_widgets.bundle(result, panes=panes)["text/html"]

    assert "can be chosen" not in card(run, "strength") and "no column" in card(run, "stregnth")
    assert "can be chosen" in card(barb.combine(run, run), "strength")
