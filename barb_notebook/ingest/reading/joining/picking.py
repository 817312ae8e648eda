"""Choosing one symbol's rows among all that the sources hold."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from barb_notebook.errors import BarbError
from barb_notebook.ingest.reading.files.names import choice_among, several_symbols, ticker_of_source
from barb_notebook.ingest.reading.options import Findings
from barb_notebook.ingest.reading.rows.rows import Rows
from barb_notebook.instruments.tickers import is_spread, names_symbol, symbol_of
from barb_notebook.wording import did_you_mean

_MAIN_SERIES = "EQ"
_is_spread = lru_cache(maxsize=2**14)(is_spread)  # a file for each date names the same thousands of tickers


def pick_symbol(
    sources: Iterable[Rows], symbol: str | None, findings: Findings, trusted: bool = False
) -> tuple[str, list[Rows]]:
    """The symbol, which the sources name if the user did not, and its rows in each source that has any.

    A `trusted` symbol is known to be what the sources hold, whatever they call it.
    """
    picked: list[Rows] = []
    unnamed: list[Rows] = []
    foreign: list[Rows] = []  # of a single other symbol, which may be the same thing under another name
    found: set[str] = set()
    for rows in sources:
        rows = without_spreads(named(rows, symbol), findings)
        tickers = tickers_of(rows)
        symbols = {symbol_of(ticker) for ticker in tickers}
        found |= symbols
        if symbol is None and len(found) > 1:
            picked.clear()  # the rest are read only to list their symbols
            continue
        if not tickers:
            unnamed.append(rows)
        elif symbol is None or all(names_symbol(ticker, symbol) for ticker in tickers):
            picked.append(rows)
        elif any(names_symbol(ticker, symbol) for ticker in tickers):
            wanted = rows.labels["ticker"].where(lambda ticker: names_symbol(ticker, symbol or ""))
            picked.append(rows.without(~wanted, "other symbols", findings))
        elif len(found) == 1:
            foreign.append(rows)
    if symbol is None:
        if len(found) > 1:
            raise several_symbols(found)
        if not found:
            raise BarbError(
                f'Barb cannot tell the symbol from {unnamed[0].source}. Name it, as in symbol="NQ".'
            )
        symbol = found.pop()
    elif not picked and len(found) > 1:
        raise BarbError(
            f"There is no {symbol} in the source.{did_you_mean(symbol, found)} {choice_among(found)}"
        )
    elif not picked and found:
        is_doubtful = "ticker" in foreign[0].labels and not trusted
        findings.notes.add(
            "loaded_as" if is_doubtful else "loaded_as.likely",
            source=foreign[0].source,
            named=found.pop(),
            loaded=symbol,
        )
        picked = foreign
    elif foreign:
        findings.notes.add("other_symbols", source=foreign[0].source)
    in_order = sorted([*picked, *unnamed], key=lambda rows: rows.position)
    return symbol, [_one_series(rows, symbol, findings) for rows in in_order]


def named(rows: Rows, symbol: str | None) -> Rows:
    """Rows with a ticker from the file's name, where they have none of their own."""
    if rows.ticker or tickers_of(rows):
        return rows
    labels = {role: labels for role, labels in rows.labels.items() if role != "ticker"}
    ticker = ticker_of_source(rows.source, symbol) or rows.suggested_ticker
    return replace(rows, ticker=ticker, labels=labels)


def tickers_of(rows: Rows) -> list[str]:
    if "ticker" in rows.labels:
        return rows.labels["ticker"].used()
    return [rows.ticker] if rows.ticker else []


def without_spreads(rows: Rows, findings: Findings) -> Rows:
    if "ticker" not in rows.labels or not any(map(_is_spread, rows.labels["ticker"].words)):
        return rows
    spreads = rows.labels["ticker"].where(is_spread)
    if spreads.all():
        raise BarbError(
            f"{rows.source} holds only spreads between contracts. Export the contracts themselves."
        )
    return rows.without(spreads, "spreads", findings)


def _one_series(rows: Rows, symbol: str, findings: Findings) -> Rows:
    series = rows.labels["series"].used() if "series" in rows.labels else []
    if len(series) < 2:
        return rows
    if _MAIN_SERIES not in series:
        raise BarbError(
            f"{rows.source} holds the series {', '.join(series[:20])} of {symbol}, "
            f"and none is {_MAIN_SERIES}. Export one series."
        )
    others = rows.labels["series"].where(lambda name: name != _MAIN_SERIES)
    return rows.without(others, f"series other than {_MAIN_SERIES}", findings)
