"""Everything held for one symbol."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from barb_notebook.data.bars import OHLCV, Bars
from barb_notebook.data.events import Dividend, Doubt, Roll, Split, Stated
from barb_notebook.data.jumps import NO_JUMPS, Jumps, rows_from
from barb_notebook.data.origin import Origin
from barb_notebook.data.report import LoadRecord
from barb_notebook.errors import BarbError
from barb_notebook.instruments.clock import date_of
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.runtime.memo import once


@dataclass(frozen=True, eq=False)
class Dataset:
    """Intraday bars, daily settlement bars, or both."""

    instrument: Instrument
    intraday: Bars | None = None
    daily: Bars | None = None
    rolls: tuple[Roll, ...] = ()
    simulated: bool = False
    report: LoadRecord | None = None
    splits: tuple[Split, ...] = ()
    dividends: tuple[Dividend, ...] = ()  # those that are still to be paid, and not in the prices
    lowered_until: int = 0  # but the source has taken those up to this date out of its daily bars
    has_stated_dividends: bool = False  # so the source's own column of them is out of date
    doubts: tuple[Doubt, ...] = ()
    stated: tuple[Stated, ...] = ()  # at the load
    upcoming: tuple[Stated, ...] = ()  # the rolls and splits that the user has stated for after the last bar
    # What the prices have had taken out: splits, total, difference or ratio. With none they are left alone.
    adjustment: str | None = None
    origin: Origin | None = None
    lender: str | None = None  # the symbol whose bars these are, if they are borrowed
    # Stored timeframes that stand by, each with its own rolls, for dates that `intraday` does not cover.
    reserves: tuple["Dataset", ...] = ()
    # Set once the bars have been chosen for one question: those that it does not read.
    passed_over: tuple[Bars, ...] | None = None

    @property
    def held(self) -> list[Bars]:
        return [bars for bars in (self.intraday, self.daily) if bars is not None]

    @once
    def finest(self) -> Bars:
        return self.held[0]

    @once
    def timeframes(self) -> list[Bars]:
        """Every set of bars, in use or not, finest first."""
        others = [*(reserve.finest for reserve in self.reserves), *(self.passed_over or ())]
        by_length = {bars.minutes: bars for bars in (*others, *self.held)}
        return [by_length[minutes] for minutes in sorted(by_length)]

    def jumps_in(self, bars: Bars) -> Jumps:
        """`bars` are some of this dataset's."""
        if bars not in self._jumps:
            rolls = [roll for roll in self.rolls if roll.gap and not roll.adjusted]
            if self.adjustment == "none" or not (rolls or self.splits):
                return NO_JUMPS
            self._jumps[bars] = (
                Jumps.of_rolls(bars, rolls) if rolls else Jumps.of_splits(bars, self._splits_for(bars))
            ).with_own_prices(bars)
        return self._jumps[bars]

    def dividends_on(self, bars: Bars) -> tuple[Dividend, ...]:
        """Those that a position on these bars receives."""
        if not (self.lowered_until and bars.is_daily):
            return self.dividends
        return tuple(one for one in self.dividends if one.day > self.lowered_until)

    @property
    def events_ahead(self) -> tuple[Stated, ...]:
        """The `upcoming` ones that orders allow for."""
        return () if self.adjustment == "none" else self.upcoming

    @once
    def has_jumps(self) -> bool:
        return any(self.jumps_in(bars).move_anything for bars in self.held)

    @once
    def continuous(self) -> "Dataset":
        """With every bar in the latest contract or shares."""
        if not self.has_jumps:
            return self
        intraday, daily = (
            bars and self.jumps_in(bars).restated(bars) for bars in (self.intraday, self.daily)
        )
        reserves = tuple(reserve.continuous for reserve in self.reserves)
        return replace(self, intraday=intraday, daily=daily, reserves=reserves, adjustment="none")

    def between_as_of(self, first_day: int, last_day: int, moment: int) -> "Dataset":
        """These trading dates, with every bar in the terms of that moment."""
        cut = self.between(first_day, last_day)

        def restated(whole: Bars | None, part: Bars | None) -> Bars | None:
            if whole is None or part is None:
                return None
            jumps = self.jumps_in(whole)
            on_part = replace(jumps, rows=rows_from(part, jumps.moments))
            return on_part.restated(part, int(jumps.eras_at(np.array(moment))))

        intraday, daily = restated(self.intraday, cut.intraday), restated(self.daily, cut.daily)
        return replace(cut, intraday=intraday, daily=daily, reserves=(), adjustment="none")

    @once
    def keeping_rolls(self) -> "Dataset":
        """With the jumps of its rolls taken for moves of the market."""
        if not self.rolls:
            return self
        reserves = tuple(reserve.keeping_rolls for reserve in self.reserves)
        return replace(self, adjustment=self.adjustment or "none", doubts=(), reserves=reserves)

    @property
    def first_day(self) -> int:
        return min(bars.first_day for bars in self._within_reach)

    @property
    def last_day(self) -> int:
        return max(bars.last_day for bars in self._within_reach)

    def between(self, first_day: int, last_day: int) -> "Dataset":
        """Only these trading dates, as if no others had been loaded."""
        cut = self._cut(first_day, last_day)
        if cut is None:
            dates = f"{date_of(first_day)} to {date_of(last_day)}"
            raise BarbError(f"{self.instrument.symbol} has no bars from {dates}. Choose other dates.")
        return cut

    def reading(self, finest: Bars, with_daily: bool) -> "Dataset":
        """The dataset as one question sees it. It is the same object each time, so caches hold for it."""
        if (key := (finest.minutes, with_daily)) not in self._chosen:
            own = next((reserve for reserve in self.reserves if reserve.finest.minutes == key[0]), self)
            intraday = None if finest.is_daily else finest
            daily = self.daily if with_daily or finest.is_daily else None
            self._chosen[key] = replace(
                self._led_by(own),
                intraday=intraday,
                daily=daily,
                reserves=(),
                passed_over=tuple(bars for bars in self.timeframes if bars not in (intraday, daily)),
            )
        return self._chosen[key]

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the symbol or any bar does."""
        digest = hashlib.sha256(f"{self.instrument.symbol} {self.instrument.zone}".encode())
        for bars in self.timeframes:
            for values in (bars.utc, *(bars.columns[name] for name in OHLCV)):
                digest.update(values.data)
        return digest.hexdigest()

    @cached_property
    def _chosen(self) -> dict[tuple[int, bool], "Dataset"]:
        return {}

    @cached_property
    def _jumps(self) -> dict[Bars, Jumps]:
        return {}

    def _splits_for(self, bars: Bars) -> tuple[Split, ...]:
        """Bars that end before a split cannot show it. Their last close beside the daily one tells."""
        daily, later = self.timeframes[-1], [split for split in self.splits if split.day > bars.last_day]
        row = int(np.searchsorted(daily.days.dates, bars.last_day))
        if daily is bars or not (later and daily.is_daily and row < len(daily)):
            return self.splits
        jumps = self.jumps_in(daily)
        times = (
            bars.columns["close"][-1]
            * jumps.scales[jumps.eras_of(np.array(row))]
            / daily.columns["close"][row]
        )
        is_adjusted = abs(np.log(times)) < abs(np.log(times / math.prod(split.ratio for split in later)))
        return tuple(
            replace(split, adjusted=is_adjusted) if split in later else split for split in self.splits
        )

    @property
    def _within_reach(self) -> list[Bars]:
        return self.timeframes if self.passed_over is None else self.held

    def _led_by(self, own: "Dataset") -> "Dataset":
        return replace(self, intraday=own.intraday, rolls=own.rolls, adjustment=own.adjustment)

    def _cut(self, first_day: int, last_day: int) -> "Dataset | None":
        intraday, daily = (bars and bars.between(first_day, last_day) for bars in (self.intraday, self.daily))
        reserves = tuple(filter(None, (reserve._cut(first_day, last_day) for reserve in self.reserves)))
        if intraday is None and daily is None and not reserves:
            return None
        later = math.prod(split.ratio for split in self.splits if split.day > last_day)
        cut = replace(
            self,
            intraday=intraday,
            daily=daily,
            rolls=tuple(roll for roll in self.rolls if first_day <= roll.day <= last_day),
            splits=tuple(split for split in self.splits if first_day <= split.day <= last_day),
            dividends=tuple(
                Dividend(day, amount * later)
                for day, amount in self.dividends
                if first_day <= day <= last_day
            ),
            reserves=reserves,
            passed_over=self.passed_over
            and tuple(filter(None, (bars.between(first_day, last_day) for bars in self.passed_over))),
        )
        if intraday is None and reserves:
            return replace(cut._led_by(reserves[0]), reserves=reserves[1:])
        return cut


@dataclass(frozen=True, eq=False)
class WithJumps(Dataset):
    """It stands for many symbols, whose jumps are given."""

    jumps: Jumps = NO_JUMPS

    def jumps_in(self, bars: Bars) -> Jumps:
        return self.jumps
