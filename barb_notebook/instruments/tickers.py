"""Tickers as vendors spell them: futures contracts, pairs, and the marks of an exchange."""

import re
from typing import NamedTuple

from barb_notebook.instruments.catalogue import is_catalogued
from barb_notebook.instruments.definitions import clean_symbol
from barb_notebook.instruments.instrument import AssetKind

MONTH_CODES = "FGHJKMNQUVXZ"
DATED_CONTRACT = re.compile(r"([A-Z0-9]{1,6})[ -](0?[1-9]|1[0-2])[-.](\d\d)")  # NQ 03-24, Si-3.24
_CONTRACT = re.compile(rf"([A-Z0-9]{{1,6}}?)[ _]?([{MONTH_CODES}])(\d{{4}}|\d\d?)")
_DECORATION = re.compile(
    r"^(?:[A-Z_]+:(?=.)|SPFB\.|F\.US\.|[/@])"
    r"|(?:=[FX]|\d!|\.[CNV]\.\d|\.(?:US|NS|BO|FUT)|[-.](?:CME|CBOT|NYMEX|COMEX))$"
)
CURRENCY = (
    "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|TRY|ZAR|MXN|BRL|CNH|CNY|HKD|SGD|INR|KRW|RUB"
    "|ILS|THB"
)
_STABLECOIN = "USDT|USDC|BUSD|FDUSD|TUSD"
_COIN = (
    "BTC|XBT|ETH|BNB|SOL|XRP|ADA|DOGE|TRX|LTC|BCH|DOT|LINK|AVAX|XLM|XMR|ETC|EOS|ATOM|UNI|MATIC|SHIB|ZEC|DASH|NEO|TON"
    f"|NEAR|SUI|PEPE|AAVE|ALGO|XTZ|FIL|{_STABLECOIN}"
)
CURRENCY_PAIR = rf"(?:{CURRENCY}|XAU|XAG|XPT|XPD)[-_/. ]?(?:{CURRENCY})"
COIN_PAIR = (
    rf"(?:{_COIN})[-_/]?(?:{_COIN}|{CURRENCY})|[A-Z0-9]{{2,12}}[-_/]?(?:{_STABLECOIN})"
    r"|[A-Z0-9]{2,12}[-_/](?:BTC|ETH|BNB)|[A-Z][A-Z0-9]{1,9}-(?:USD|EUR|GBP)|KRW-[A-Z]{2,6}"
)
# What Yahoo, Reuters, Stooq and Chinese vendors write after a ticker. Shenzhen keeps Shanghai's calendar.
EXCHANGE_OF_SUFFIX = {
    suffix: exchange
    for exchange, suffixes in {
        **{"NYSE": "US", "NSE": "NS", "BSE": "BO", "XLON": "L UK", "XETR": "DE", "XPAR": "PA", "XAMS": "AS"},
        **{"XMIL": "MI", "XMAD": "MC", "XSWX": "SW", "XSTO": "ST", "XOSL": "OL", "XCSE": "CO", "XHEL": "HE"},
        **{"XBRU": "BR", "XWAR": "WA", "XIST": "IS", "XMOS": "ME", "XTSE": "TO", "BVMF": "SA", "XMEX": "MX"},
        **{"XASX": "AX", "XNZE": "NZ", "XTKS": "T JP", "XHKG": "HK", "XKRX": "KS KQ", "XTAI": "TW TWO"},
        **{"XSHG": "SS SH SZ BJ XSHG XSHE", "XSES": "SI", "XBKK": "BK", "XIDX": "JK", "XKLS": "KL"},
        **{"XTAE": "TA", "XSAU": "SR", "XJSE": "JO"},
    }.items()
    for suffix in suffixes.split()
}
# What TradingView writes before one.
_EXCHANGE_OF_PREFIX = {
    **{name: name for name in ("NYSE", "NASDAQ", "AMEX", "BATS", "NSE", "BSE", "LSE", "XETR", "TSX", "ASX")},
    **{"HKEX": "XHKG", "SSE": "XSHG", "SZSE": "XSHG", "TSE": "XTKS", "KRX": "XKRX", "TWSE": "XTAI"},
}


class Contract(NamedTuple):
    root: str
    month: int
    year: int  # as written: its last one, two or four digits
    year_digits: int


class Listing(NamedTuple):
    kind: AssetKind
    exchange: str | None = None


def plain_ticker(ticker: str) -> str:
    """A ticker without its vendor's marks: `CME_MINI:NQ1!`, `NQ=F` and `NQ.c.0` are all `NQ`."""
    return _DECORATION.sub("", ticker.strip().upper())


def contract_of(ticker: str) -> Contract | None:
    plain = plain_ticker(ticker)
    if match := _CONTRACT.fullmatch(plain):
        return Contract(match[1], MONTH_CODES.index(match[2]) + 1, int(match[3]), len(match[3]))
    if match := DATED_CONTRACT.fullmatch(plain):
        return Contract(match[1], int(match[2]), int(match[3]), 2)
    return None


def is_spread(ticker: str) -> bool:
    """`NQH4-NQM4`, or a strategy such as `CL:BF F5-G5-H5`."""
    legs = re.findall(rf"[{MONTH_CODES}]\d{{1,4}}\b", ticker.upper())
    return len(legs) > 1 or bool(re.match(r"UD:|\w+:\w\w ", ticker.upper()))


def symbol_of(ticker: str) -> str:
    """The symbol that a ticker belongs to. Only a known root makes a contract: DAX40 is not one."""
    contract = contract_of(ticker)
    plain = plain_ticker(ticker)
    pair = _letters(plain) if re.fullmatch(r"[A-Z]{3,5}[-_/. ][A-Z]{3,4}", plain) else None
    known = contract.root if contract else pair
    return known if known and is_catalogued(known) else plain


def usual_symbol(symbol: str) -> str:
    """What a load calls the symbol that it is given: `BTC/USD` is BTCUSD, and `ES=F` and `ES1!` are ES."""
    symbol = clean_symbol(symbol)
    root = symbol_of(symbol)
    return root if root and not is_catalogued(symbol) and is_catalogued(root) else symbol


def names_symbol(ticker: str, symbol: str) -> bool:
    """Whether a ticker is the symbol, in any vendor's spelling, or one of its contracts."""
    found = contract_of(ticker)
    if wanted := contract_of(symbol):
        if found is None:
            return False
        years = 10 ** min(found.year_digits, wanted.year_digits)
        return found[:2] == wanted[:2] and found.year % years == wanted.year % years
    plain = plain_ticker(ticker)
    spellings = [plain, *([found.root] if found else [])]
    if _listed_by_suffix(plain):
        spellings.append(re.sub(r"[-._][A-Z]+$|^S[HZ]\.?(?=\d{6})", "", plain))
    return _letters(plain_ticker(symbol)) in map(_letters, spellings)


def listing_of(ticker: str) -> Listing | None:
    """What a ticker's spelling says is traded, and where: `7203.T`, `NSE:INFY`, `ADA/USDT`, `LE=F`."""
    ticker = ticker.strip().upper()
    for spelling in (ticker, plain_ticker(ticker)):
        if re.fullmatch(rf"{CURRENCY_PAIR}(?:[M+#]|[._-][A-Z]{{1,4}})?", spelling):  # brokers add a mark
            return Listing("forex")
        if re.fullmatch(rf"(?:{COIN_PAIR})(?:[-_.:]?(?:P|PERP|SWAP)|[:_](?:{_STABLECOIN}|USD))?", spelling):
            return Listing("crypto")
    if ticker.endswith("=X"):
        return Listing("forex")
    if re.search(r"(?:=F|\d!|\.[CNV]\.\d)$|^[/@]", ticker):
        return Listing("futures")
    prefix, colon, _ = ticker.partition(":")
    exchange = _EXCHANGE_OF_PREFIX.get(prefix) if colon else _listed_by_suffix(ticker)
    return Listing("stocks", exchange) if exchange else None


def _listed_by_suffix(ticker: str) -> str | None:
    if re.fullmatch(r"S[HZ]\.?\d{6}", ticker):
        return EXCHANGE_OF_SUFFIX[ticker[:2]]
    # After letters, only a dot marks an exchange: `PSA-L` is a US preferred share.
    match = re.fullmatch(r"(?:\d{4,6}[-_]|[A-Z0-9&-]+\.)([A-Z]+)", ticker)
    return EXCHANGE_OF_SUFFIX.get(match[1]) if match else None


def _letters(ticker: str) -> str:
    return re.sub(r"[\W_]", "", ticker)
