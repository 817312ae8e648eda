"""Queries and helpers that several test files share."""

import numpy as np
import pandas as pd

from barb_notebook.agents import Listener
from tests.support import nyse

# Index futures keep the NYSE's business days, of which 2024 had 252.
DAYS_OF_2024 = {"session": "RTH", "from": "daily", "period": "2024", "select": "count()"}
MISSPELT = {"from": "daily", "where": "rsii(close) < 30"}


def daily_bars(seed):
    """A random walk over the NYSE's days of 2024."""
    days = nyse().valid_days("2024-01-01", "2024-12-31", tz=None)
    close = (100 + np.random.default_rng(seed).normal(size=len(days)).cumsum()).round(2)
    opens = np.r_[100, close[:-1]]
    prices = {"open": opens, "high": np.fmax(opens, close) + 1, "low": np.fmin(opens, close) - 1}
    return pd.DataFrame({"date": days, **prices, "close": close, "volume": 1000.0})


class Recorder(Listener):
    def __init__(self):
        self.events = []

    def text(self, delta):
        self.events.append(("text", delta))

    def waiting(self, reason):
        self.events.append(("waiting", reason))

    def tool_started(self, title):
        self.events.append(("started", title))

    def tool_finished(self, run):
        self.events.append(("finished", run.title))

    @property
    def written(self):
        return "".join(value for kind, value in self.events if kind == "text")


ACCOUNT = "U7654321"


def write_fills(market, path):
    """Buys at 10:00 and sells at 11:00 in 2024, but is short on Mondays. Gives the money before costs."""
    opens = market.bars.loc["2024", "open"]
    fills = pd.concat([opens.at_time("10:00"), opens.at_time("11:00")]).sort_index()
    buys = (fills.index.hour == 10) != (fills.index.day_of_week == 0)
    table = fills.rename("Price").rename_axis("Time").reset_index().assign(Side=np.where(buys, "Buy", "Sell"))
    table.assign(Account=ACCOUNT, Symbol=market.symbol, Quantity=1).to_csv(path, index=False)
    return (fills[~buys].sum() - fills[buys].sum()) * market.instrument.point_value
