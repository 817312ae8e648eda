"""A journal's calendar, in JupyterLab."""

from playwright.sync_api import expect

from tests.browser.charts import click

FILLS = """
import pandas as pd, barb_notebook as barb
some = barb.demo().bars.loc["2024-06-03":"2024-06-07"].between_time("10:00", "11:59").iloc[::30]
fills = pd.DataFrame({"time": some.index, "symbol": "DEMO", "price": some["open"].to_numpy()})
fills["quantity"] = [1, -1, -2, 2] * 5
"""


def test_a_day_opens_its_trades_and_a_trade_its_candles(notebook):
    outputs = notebook.run(f"{FILLS}%barb journal $fills")
    expect(outputs.get_by_role("button", name="Explore")).to_be_visible()
    click(outputs.locator(".js-plotly-plot").nth(1), 2, shows="Wed", height=0.4)
    explorer = outputs.locator(".barb-explorer")
    expect(explorer).to_contain_text("Wed 2024-06-05")
    times = ["2024-06-05 10:00", "2024-06-05 11:00"]
    expect(explorer.locator("tbody td:first-child")).to_have_text(times)
    explorer.locator("tbody tr").nth(1).click()
    expect(explorer).to_contain_text("Trade of 2024-06-05 11:00, short 2")
    expect(explorer.locator(".barb-live-chart")).to_contain_text("short entry")
