"""Everything held for one symbol."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

from barb_notebook.data.bars import OHLCV, Bars
from barb_notebook.data.origin import Origin
from barb_notebook.data.report import LoadReport
from barb_notebook.data.splits import Split
from barb_notebook.errors import BarbError
from barb_notebook.instruments.clock import date_of
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.runtime.memo import once


@dataclass(frozen=True)
class Roll:
    """A change of futures contract between two bars."""

    utc: int  # the open of the new contract's first bar, in minutes since 1970
    day: int  # that bar's trading date
    gap: float  # the points that the change put between the two bars
    suspected: bool = False  # inferred from the prices, because the file named no contracts
    adjusted: bool = False  # the gap has been taken out of the prices
    ratio: float = 1.0  # the new contract's price over the old one's


@dataclass(frozen=True, eq=False)
class Dataset:
    """Intraday bars, daily settlement bars, or both."""

    instrument: Instrument
    intraday: Bars | None = None
    daily: Bars | None = None
    rolls: tuple[Roll, ...] = ()
    simulated: bool = False
    report: LoadReport | None = None
    splits: tuple[Split, ...] = ()
    adjustment: str | None = None  # what the prices have had taken out: splits, total, difference or ratio
    origin: Origin | None = None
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

    @once
    def has_jumps(self) -> bool:
        """Whether any contract roll's gap is still in the prices."""
        return not all(roll.adjusted for roll in self.rolls)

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

    @property
    def _within_reach(self) -> list[Bars]:
        return self.timeframes if self.passed_over is None else self.held

    def _led_by(self, own: "Dataset") -> "Dataset":
        return replace(
            self, intraday=own.intraday, rolls=own.rolls, splits=own.splits, adjustment=own.adjustment
        )

    def _cut(self, first_day: int, last_day: int) -> "Dataset | None":
        intraday, daily = (bars and bars.between(first_day, last_day) for bars in (self.intraday, self.daily))
        reserves = tuple(filter(None, (reserve._cut(first_day, last_day) for reserve in self.reserves)))
        if intraday is None and daily is None and not reserves:
            return None
        cut = replace(
            self,
            intraday=intraday,
            daily=daily,
            rolls=tuple(roll for roll in self.rolls if first_day <= roll.day <= last_day),
            splits=tuple(split for split in self.splits if first_day <= split.day <= last_day),
            reserves=reserves,
            passed_over=self.passed_over
            and tuple(filter(None, (bars.between(first_day, last_day) for bars in self.passed_over))),
        )
        if intraday is None and reserves:
            return replace(cut._led_by(reserves[0]), reserves=reserves[1:])
        return cut
