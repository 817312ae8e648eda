"""When a future's traders move from one contract to the next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from barb_notebook.instruments.catalogue import has_point_value
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.instruments.shipped import shipped_fields, shipped_toml

# The federal funds rate, in percent, where its course turned.
_US_RATES = {
    **{1997: 5.5, 2000.9: 6.5, 2002: 1.75, 2004.4: 1.0, 2006.5: 5.25, 2007.6: 5.25, 2009: 0.15, 2015.9: 0.15},
    **{2019: 2.4, 2019.5: 2.4, 2020.1: 1.6, 2020.3: 0.05, 2022.1: 0.1, 2023: 4.3, 2023.6: 5.33, 2024.7: 5.33},
    **{2025: 4.33, 2025.4: 4.33},
}


@dataclass(frozen=True)
class Cycle:
    """A row of cycles.toml, which explains the fields."""

    day: int | str
    likely: Sequence[int]
    possible: Sequence[int]
    months: Sequence[int] = range(1, 13)
    widest: float = math.inf
    yields: float | None = None

    def usual_spread(self, day: int) -> tuple[float, float] | None:
        """As a share of the price, and the scale of its error. The error grows beyond the known rates."""
        if self.yields is None:
            return None
        year, (years, rates) = 1970 + day / 365.25, zip(*_US_RATES.items(), strict=True)
        unknown = max(years[0] - year, year - years[-1], 0)
        return float(np.interp(year, years, rates) - self.yields) / 400, 0.002 + 0.001 * unknown

    def last_days(self, first_year: int, last_year: int) -> list[int]:
        januaries = np.arange(str(first_year), str(last_year + 1), dtype="datetime64[Y]")
        months = (januaries[:, None] + (np.array(self.months) - 1).astype("timedelta64[M]")).ravel()
        firsts = months.astype("datetime64[D]")
        if isinstance(self.day, int):
            days = firsts + (self.day - 1)
        elif self.day == "last":
            days = (months + 1).astype("datetime64[D]") - 1
        else:
            place, weekday = self.day.split()
            days = np.busday_offset(firsts, int(place) - 1, "forward", weekday)
        return days.astype(np.int64).tolist()


def cycle_of(instrument: Instrument) -> Cycle | None:
    """None where nothing says when it rolls. Of the categories, only the financial ones share a cycle."""
    if instrument.kind != "futures":
        return None
    if shipped := shipped_fields(instrument.rolls_like or instrument.symbol):
        name = shipped.get("cycle")
    else:
        is_financial = instrument.category.lower() in ("index", "currency", "rates")
        name = instrument.category.lower() if is_financial and has_point_value(instrument) else None
    return Cycle(**shipped_toml("cycles.toml")[name]) if name else None
