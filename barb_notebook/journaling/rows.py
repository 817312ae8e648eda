"""One table's rows as numbers: those that are fills, and what each of their columns says."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from barb_notebook.errors import BarbError
from barb_notebook.ingest.reading.cells.calendar_text import looks_like_stamp
from barb_notebook.ingest.reading.cells.reading import settled
from barb_notebook.ingest.reading.cells.stamps import UnsettledOrderError, read_stamps
from barb_notebook.ingest.reading.cells.text import Place, texts_of, words_of
from barb_notebook.ingest.reading.columns.fill_names import known_key, name_key
from barb_notebook.ingest.reading.columns.times import zone_named
from barb_notebook.ingest.zones import DAY, NO_TIME, Zone, find_zone
from barb_notebook.journaling.fills import MANY_FILLS, Fills
from barb_notebook.journaling.numbers import starts_with_a_digit
from barb_notebook.journaling.tables import PRICES, Block, lists_open_trades
from barb_notebook.notes import NoteList
from barb_notebook.runtime.overlap import started

OPENS, CLOSES = 1, -1
_SIGNS = {
    name_key(word): sign
    for sign, words in {
        1: "buy, b, bot, bought, long, l, cover, bc, bto, btc, kauf, kaufen, achat, acheter, longue, compra, "
        "comprar, larga, largo, acquisto, покупка",
        -1: "sell, s, sld, sold, short, ss, sto, stc, sellshort, verkauf, verkaufen, vente, vendre, courte, "
        "venta, vender, corta, corto, venda, vendita, продажа",
    }.items()
    for word in words.split(",")
} | {"buytocover": 1}
_EFFECTS = {
    **dict.fromkeys(("entry", "open", "opening", "o", "in", "bto", "sto", "ss", "sellshort"), OPENS),
    **dict.fromkeys(("exit", "close", "closing", "c", "out", "btc", "stc", "cover", "buytocover"), CLOSES),
}
_NO_TRADE = re.compile(
    r"(?i)balance|credit|deposit|withdraw|dividend|interest|transfer|(buy|sell) (limit|stop)"
)
_TOTAL = re.compile(r"(?i)(sub|grand )?totals?\b|summe|gesamt|#")
_NOT_FILLED = re.compile(
    r"(?i)cancel|reject|expire|fail|working|pending|open|new|submit|accept|replace|suspend|inactive"
)
# These platforms write the month first in every country.
_MONTH_FIRST = {"boughttimestamp", "enteredat", "filltime", "filledtime", "exectime"}
# Webull's sale of what is not held is a Short, and Binance's spot market has none.
_SALES_CLOSE = {"totalqty", "executed"}
_SEASONS = {
    "E": "America/New_York",
    "C": "America/Chicago",
    "M": "America/Denver",
    "P": "America/Los_Angeles",
}
_TIMES = ("time", "date", "entry_time", "entry_date", "buy_time")


@dataclass(eq=False)
class Rows:
    """`frame` has a row for each of `block`'s. A matched row also has an `exit_time` and an `exit_price`.

    `sign` is that of the fill or of the entry. Times are microseconds on the clock of `zone`.
    """

    block: Block
    frame: Fills
    zone: Zone | None
    dayfirst: bool | None  # if its dates proved the order
    used: set[int]  # the columns that were read

    @property
    def is_matched(self) -> bool:
        return "exit_time" in self.frame

    @property
    def has_only_dates(self) -> bool:
        return self.zone is None and not (self.frame["time"] % DAY).any()


def sign_of(text: str) -> float:
    """`Buy`, `Sell short`, `Entry long` or `BUY_TO_COVER`. The first word that gives a side settles it."""
    return next((_SIGNS[word] for word in words_of(text[:40]) if word in _SIGNS), np.nan)


def _effect_of(text: str) -> int:
    """A fill that reverses has both words, and says nothing."""
    found = {_EFFECTS.get(word, 0) for word in words_of(text[:40])} - {0}
    return found.pop() if len(found) == 1 else 0


def read_rows(block: Block, dayfirst: bool | None, notes: NoteList) -> Rows | None:
    side = _side_column(block)
    block = _fills_of(block, side, notes)
    if not len(block):
        return None
    reader = _Reader(block, dayfirst)
    if "buy_price" in block.roles and block.shape == "matched":
        frame = reader.bought_and_sold()
    elif (
        "trade" in block.roles
        and block.shape == "fills"
        and side is not None
        and block.each(side, _effect_of).all()
    ):
        frame, block = reader.two_rows_a_trade(side)
    else:
        frame = reader.as_written(side)
    roles = [role for role in block.roles if role not in ("side", "right", "effect", "signal")]
    used = {place for role in roles for place in block.roles[role]} | ({side} if side is not None else set())
    frame["quantity"] = np.abs(frame["quantity"])
    return Rows(block, frame, reader.zone, reader.proved, used)


def _side_column(block: Block) -> int | None:
    """`Type` is a side in one file, and a kind of order in the next."""
    places = block.roles.get("side", [])
    found = (place for place in places if not np.isnan([*map(sign_of, set(block.sample(place)))]).all())
    plain = (
        place for place in places if known_key(block.names[place]) in ("side", "bs", "buysell", "action")
    )
    return next(found, next(plain, None))


def _fills_of(block: Block, side: int | None, notes: NoteList) -> Block:
    """Without totals, footers, orders that never filled, and movements of cash."""
    if block.names[1:2] == ["Header"]:
        block = block.only(block.each(1, lambda text: not _TOTAL.match(text) and text != "Notes", bool))
    if (detail := block.place("detail")) is not None:  # each order may be listed again as its executions
        levels = set(map(str.lower, block.words(detail)[1].to_pylist()))
        level = next((one for one in ("execution", "order", "trade") if one in levels), None)
        block = block.only(block.each(detail, lambda text: text.lower() in (level, ""), bool))
    block = _without_asides(block, side, notes)
    for place in range(max(n for n, name in enumerate(block.names) if name) + 1, len(block.names)):
        if 0 < 2 * (spilt := block.is_filled(place)).sum() <= len(block):  # or it is a column with no name
            raise BarbError(
                f"{block.where(int(np.argmax(spilt)))} has more cells than the header. Look for a separator "
                "inside a cell."
            )
    if (status := block.place("status")) is None or block.shape == "matched":
        return block
    # A cancelled order may have filled in part.
    quantity = block.roles["quantity"][0]
    counts_filled = bool(re.search("filled|done|executed|fillqty", known_key(block.names[quantity])))
    has_filled = counts_filled & (np.nan_to_num(block.numbers(quantity, strict=False)) != 0)
    says_filled = ~block.each(status, lambda text: bool(_NOT_FILLED.search(text)), bool)
    if counts_filled:
        says_filled &= block.each(status, lambda text: text.lower() == "filled", bool)
    return block.only(has_filled | says_filled)


def _without_asides(block: Block, side: int | None, notes: NoteList) -> Block:
    """A row that is no fill may be cash, a total or a footer. Any other is kept, to be refused by name."""
    is_fill, is_cash = ~np.isnan(block.each(side, sign_of)), np.zeros(len(block), bool)
    if "status" not in block.roles:  # outside MetaTrader, a buy limit is an order that filled
        is_cash = block.each(side, lambda text: bool(_NO_TRADE.match(text)), bool)
        is_cash &= ~is_fill | ("swap" in block.roles)
    if not is_fill.all():
        time = pc.ascii_ltrim_whitespace(block.cells(block.place(*_TIMES) or 0))
        is_dated = starts_with_a_digit(time) & (pc.binary_length(time).to_numpy() > 4)
        if side is not None:
            price, quantity = (block.is_filled(block.place(*one)) for one in (PRICES, ("quantity",)))
            is_cash |= is_dated & ~is_fill & block.is_filled(side) & ~price & ~quantity
            is_dated &= price & quantity
        is_fill |= is_dated
    kept, left_out = is_fill & ~is_cash, np.flatnonzero(is_cash).tolist()
    last = np.flatnonzero(kept).max(initial=-1)
    core = [p for role in ("symbol", "side", "quantity", *_TIMES) for p in block.roles.get(role, ())[:1]]
    for row in np.flatnonzero(~is_fill & ~is_cash).tolist():
        cells = block.sheet.row(block.rows[row])
        if any(map(_TOTAL.match, cells)) or (
            "swap" in block.roles and not any(map(looks_like_stamp, cells[:2]))
        ):
            continue
        if sum(bool(cells[place]) for place in core) > 2 or (
            row < last and any(cells[p] for p in (0, *core))
        ):
            kept[row] = True
        elif (
            sum(map(bool, cells)) > 1
            or row + 1 < len(block)
            or block.rows[row] + 1 == len(block.sheet.columns[0])
        ):
            left_out.append(row)  # the last may be the next table's title
    if left_out:
        notes.add("not_fills", count=len(left_out), first=block.where(min(left_out)).rpartition(", ")[2])
    return block.only(kept)


class _Reader:
    def __init__(self, block: Block, dayfirst: bool | None) -> None:
        self.block, self.dayfirst = block, dayfirst
        self.zone: Zone | None = None
        self.proved: bool | None = None
        ends = ("buy_time", "sell_time") if "buy_price" in block.roles else ("entry_time", "exit_time")
        self.roles = roles = ends if block.shape == "matched" else ("time",)
        self.places = [block.place(role, role.replace("time", "date")) or 0 for role in roles]
        self._all_stamps = started(self._read_stamps, len(block) > MANY_FILLS)

    def as_written(self, side: int | None) -> Fills:
        block, is_matched = self.block, self.block.shape == "matched"
        frame = self._common()
        frame["sign"] = np.sign(frame["quantity"]) if side is None else self._signs(side)
        if is_matched:
            is_closed = block.is_filled(block.place("exit_time", "exit_date"))
            frame["price"] = block.numbers(block.place("entry_price"), True)
            frame["exit_price"] = block.numbers(block.place("exit_price"), is_closed)
            if (lost := ~is_closed & (np.nan_to_num(frame["exit_price"]) != 0)).any():
                block.refuse(lost, block.place("exit_time", "exit_date") or 0, "a time")
            frame["time"], frame["exit_time"] = self._times(True, is_closed)
            if (early := is_closed & (frame["exit_time"] < frame["time"] - DAY // 24)).any():
                block.refuse(early, block.place("exit_time", "exit_date") or 0, "after the entry")
        else:
            frame["price"] = block.numbers(block.place("price"), True)
            frame["effect"], frame["position"] = self._effects(side, frame["sign"]), self._positions()
            (frame["time"],) = self._times(True)
        if side is None and (frame["sign"] > 0).all():
            raise BarbError(
                f"{block.sheet.name} does not say which rows are buys and which are sales. Export it with "
                "its column of sides, or add one named side."
            )
        if lists_open_trades(block):
            frame |= {"exit_time": np.full(len(block), NO_TIME), "exit_price": np.full(len(block), np.nan)}
        return frame

    def bought_and_sold(self) -> Fills:
        """It is short if it was sold before it was bought. Within one second, the fills' ids tell."""
        block, frame = self.block, self._common()
        paid, got = (block.numbers(block.place(role), True) for role in ("buy_price", "sell_price"))
        bought, sold = self._times(True, True)
        is_short = sold < bought
        if (at_once := sold == bought).any():
            ids = [
                block.only(at_once).numbers(block.place(role), strict=False) for role in ("sell_id", "buy_id")
            ]
            is_short[at_once] = ids[0] < ids[1]
        frame |= {"time": np.minimum(bought, sold), "exit_time": np.maximum(bought, sold)}
        frame |= {"price": np.where(is_short, got, paid), "exit_price": np.where(is_short, paid, got)}
        return frame | {"sign": np.where(is_short, -1.0, 1.0)}

    def two_rows_a_trade(self, side: int) -> tuple[Fills, Block]:
        """TradingView's. The exit of a trade that is still open is a mere valuation, named Open."""
        block, frame = self.block, self._common()
        is_entry, numbers = block.each(side, _effect_of) == OPENS, block.numbers(block.place("trade"), True)
        is_real = is_entry | block.is_filled(block.place("time", "date"))
        for place in (block.place("signal"), block.place("time", "date")):
            if place is not None:
                is_real &= is_entry | pc.not_equal(block.cells(place), "Open").to_numpy(zero_copy_only=False)
        prices, (times,) = block.numbers(block.place("price"), is_real), self._times(is_real)
        order = np.lexsort((~is_entry, numbers))
        entries, exits = order[is_entry[order]], order[~is_entry[order]]
        for own, other in ((entries, exits), (exits, entries)):
            alone = np.diff(numbers[own], prepend=np.nan) == 0
            if not np.array_equal(numbers[own], numbers[other]):
                alone |= ~np.isin(numbers[own], numbers[other])
            if alone.any():
                row = int(own[np.argmax(alone)])
                raise BarbError(
                    f"{block.where(row)}: trade {numbers[row]:g} needs one entry and one exit. Export the "
                    "list again, or delete this row."
                )
        frame |= {"price": prices, "time": times, "sign": self._signs(side)}
        paired = {name: values[exits if name == "profit" else entries] for name, values in frame.items()}
        paired |= {"exit_price": prices[exits], "exit_time": np.where(is_real, times, NO_TIME)[exits]}
        return paired, block.only(entries)

    def _common(self) -> Fills:
        block, place = self.block, self.block.roles["quantity"][0]
        quantity = block.numbers(place, True)
        if (none := (quantity == 0) | (np.abs(quantity) > 1e15)).any():
            block.refuse(none, place, "a quantity")
        charges = self._charges(quantity)
        if "fee_rate" in block.roles and not np.nansum(charges):
            charges.append(block.numbers(block.place("fee_rate")) * np.abs(quantity))
        if "swap" in block.roles:
            charges.append(-block.numbers(block.place("swap")))
        cost = np.full(len(block), np.nan) if np.isnan(charges).all() else np.nansum(charges, axis=0)
        profit = block.numbers(block.place("profit", "net_profit"))
        return {"quantity": quantity, "cost": cost, "profit": profit}

    def _charges(self, quantity: np.ndarray) -> list[np.ndarray]:
        """Some write a charge as a negative number. A rebate then has the other sign."""
        block = self.block
        read = {place: block.numbers(place) for place in block.roles.get("cost", ())}
        charges = {place: -one if np.nansum(one) < 0 else one for place, one in read.items()}
        for place, one in list(charges.items()):
            key = known_key(block.names[place])
            if key == "cost":  # on a coin exchange it is what was paid
                twice = np.abs(quantity * block.numbers(block.place(*PRICES)))
            elif key.startswith("total"):
                twice = np.nansum([*charges.values()], axis=0) - one
            else:
                continue
            if np.isclose(np.abs(one), np.abs(twice), rtol=0.01).mean() > 0.9:
                del charges[place]
        return list(charges.values())

    def _signs(self, side: int) -> np.ndarray:
        signs = self.block.each(side, sign_of)
        if np.isnan(signs).any():
            self.block.refuse(np.isnan(signs), side, "a side, such as buy or sell")
        return signs

    def _effects(self, side: int | None, signs: np.ndarray) -> np.ndarray:
        block = self.block
        effects = block.each(block.place("effect"), _effect_of, np.int8)
        effects = np.where(effects, effects, block.each(side, _effect_of, np.int8))
        is_short = block.each(side, lambda text: "short" in text.lower(), bool)
        if block.keys & _SALES_CLOSE or (is_short.any() and (signs < 0).sum() > is_short.sum()):
            effects[(signs < 0) & ~is_short] = CLOSES
        return effects

    def _positions(self) -> np.ndarray:
        """NinjaTrader's position after the fill: `2 L`, `1 S` or `-`. Elsewhere it is a ticket."""

        def held(text: str) -> float:
            if match := re.fullmatch(r"(\d+(?:[.,]\d{1,2})?) ?([LS])", text):
                return float(match[1].replace(",", ".")) * (-1 if match[2] == "S" else 1)
            return 0.0 if text == "-" else np.nan

        place = self.block.place("position")
        return self.block.each(None if all(map(str.isdecimal, self.block.sample(place))) else place, held)

    def _times(self, *needed: bool | np.ndarray) -> list[np.ndarray]:
        columns = np.split(self._all_stamps(), len(needed))
        for column, place, is_needed in zip(columns, self.places, needed, strict=True):
            if (bad := (column == NO_TIME) & is_needed).any():
                self.block.refuse(bad, place, "a date and time")
        return columns

    def _read_stamps(self) -> np.ndarray:
        """They are read as one column, since any date may prove the order of them all."""
        block, places = self.block, self.places
        pieces = [self._stamps(role, place) for role, place in zip(self.roles, places, strict=True)]
        first = next((text for text in texts_of(pieces[0].slice(0, 20)) if text), "")
        usual = (
            True if re.match(r"\d\d?\.\d\d?\.\d{4}", first) else False if block.keys & _MONTH_FIRST else None
        )
        where = Place(block.sheet.name, block.sheet.unit, block.sheet.first + int(block.rows[0]))
        try:
            stamps = read_stamps(pieces, None, where, self.dayfirst, NoteList())
        except UnsettledOrderError:
            if usual is None:
                raise
            stamps = read_stamps(pieces, None, where, usual, NoteList())
        except BarbError as error:  # a journal skips no row, so that advice goes
            raise BarbError(re.sub(r", or pass dayfirst.*", ".", str(error))) from None
        self.proved = stamps.dayfirst
        times, is_zoned = settled(stamps, block.sheet.name)
        self.zone = find_zone("UTC") if is_zoned else _zone_in(block.names, places[0])
        return times

    def _stamps(self, role: str, place: int) -> pa.Array:
        block, cells = self.block, self.block.cells(place)
        date, sample = block.place(role.replace("time", "date")), block.sample(place, 20)
        if sample and (joint := re.match(r"[\d./-]{6,10}(, ?|;)\d\d?:?\d\d", sample[0])):
            return pc.replace_substring(cells, joint[1], " ", max_replacements=1)
        if date not in (None, place) and not any(looks_like_stamp(one) and len(one) > 6 for one in sample):
            dates = pc.replace_substring_regex(block.cells(date), r"^\s+|[ T]0?0:00(:00)?$", "")
            return pc.binary_join_element_wise(dates, pc.utf8_trim_whitespace(cells), " ")
        if "spread" in block.keys:  # thinkorswim stamps only the first leg
            return pc.fill_null_forward(pc.if_else(pc.equal(cells, ""), None, cells)).fill_null("")
        return cells


def _zone_in(names: list[str], place: int) -> Zone | None:
    """`Update Time (EDT)` is New York's clock, whose half of the year is that of the export."""
    if match := re.search(r"\b([ECMP])[SD]T\b", names[place]):
        return find_zone(_SEASONS[match[1]])
    named = zone_named(names, {"stamp": place})
    return find_zone(named) if named else None
