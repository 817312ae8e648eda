"""Stocks, indices, futures, currencies and crypto from Yahoo, through yfinance."""

import re
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from barb_notebook.ingest.downloads.actions import Actions
from barb_notebook.ingest.downloads.request import DownloadRequest, Span
from barb_notebook.ingest.downloads.service import (
    TOO_MANY_REQUESTS,
    Service,
    first_whole_date,
    now,
    trading_dates,
)
from barb_notebook.instruments.catalogue import customised, find_instrument
from barb_notebook.instruments.defaults import assumed_instrument, fits, shipped_instrument
from barb_notebook.instruments.definitions import with_fields
from barb_notebook.instruments.instrument import AssetKind, Instrument
from barb_notebook.instruments.tickers import listing_of, plain_ticker
from barb_notebook.notes import note

# The days that Yahoo keeps of each interval. One request for minutes may span 8 at most.
_DAYS_KEPT = {"1d": 99 * 365, "1m": 30, "2m": 60, "5m": 60, "15m": 60, "30m": 60, "1h": 730}
_WEEK = pd.Timedelta(days=7)
_KINDS: dict[str, AssetKind] = {"FUTURE": "futures", "CURRENCY": "forex", "CRYPTOCURRENCY": "crypto"}
# A ticker with one of these suffixes is stored without it. With any other it keeps its whole name.
_SUFFIX_LEFT_OFF = re.compile(r"\.(NS|BO|L|DE|PA|AS|MI|MC|SW|ST|TO|AX|T|HK|SS|SZ|KS|SA|ME|SI)$")
# An index has no suffix to name its exchange.
_EXCHANGE_OF_CITY = {
    **{"New_York": "NYSE", "Chicago": "NYSE", "Toronto": "XTSE", "Sao_Paulo": "BVMF", "Mexico_City": "XMEX"},
    **{"London": "XLON", "Berlin": "XETR", "Paris": "XPAR", "Amsterdam": "XAMS", "Brussels": "XBRU"},
    **{"Zurich": "XSWX", "Madrid": "XMAD", "Rome": "XMIL", "Vienna": "XWBO", "Stockholm": "XSTO"},
    **{"Oslo": "XOSL", "Copenhagen": "XCSE", "Helsinki": "XHEL", "Warsaw": "XWAR", "Istanbul": "XIST"},
    **{"Moscow": "XMOS", "Tokyo": "XTKS", "Hong_Kong": "XHKG", "Shanghai": "XSHG", "Taipei": "XTAI"},
    **{"Seoul": "XKRX", "Singapore": "XSES", "Kolkata": "NSE", "Sydney": "XASX", "Auckland": "XNZE"},
    **{"Jakarta": "XIDX", "Bangkok": "XBKK", "Kuala_Lumpur": "XKLS", "Jerusalem": "XTAE", "Riyadh": "XSAU"},
    "Johannesburg": "XJSE",
}
_SMALL_UNITS = {
    "GBp": ("GBX", "pence, not pounds"),
    "ZAc": ("ZAC", "cents, not rand"),
    "ILA": ("ILA", "agorot, not shekels"),
    "USX": ("USX", "cents, not dollars"),
}
_INTO_DAYS = {"Open": "first", "High": "max", "Low": "min", "Close": "last", "Volume": "sum"}


class Yahoo(Service):
    title = "Yahoo"
    intervals = tuple(_DAYS_KEPT)
    ticker_form = r"[A-Z0-9^][A-Z0-9.=&-]{0,24}"
    examples = "yahoo:QQQ or yahoo:NQ=F:5m"
    resumes = False  # five requests at most

    def __init__(self, request: DownloadRequest) -> None:
        super().__init__(request)
        self._about: dict[str, Any] = {}  # what Yahoo said of the ticker along with its bars
        self._whole: Span | None = None
        self._actions = Actions()
        # Yahoo's past daily bars of a currency pair close at their open. Its hourly ones are sound.
        self._asked = "1h" if self.is_daily and self._kind == "forex" else self.interval

    def span(self, start: pd.Timestamp | None, end: pd.Timestamp | None) -> Span:
        days = _DAYS_KEPT[self._asked]
        kept = Span(now() - pd.Timedelta(days=days) + pd.Timedelta(hours=1), now() + pd.Timedelta(minutes=1))
        if start is None and end is None:
            self._whole = kept
        elif start is not None and start < kept.start and self._asked != "1d":
            self.notes.add("not_kept", interval=self._asked, days=days)
        if self._asked != self.interval:
            self.notes.add("days_from_hours", days=days)
        self.notes.add("service.yahoo")
        return Span(max(start or kept.start, kept.start), min(end or kept.end, kept.end))

    def pieces(self, span: Span) -> list[Span]:
        if self.interval != "1m" or span == self._whole:
            return [span]
        starts = pd.date_range(span.start, span.end, freq=_WEEK, inclusive="left")
        return [Span(start, min(start + _WEEK, span.end)) for start in starts]

    def fetch(self, piece: Span) -> pd.DataFrame:
        dates = {"period": "max"} if piece == self._whole else piece._asdict()
        ticker = self._library.Ticker(self.ticker)

        def history() -> pd.DataFrame:
            options = {"auto_adjust": False, "actions": True, "prepost": self._asked != "1d"}
            return ticker.history(interval=self._asked, **dates, **options)

        frame = self.ask(history)
        if frame.empty:  # yfinance gives the same for a broken connection as for dates with no bars
            frame = self.ask(history)
        if frame.empty:
            return pd.DataFrame()
        self._about = _about(ticker)
        for name, by_date in (("Stock Splits", self._actions.splits), ("Dividends", self._actions.dividends)):
            by_date |= {stamp.date(): size for stamp, size in frame[name][frame[name] > 0].items()}
        if self._asked != "1d" and frame.index[-1].second:
            self.notes.add("live_quote")
            frame = frame.iloc[:-1]
        stamps = (
            frame.index.tz_localize(None).normalize()
            if self._asked == "1d"
            else frame.index.tz_convert("UTC")
        )
        bars = frame[list(_INTO_DAYS)].assign(timestamp=stamps).dropna(subset="Close").reset_index(drop=True)
        return bars if self._asked == self.interval else self._as_days(bars, piece)

    def actions(self, span: Span) -> Actions | None:
        return self._actions if self._kind == "stocks" else None

    def instrument(self, symbol: str | None) -> Instrument:
        kind, zone = self._kind, self._about.get("exchangeTimezoneName")
        symbol = symbol or self._symbol
        if kind != "stocks" and (shipped := shipped_instrument(symbol)) and shipped.kind == kind:
            return find_instrument(symbol, kind)
        listing = listing_of(self.ticker) if kind == "stocks" else None
        exchange = listing and listing.exchange
        if kind == "stocks" and zone and not exchange:
            exchange = _EXCHANGE_OF_CITY.get(zone.rpartition("/")[2])
        found = assumed_instrument(symbol, kind, exchange)
        if kind == "stocks" and zone and not exchange:
            found = self._on_unknown_exchange(found, zone)
        if currency := self._about.get("currency"):
            code, unit = _SMALL_UNITS.get(currency, (currency, None))
            found = replace(found, currency=code)
            if unit:
                self.notes.add("small_unit", unit=unit)
        if self._about.get("instrumentType") == "INDEX":
            found = replace(found, category="index")
        own = customised(symbol, found)
        return own if own and fits(own, kind, None) else found

    def status_of(self, error: BaseException) -> int | None:
        return TOO_MANY_REQUESTS if type(error).__name__ == "YFRateLimitError" else None

    def hint(self, status: int | None) -> str:
        if self._asked != self.interval:
            return f"Check the ticker and the dates. {note('days_from_hours', days=_DAYS_KEPT[self._asked])}"
        return (
            "Check the connection and the ticker: futures end in =F, currency pairs in =X, and crypto in "
            "-USD."
        )

    @property
    def _kind(self) -> AssetKind:
        """Plain CL is the stock, not crude oil."""
        if said := self._about.get("instrumentType"):
            return _KINDS.get(said, "stocks")
        if re.search(r"-(USDT?|EUR|GBP|BTC)$", self.ticker):
            return "crypto"
        return (
            "futures" if self.ticker.endswith("=F") else "forex" if self.ticker.endswith("=X") else "stocks"
        )

    @property
    def _symbol(self) -> str:
        plain = plain_ticker(self.ticker)
        return {
            "futures": plain,
            "forex": plain if len(plain) > 3 else f"USD{plain}",
            "crypto": plain.replace("-", ""),
            "stocks": _SUFFIX_LEFT_OFF.sub("", self.ticker),
        }[self._kind]

    def _as_days(self, hours: pd.DataFrame, piece: Span) -> pd.DataFrame:
        """Without a date that the piece cuts into, or a stray quote from after Friday's close."""
        pair = self.instrument(None)
        dates = trading_dates(hours["timestamp"], pair)
        is_whole = (dates >= first_whole_date(piece, pair)) & (dates.dt.day_of_week < 5)
        return hours[is_whole].groupby(dates).agg(_INTO_DAYS).reset_index()

    def _on_unknown_exchange(self, stock: Instrument, zone: str) -> Instrument:
        name = str(self._about.get("exchangeName") or zone)
        self.notes.add("unknown_exchange", name=name)
        return with_fields(stock, {"exchange": name, "zone": zone, "calendar": "WEEKDAYS", "events": []})

    @cached_property
    def _library(self) -> Any:
        return self.library("yfinance")


def _about(ticker: Any) -> dict[str, Any]:
    """Only these keys, because yfinance makes another request for some of the others."""
    try:
        said = ticker.history_metadata
        return {
            key: said.get(key)
            for key in ("instrumentType", "currency", "exchangeTimezoneName", "exchangeName")
        }
    except Exception:  # the ticker's spelling still says much
        return {}
