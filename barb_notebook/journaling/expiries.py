"""Many exports have no row for an option that was left to expire. Leaving it open would hide its loss."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple

import numpy as np

from barb_notebook.frames.local_time import in_utc
from barb_notebook.ingest.zones import MINUTE
from barb_notebook.instruments.clock import MINUTES_PER_DAY, day_of
from barb_notebook.journaling.contracts import Contract
from barb_notebook.journaling.fills import DECIMALS, Fills, groups, taken
from barb_notebook.journaling.markets import Markets
from barb_notebook.notes import NoteList

_IN_ONE_WORD = re.compile(r"(?P<root>[A-Z.]+) ?(?P<day>\d{6})(?P<right>[CP])(?P<strike>\d+\.?\d*)")
_IN_WORDS = re.compile(r"(?P<root>\S+) (?P<day>[^(]+)(\(.*\))? (?P<strike>\d+\.?\d*) (?P<right>[CP])[A-Z]*")
_CLOSE = 16 * 60
_FURTHEST = 1.4  # times the strike: beyond it, bars that name no splits may be adjusted for one


class _Terms(NamedTuple):
    root: str
    day: int
    sign: int  # of a call
    strike: float


def with_expiries(fills: Fills, contracts: Sequence[Contract], markets: Markets, notes: NoteList) -> Fills:
    """A closing fill for each stock option that is held past its last day, if the files reach that day."""
    if not any(one.is_option for one in contracts):
        return fills
    ends, unvalued = list[tuple[int, int, float, float]](), list[str]()
    yesterday = day_of(date.today()) - 1
    latest = [min(fills["date"][own].max(initial=0), yesterday) for own in groups(fills["account"])]
    for own in filter(len, groups(fills["owner"])):
        contract, held = contracts[fills["contract"][own[0]]], fills["quantity"][own].sum().round(DECIMALS)
        if not (held and contract.is_option and contract.instrument.kind == "stocks"):
            continue
        if (terms := _terms(contract.name)) and terms.day <= latest[fills["account"][own[0]]]:
            worth = _worth(terms, markets)
            ends.append((own[-1], terms.day, -held, worth or 0.0))
            unvalued += [contract.name] * (worth is None)
    if not ends:
        return fills
    places, days, quantities, prices = map(np.array, zip(*ends, strict=True))
    times = in_utc(days * MINUTES_PER_DAY + _CLOSE, "America/New_York") * MINUTE
    added = taken(fills, places) | {"date": days, "quantity": quantities, "price": prices}
    added |= {"time": np.maximum(times, added["time"]), "cost": 0 * prices, "profit": np.nan * prices}
    notes.add("expired", count=len(ends))
    if unvalued:
        notes.add("expired_worthless", contracts=unvalued)
    fills = {name: np.append(values, added[name]) for name, values in fills.items()}
    return taken(fills, np.argsort(fills["time"], kind="stable"))


def _terms(name: str) -> _Terms | None:
    """`AAA 250620C00032500`, `AAA250620C32.5`, `AAA 20 JUN 25 32.5 CALL` or `AAA 06/20/2025 32.50 C`."""
    match = _IN_ONE_WORD.fullmatch(name) or _IN_WORDS.fullmatch(name)
    if not (match and float(match["strike"])):
        return None
    strike = float(match["strike"]) / (1000 if re.fullmatch(r"\d{8}", match["strike"]) else 1)
    for form in ("%y%m%d", "%Y%m%d", "%d%b%y", "%m/%d/%Y"):
        with suppress(ValueError):
            day = day_of(datetime.strptime(match["day"].replace(" ", ""), form).date())
            return _Terms(match["root"], day, 1 if match["right"] == "C" else -1, strike)
    return None


def _worth(terms: _Terms, markets: Markets) -> float | None:
    """By the stock's close on that day, if Barb has it."""
    dataset = markets.dataset(terms.root)
    if dataset is None or dataset.instrument.kind != "stocks" or dataset.adjustment not in (None, "none"):
        return None
    if (bars := dataset.finest.between(terms.day, terms.day)) is None:
        return None
    closes = bars.columns["close"] if bars.is_daily else bars.columns["close"][bars.clock < _CLOSE]
    close = closes[-1] if len(closes) else np.nan
    close *= math.prod(one.ratio for one in dataset.splits if one.adjusted and one.day > terms.day)
    is_as_traded = close > 0 if dataset.splits else 1 / _FURTHEST < close / terms.strike < _FURTHEST
    return max(terms.sign * (close - terms.strike), 0.0) if is_as_traded else None
