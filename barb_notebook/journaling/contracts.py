"""What each row traded, what a point of it is worth, and whether the file's own profit agrees."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from barb_notebook.errors import BarbError
from barb_notebook.ingest.reading.files.names import ticker_of_source
from barb_notebook.ingest.reading.options import Options
from barb_notebook.ingest.zones import NO_TIME
from barb_notebook.instruments.catalogue import (
    find_instrument,
    has_point_value,
    is_catalogued,
    require_point_value,
)
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.instruments.namesakes import has_namesake
from barb_notebook.instruments.tickers import MONTH_CODES, contract_of, listing_of, plain_ticker, symbol_of
from barb_notebook.journaling.fills import groups
from barb_notebook.journaling.markets import Markets
from barb_notebook.journaling.option_fills import OPTION, described_options
from barb_notebook.journaling.rows import Rows
from barb_notebook.journaling.sides import CLOSES
from barb_notebook.notes import NoteList
from barb_notebook.runtime.memo import once
from barb_notebook.wording import shortened

UNNAMED = "UNNAMED"
CENT = 0.01 + 1e-9
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_CQG = {"EP": "ES", "ENQ": "NQ", "GCE": "GC", "CLE": "CL", "MCLE": "MCL"}
_TICKER = re.compile(r"(?!(?:LMT|MKT|STP|LIMIT|MARKET|STOP|DAY|GTC)$)/?[A-Z][A-Z0-9.:/!-]{0,14}( \S+)?")
_KINDS = {
    "fut": "futures",
    "stk": "stocks",
    "stock": "stocks",
    "etf": "stocks",
    "equity": "stocks",
    "cash": "forex",
    "forex": "forex",
    "crypto": "crypto",
}
_CURRENCY = re.compile(r"\b(USD[TC]?|EUR|GBP|JPY|CHF|CAD|AUD|NZD|INR)\b")
_SHARES_AN_OPTION, _UNITS_A_LOT = 100.0, 100_000.0
_OUNCES_A_LOT = {"XAU": 100.0, "XAG": 5_000.0}
_MOST_LOTS = 100
_RATES_DRIFT = 0.35  # how far a rate of exchange may stray from its median over a file
_MOST_COSTS = 0.01  # of a trade's value


@dataclass(frozen=True)
class Contract:
    """One thing that can be held: `MNQM5`, of the instrument MNQ."""

    name: str
    instrument: Instrument
    is_option: bool = False
    is_sized: bool = True  # the catalogue or the kind gives its point value

    @property
    def symbol(self) -> str:
        return self.name if self.is_option else self.instrument.symbol


def with_contracts(
    rows: Rows,
    options: Options,
    markets: Markets,
    known: dict[Contract, int],
    named: dict[str, int],
    notes: NoteList,
) -> None:
    """Gives the rows a `point_value`, a `contract` from `known` and a `currency` from `named`."""
    block, frame = rows.block, rows.frame
    codes, labels = _labels(rows, options, markets)
    has_shares = any(re.fullmatch("[A-Z]{1,5}", name) and not is_catalogued(name) for name, _, _ in labels)
    numbers, currencies = np.zeros((2, len(labels)), np.int64)
    values, money = np.ones(len(block)), _Money(rows, notes)
    for label, ((name, kind, currency), own) in enumerate(zip(labels, groups(codes), strict=True)):
        kind = kind or options.kind or ("stocks" if has_shares and has_namesake(name[:20]) else "")
        try:
            contract = _contract(name, kind, markets, frame["price"][own], money.is_in_lots)
        except BarbError as error:
            raise BarbError(f"{block.where(int(own[0]))}: {error}") from None
        if not (rows.is_matched or contract.is_option):
            _refuse_unpriced(rows, own)
        values[own], contract, own_currency = money.point_values(contract, own)
        numbers[label] = known.setdefault(contract, len(known))
        currencies[label] = named.setdefault(currency or own_currency, len(named))
    frame["contract"], frame["currency"], frame["point_value"] = numbers[codes], currencies[codes], values
    frame["is_converted"] = money.is_converted


def _refuse_unpriced(rows: Rows, own: np.ndarray) -> None:
    """Shares that were transferred in, or whose price was rounded away, would be all profit."""
    if len(own := own[rows.frame["price"][own] == 0]):
        is_unpriced = np.zeros(len(rows.block), bool)
        is_unpriced[own] = (rows.frame["effect"][own] != CLOSES) & ~rows.frame["is_removed"][own]
        if is_unpriced.any():
            rows.block.refuse(is_unpriced, rows.block.roles["price"][0], "a price")


def _labels(rows: Rows, options: Options, markets: Markets) -> tuple[np.ndarray, list[tuple[str, str, str]]]:
    """Each row's place among the distinct names, kinds and currencies."""
    block = rows.block
    roles = ["symbol", "asset", "currency", *["expiry", "strike", "right"] * ("strike" in block.roles)]
    columns = [block.words(block.place(role)) for role in roles]
    columns[0] = described_options(block) or columns[0]
    codes = columns[0][0].astype(np.int64)
    for own, texts in columns[1:]:
        codes = pd.factorize(codes * len(texts) + own)[0] if len(texts) > 1 else codes
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))  # they count up as they appear
    labels = []
    for first in firsts.tolist():
        cells = (texts[own[first]].as_py().upper().split() for own, texts in columns)
        name, asset, currency, *terms = map(" ".join, cells)
        if not name and (place := block.place("symbol")) is not None:
            block.refuse(codes == codes[first], place, "a symbol")
        name = name.lstrip("-") or options.symbol or _named_elsewhere(rows, markets)
        asset = (asset or "".join(terms[2:])).lower()
        if terms and terms[1].strip("0."):
            name, asset = name if OPTION.fullmatch(name) else " ".join([name, *terms]), "option"
        kind = next((kind for word, kind in _KINDS.items() if asset.startswith(word)), "")
        labels.append((name, "option" if "opt" in asset or asset == "fop" else kind, currency))
    return codes, labels


def _named_elsewhere(rows: Rows, markets: Markets) -> str:
    """By the file's name, or by the only market that was given. With neither, only profits give money."""
    block, name = rows.block, rows.block.sheet.name
    for place in set(range(len(block.names))) - rows.used if "trade" not in block.roles else ():
        if len(cells := set(block.sample(place))) > 1 and all(map(_TICKER.fullmatch, cells)):
            raise BarbError(
                f"{name} has no column for symbol. If {shortened(block.names[place])} holds it, rename it "
                'so. If all the rows are of one, pass it, as in symbol="MNQ".'
            )
    words = [ticker_of_source(name, None) or "", *re.findall(r"[A-Z0-9]{2,12}!?", name)]
    known = (word for word in words if word and (is_catalogued(symbol_of(word)) or word in markets.symbols))
    listed = re.search(r"_(?:NASDAQ|NYSE|AMEX|BATS|BINANCE|COINBASE|OANDA|FX)_([A-Z0-9.]+)_\d{4}-", name)
    symbol = markets.only or next(known, listed[1] if listed else UNNAMED)
    if symbol == UNNAMED and not (rows.is_matched and block.place("profit", "net_profit") is not None):
        raise BarbError(f'{name} names no symbol. Name its column symbol, or pass it, as in symbol="MNQ".')
    return symbol


def _spelt_plainly(name: str) -> str:
    """`MNQ JUN25`, `MNQ JUN20'25 @CME`, `CON.F.US.MNQ.M25` and `MNQM25_FUT_CME` as `MNQM25`."""
    name = re.sub(r"^(?:CON\.)?F\.US\.(\w+?)\.?([A-Z]\d\d)$", r"\1\2", name)
    name = re.sub(rf"^({'|'.join(_CQG)})(?=[{MONTH_CODES}]\d\d?$)", lambda m: _CQG[m[1]], name)
    name = re.sub(r"^CM\.|:X[A-Z]{3}$|(?<=\d)[\W_]+(FUT[\W_])?(CME|CBOT|NYMEX|COMEX|GLOBEX|EUREX)$", "", name)
    dated = re.fullmatch(rf"(\w+) (?:\d\d)?({'|'.join(_MONTHS)}) ?(?:\d\d)?'?(\d\d)", name)
    return f"{dated[1]}{MONTH_CODES[_MONTHS.index(dated[2])]}{dated[3]}" if dated else name


def _contract(name: str, kind: str, markets: Markets, prices: np.ndarray, is_in_lots: bool) -> Contract:
    if kind == "option" or (not kind and OPTION.fullmatch(name)):
        under = contract_of(name.split()[0])
        is_of_future = name.startswith("/") or (under is not None and " " in name)
        root = under.root if under and is_of_future else UNNAMED
        instrument = find_instrument(root, "futures" if is_of_future else "stocks")
        size = instrument.point_value if is_of_future else _SHARES_AN_OPTION
        return Contract(name, replace(instrument, point_value=size), True, has_point_value(instrument))
    name = _spelt_plainly(name)
    dated, listing = contract_of(name), listing_of(name)
    if (
        dated
        and kind in ("", "futures")
        and (kind or is_catalogued(dated.root) or not (listing or is_in_lots))
    ):
        instrument = find_instrument(dated.root, "futures")
        plain = f"{dated.root}{MONTH_CODES[dated.month - 1]}{dated.year % 10}"
        return Contract(plain, instrument, is_sized=has_point_value(instrument))
    symbol = symbol_of(name) or plain_ticker(name)
    if listing and listing.kind == "forex":
        symbol = re.sub(r"[\W_]", "", symbol)[:6]  # brokers add a mark
    kind = kind or (listing.kind if listing else "")
    if not kind and (dataset := markets.dataset(symbol)) is not None:
        return Contract(symbol, dataset.instrument, is_sized=has_point_value(dataset.instrument))
    instrument = find_instrument(symbol, kind or None, listing.exchange if listing else None)
    if not kind and has_namesake(symbol):
        ticks = np.unique(prices) / (tick := instrument.tick_size or 0.01)
        if tick <= 0.01 or len(ticks) < 3 or np.abs(ticks - ticks.round()).max() > 1e-6:
            raise BarbError(
                f"{symbol} names a future ({instrument.name}), and also a share or a coin. Pass "
                'kind="futures", "stocks" or "crypto".'
            )
    is_sized = has_point_value(instrument) and bool(kind or is_catalogued(symbol))
    return Contract(symbol, instrument, is_sized=is_sized)


class _Money:
    """What one table says of money."""

    def __init__(self, rows: Rows, notes: NoteList) -> None:
        self.block, self.notes = block, _ = rows.block, notes
        self.price, self.quantity, self.profit = (rows.frame[n] for n in ("price", "quantity", "profit"))
        self.costs, self.is_converted = rows.frame["cost"], np.zeros(len(block), bool)
        self.moved = np.full(len(block), np.nan)  # points, times the quantity
        if rows.is_matched:
            moved = rows.frame["sign"] * (rows.frame["exit_price"] - self.price) * self.quantity
            self.moved = np.where(rows.frame["exit_time"] == NO_TIME, np.nan, moved)
        place = block.place("profit", "net_profit")
        named = _CURRENCY.search(block.names[place]) if place is not None else None
        self.is_in_lots = "swap" in block.roles
        self.currency = named[1] if named else block.currency * self.is_in_lots
        self.is_net = "profit" not in block.roles and "cost" not in block.roles

    def point_values(self, contract: Contract, own: np.ndarray) -> tuple[float | np.ndarray, Contract, str]:
        instrument = contract.instrument
        value, currency = instrument.point_value, instrument.currency
        is_sized = contract.is_sized and not self.is_in_lots
        if instrument.kind == "forex":
            value = self._lot(instrument.symbol, own) or value
        if self.is_in_lots:  # in the account's currency, whatever the pair
            currency = self.currency
        elif (not is_sized or contract.is_option) and (stated := self._stated(own)):
            value, is_sized = stated, True
        told = own[~np.isnan(self.profit[own] + self.moved[own])]
        if not len(told):
            if not is_sized and instrument.kind == "futures":
                require_point_value(instrument, f"{self.block.where(int(own[0]))}: {contract.name}")
            return value, contract, currency
        if self._agrees(told, value).all() or self._finds_costs(told, value):
            if self.is_net:
                self.costs[own] = np.nan_to_num(self.costs[own])
            return value, contract, self.currency or currency
        moving = told[self.moved[told] != 0]
        is_exchanged = self.is_in_lots or self.currency not in ("", currency)
        if len(moving) and (is_exchanged or not is_sized):
            largest = moving[np.argmax(np.abs(self.moved[moving]))]
            for gross in (self.profit[largest], self.profit[largest] + np.nan_to_num(self.costs[largest])):
                if (found := float(f"{gross / self.moved[largest]:.3g}")) > 0 and self._agrees(
                    told, found
                ).all():
                    self.notes.add("point_value_found", symbol=contract.symbol, value=found)
                    return found, contract, self.currency or currency
            if is_exchanged and (usual := np.median(self.profit[moving] / self.moved[moving])) > 0:
                return self._converted(contract, own, told, float(usual)), contract, self.currency
        raise self._disagreement(contract, told, self._agrees(told, value), value)

    def _lot(self, pair: str, own: np.ndarray) -> float | None:
        """Its units, if the sizes are lots. Nobody buys a tenth of a euro, though some do of an ounce."""
        place, sizes, ounces = (
            self.block.roles["quantity"][0],
            self.quantity[own],
            _OUNCES_A_LOT.get(pair[:3]),
        )
        is_named = "lot" in "".join([self.block.names[place], *self.block.sample(place, 1)]).lower()
        are_small = not ounces and sizes.max() < _MOST_LOTS and (sizes % 1).any()
        return ounces or _UNITS_A_LOT if self.is_in_lots or is_named or are_small else None

    @once
    def _values(self) -> np.ndarray:
        """Of a point, by a multiplier or by the fill's value."""
        block = self.block
        values = block.numbers(block.place("multiplier"), strict=False)
        worth = block.numbers(None if "trade" in block.roles else block.place("value"), strict=False)
        with np.errstate(all="ignore"):
            return np.where(np.isnan(values), np.abs(worth / (self.price * self.quantity)), values)

    def _stated(self, own: np.ndarray) -> float | None:
        values = self._values[own[:50]]
        known = values[np.isfinite(values) & (values > 0)]
        return float(f"{np.median(known):.3g}") if len(known) else None

    def _agrees(self, rows: np.ndarray, value: float) -> np.ndarray:
        """A file's profit is before its costs or after them, on every row alike."""
        short = self.moved[rows] * value - self.profit[rows]
        return max(np.abs(short) <= CENT, np.abs(short - self.costs[rows]) <= CENT, key=np.count_nonzero)

    def _finds_costs(self, rows: np.ndarray, value: float) -> bool:
        """TradingView gives the profit after a commission, and not the commission."""
        short = self.moved[rows] * value - self.profit[rows]
        worth = np.abs(self.price[rows]) * self.quantity[rows] * value
        if not (self.is_net and ((short >= -CENT) & (short <= _MOST_COSTS * worth)).all()):
            return False
        self.costs[rows] = short
        return True

    def _converted(self, contract: Contract, own: np.ndarray, told: np.ndarray, usual: float) -> np.ndarray:
        """The broker changed each profit into the account's currency at that day's rate, so its figure
        stands.
        """
        expected = self.moved[told] * usual
        if not (near := np.abs(self.profit[told] - expected) <= _RATES_DRIFT * np.abs(expected) + CENT).all():
            raise self._disagreement(contract, told, near, usual)
        self.notes.add("profit_converted", symbol=contract.symbol)
        self.is_converted[own] = True
        if self.is_net:
            self.costs[own] = 0.0
        with np.errstate(all="ignore"):
            values = self.profit[own] / self.moved[own]
        return np.where(np.isfinite(values) & (values > 0), values, usual)

    def _disagreement(
        self, contract: Contract, rows: np.ndarray, agrees: np.ndarray, value: float
    ) -> BarbError:
        row, wrong = int(rows[np.argmin(agrees)]), int((~agrees).sum())
        advice = (
            f"That holds for {wrong:,} of its {len(rows):,} rows. Check {contract.instrument.symbol}'s "
            "point_value, which barb.toml can set, and that the export shows profit in money."
            if 2 * wrong > len(rows)
            else "Check that row's side, quantity, prices and profit."
        )
        return BarbError(
            f"{self.block.where(row)}: the file's profit is {self.profit[row]:,.2f}, but its prices give "
            f"{self.moved[row] * value:,.2f} before costs, at {value:,g} a point of {contract.name}. {advice}"
        )
