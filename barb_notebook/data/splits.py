"""A stock's splits: those that its source names, and those that its prices suggest."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from barb_notebook.data.bad_prices import bad_prices
from barb_notebook.data.bars import Bars
from barb_notebook.instruments.clock import date_of
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.runtime.memo import kept_with
from barb_notebook.wording import listed

SPLIT, DIVIDEND, ADJUSTED_CLOSE = "split", "dividend", "adj_close"  # the extra columns that tell of them
_USUAL_RATIOS = np.array([1.5, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100])
_INDEXES = ("VIX", "VVIX", "VXN", "VIX9D", "VIX1D", "SPX", "NDX", "RUT")
_PLAIN = np.log(1.25)  # a smaller split hides among ordinary gaps
_ORDINARY_GAP = 0.19  # as a share of the price before, which is under that either way


@dataclass(frozen=True)
class Split:
    day: int  # the first trading date at the new price
    ratio: float  # new shares for each old one: 4 for a 4-for-1, 0.1 for a 1-for-10
    suspected: bool = False  # inferred from the prices, because the source named no splits
    adjusted: bool = False  # the prices show no jump for it

    @property
    def terms(self) -> str:
        shares = Fraction(max(self.ratio, 1 / self.ratio)).limit_denominator(100).as_integer_ratio()
        return "-for-".join(map(str, shares if self.ratio > 1 else shares[::-1]))


def named_splits(splits: list[Split], most: int = 5) -> str:
    return listed([f"{date_of(split.day)} ({split.terms})" for split in splits], most)


def unadjusted_splits(bars: Bars, instrument: Instrument) -> list[Split]:
    """The splits whose jumps are in these prices, named by the source or suspected."""
    splits = kept_with(bars, ("splits", instrument), lambda: splits_in(bars, instrument))
    return [split for split in splits if not split.adjusted]


def splits_in(bars: Bars, instrument: Instrument) -> list[Split]:
    """A column of splits is believed wherever it has values. Elsewhere the prices are read."""
    is_index = instrument.symbol.startswith("^") or instrument.symbol in _INDEXES
    if instrument.kind != "stocks" or is_index or len(bars.days.dates) < 2:
        return []
    firsts = bars.days.starts[1:-1]
    closes, opens = bars.columns["close"], bars.columns["open"]
    before, after = (
        (closes[:-1], opens[1:]) if len(firsts) == len(bars) - 1 else (closes[firsts - 1], opens[firsts])
    )
    if SPLIT not in bars.extras and (np.abs(before - after) < _ORDINARY_GAP * before).all():
        return []
    with np.errstate(all="ignore"):
        jumps = np.where((before > 0) & (after > 0), np.log(before / after), 0)
    named, is_covered = _named(bars, jumps)
    if bars.one_value:
        return named
    suspected = _suspected(bars, np.where(is_covered, 0, jumps), instrument)
    return sorted([*named, *suspected], key=lambda split: split.day)


def _named(bars: Bars, jumps: np.ndarray) -> tuple[list[Split], np.ndarray]:
    if SPLIT not in bars.extras:
        return [], np.zeros(len(jumps), bool)
    column = bars.columns[SPLIT]
    # Vendors write 0, 1 or nothing on the other days.
    rows = np.flatnonzero((column > 0) & (column != 1))
    runs, first = np.unique(np.searchsorted(bars.days.starts, rows, side="right") - 1, return_index=True)
    ratios, runs = column[rows[first]][runs > 0], runs[runs > 0]
    sizes, seen = np.log(ratios), jumps[runs - 1]
    are_out, are_plain = np.abs(seen) < np.abs(sizes) / 2, np.abs(sizes) >= _PLAIN
    if are_plain.any():
        are_out[~are_plain] = are_out[are_plain].all()
    # Some write a 4-for-1 as 0.25.
    ratios = np.where(are_plain & ~are_out & (seen * sizes < 0), 1 / ratios, ratios)
    splits = [
        Split(int(day), float(ratio), adjusted=bool(is_out))
        for day, ratio, is_out in zip(bars.days.dates[runs], ratios, are_out, strict=True)
    ]
    is_covered = ~np.isnan(column[bars.days.starts[1:-1]])
    is_covered[runs - 1] = True
    return splits, is_covered


def _suspected(bars: Bars, jumps: np.ndarray, instrument: Instrument) -> list[Split]:
    runs = np.flatnonzero(np.abs(jumps) > _PLAIN) + 1
    if not len(runs):
        return []
    firsts, jumps = bars.days.starts[runs], jumps[runs - 1]
    closes, spikes = bars.columns["close"], bad_prices(bars, instrument).spikes
    is_lasting = ~(np.isin(firsts, spikes) | np.isin(firsts - 1, spikes))
    is_confirmed = np.zeros(len(runs), bool)
    if ADJUSTED_CLOSE in bars.extras:
        with np.errstate(all="ignore"):
            shares = bars.columns[ADJUSTED_CLOSE] / closes
            steps = np.log(shares[firsts] / shares[firsts - 1])
        # The adjusted close has the splits taken out, so a jump that it shares is a real move.
        is_confirmed = np.abs(steps) > _PLAIN
        is_lasting &= is_confirmed | np.isnan(steps) | (shares[firsts - 1] == 1)
        jumps = np.where(is_confirmed, steps, jumps)
    sizes = np.exp(np.abs(jumps))
    nearest = _USUAL_RATIOS[np.abs(np.log(sizes[:, None] / _USUAL_RATIOS)).argmin(axis=1)]
    # Bad news can take a third off a price, so small ratios must fit more closely than large ones.
    fits = np.abs(sizes / nearest - 1) < np.where(nearest < 2, 0.03, np.where(nearest < 3, 0.08, 0.15))
    ratios = np.where(jumps > 0, nearest, 1 / nearest)
    return [
        Split(int(bars.days.dates[runs[at]]), float(ratios[at]), suspected=not is_confirmed[at])
        for at in np.flatnonzero(fits & is_lasting)
    ]
