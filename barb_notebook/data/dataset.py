"""Everything held for one symbol."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from barb_notebook.data.bars import OHLCV, Bars
from barb_notebook.data.report import LoadReport
from barb_notebook.markets.instrument import Instrument


@dataclass(frozen=True)
class Roll:
    """A change of futures contract between two bars."""

    utc: int  # the open of the new contract's first bar, in minutes since 1970
    day: int  # that bar's trading date
    gap: float  # the points that the change put between the two bars
    suspected: bool = False  # inferred from the prices, because the file named no contracts
    adjusted: bool = False  # the gap has been taken out of the prices


@dataclass(frozen=True, eq=False)
class Dataset:
    """Intraday bars, daily settlement bars, or both."""

    instrument: Instrument
    intraday: Bars | None = None
    daily: Bars | None = None
    rolls: tuple[Roll, ...] = ()
    simulated: bool = False
    report: LoadReport | None = None

    @property
    def held(self) -> list[Bars]:
        return [bars for bars in (self.intraday, self.daily) if bars is not None]

    @property
    def finest(self) -> Bars:
        return self.held[0]

    @property
    def first_day(self) -> int:
        return min(bars.first_day for bars in self.held)

    @property
    def last_day(self) -> int:
        return max(bars.last_day for bars in self.held)

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the symbol or any bar does."""
        digest = hashlib.sha256(f"{self.instrument.symbol} {self.instrument.zone}".encode())
        for bars in self.held:
            for values in (bars.utc, *(bars.columns[name] for name in OHLCV)):
                digest.update(values.data)
        return digest.hexdigest()
