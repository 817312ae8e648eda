"""A backtest's cards, measured as Chromium draws them."""

from playwright.sync_api import expect

from tests.browser.charts import explore, overlapping

SCALED = """session: RTH
from: 15m
period: 2024
strategy:
  long:
    entry: crossover(close, sma(close, 20))
  short:
    entry: crossunder(close, sma(close, 20))
  size: 4
  stop_loss: 0.4 * atr(14)
  scale_out: 50% at 1R
  breakeven_at: 1R
  take_profit: 3R
  flat_at_close: true"""


def test_trades_step_by_position_and_no_label_meets_another(notebook, demo):
    run = demo.backtest(SCALED)
    money = run.trades.groupby("position")["pnl_money"].sum()
    assert (run.trades["position"] < 25).sum() > 27  # some scale out
    explorer = explore(notebook.run(f"%%barb\n{SCALED}"))
    explorer.locator("tbody tr").first.click()
    labels = explorer.locator(".shape-label-text")
    for place, entry in enumerate(run.trades.groupby("position")["entry_price"].first()[:25]):
        expect(explorer).to_contain_text(f" 4: {money[place]:,.2f} USD")
        expect(labels.filter(has_text=f"entry {entry:,.2f}")).to_have_count(1)
        assert labels.count() >= 5 and overlapping(labels) == [], place
        explorer.get_by_role("button", name="Next trade").click()


def test_a_walk_forward_shows_its_profits_and_its_ranking_without_scrolling(notebook):
    notebook.page.evaluate("window.jupyterapp.shell.expandLeft()")
    outputs = notebook.run(
        "%%barb\nstrategy:\n  entry: rsi(close, $length) < $oversold\n  stop_loss: $stop_distance\n"
        "  exit_bars: 3\n  size: 2\nsweep: {length: [2, 3], oversold: [20, 30], stop_distance: [90, 200]}\n"
        "rank_by: total_money\nwalk_forward: {train: 1y, test: 6mo}"
    )
    heads = outputs.locator(".barb-name", has_text="total_money")
    expect(heads).to_have_count(2)
    room = heads.evaluate_all(
        """(heads) => heads.map((head) =>
            head.closest(".barb-scroll").getBoundingClientRect().right
                - head.getBoundingClientRect().right)"""
    )
    assert min(room) >= 64
