"""Yahoo itself is never called: `Ticker.history` is replaced, and gives back what real downloads held."""

import inspect
import sys

import pandas as pd
import pytest
import yfinance

from barb_notebook import BarbError
from tests.data.reading.samples import NEW_YORK, assert_bars, days, load, minutes


@pytest.fixture
def yahoo(monkeypatch):
    """Call it with Yahoo's answer. It returns the list of requests made."""
    signature = inspect.signature(yfinance.scrapers.history.PriceHistory.history)

    def answer_with(answer):
        requests = []

        def history(self, **options):
            signature.bind(self, **options)
            requests.append((self.ticker, options["interval"], options["auto_adjust"]))
            if isinstance(answer, Exception):
                raise answer
            return answer

        monkeypatch.setattr(yfinance.Ticker, "history", history)
        return requests

    return answer_with


def as_yahoo(bars):
    return bars.rename(columns=str.title).assign(**{"Adj Close": 1.0}).rename_axis("Date")


def test_real_daily_bars(yahoo, shared):
    frame = pd.read_csv(shared / "data/vendors/yfinance_daily.csv", index_col=0, parse_dates=True)
    requests = yahoo(frame.tz_localize(None).tz_localize(NEW_YORK))
    bars = load("yahoo:qqq", None).daily.to_frame()
    assert requests == [("QQQ", "1d", False)]
    assert list(bars.index) == list(frame.index.tz_localize(None))
    assert list(bars["close"]) == list(frame["Close"])


def test_real_intraday_bars(yahoo, shared):
    frame = pd.read_csv(
        shared / "data/vendors/yfinance_5m.csv", skiprows=[1, 2], index_col=0, parse_dates=True
    )
    yahoo(frame.rename_axis("Datetime").tz_convert(NEW_YORK))
    dataset = load("yahoo:QQQ:5m", None)
    assert (dataset.report.timeframe, dataset.report.span[0]) == ("5m", "2026-01-06 09:30")
    assert list(dataset.finest.columns["open"]) == list(frame["Open"])


@pytest.mark.parametrize(
    ("ticker", "symbol", "kind", "zone"),
    [
        ("NQ=F", "NQ", "futures", NEW_YORK),
        ("CL", "CL", "stocks", NEW_YORK),
        ("^GSPC", "^GSPC", "stocks", NEW_YORK),
        ("JPY=X", "USDJPY", "forex", NEW_YORK),
        ("BTC-USD", "BTCUSD", "crypto", "UTC"),
        ("7203.T", "7203", "stocks", "Asia/Tokyo"),
    ],
)
def test_the_ticker_says_what_is_traded(ticker, symbol, kind, zone, yahoo):
    yahoo(as_yahoo(days().tz_localize("Asia/Tokyo")))
    dataset = load(f"yahoo:{ticker}", None)
    assert (dataset.instrument.symbol, dataset.instrument.kind, dataset.instrument.zone) == (
        symbol,
        kind,
        zone,
    )
    assert_bars(dataset, days())


def test_the_live_quote_is_left_out(yahoo):
    yahoo(as_yahoo(pd.concat([minutes(), minutes(1, "2024-03-14 10:15:27")])))
    assert_bars(load("yahoo:QQQ:1m", None), minutes())


@pytest.mark.parametrize(
    ("source", "answer", "words"),
    [
        ("yahoo:NOPE", pd.DataFrame(), "no 1d bars for NOPE"),
        ("yahoo:QQQ", yfinance.exceptions.YFRateLimitError(), "Too Many Requests"),
        ("yahoo:QQQ", ConnectionError("no route"), "Check the connection"),
        ("yahoo:", None, "one Yahoo ticker"),
        ("yahoo:QQQ SPY", None, "one Yahoo ticker"),
        ("yahoo:QQQ:3m", None, "Use 1m, 2m"),
    ],
)
def test_failures(source, answer, words, yahoo):
    yahoo(answer)
    with pytest.raises(BarbError, match=words):
        load(source, None)


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "yfinance", None)
    with pytest.raises(BarbError, match=r"barb-notebook\[yahoo\]"):
        load("yahoo:QQQ", None)
