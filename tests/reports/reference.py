"""Real NQ's regular hours, read with pandas alone."""

from functools import cache

import pandas as pd
import pandas_market_calendars

# The first regular session on each new contract.
ROLL_DAYS = pd.to_datetime(
    [
        *("2023-03-13", "2023-06-12", "2023-09-11", "2023-12-11", "2024-03-11"),
        *("2024-06-17", "2024-09-16", "2024-12-17", "2025-03-18"),
    ]
)


@cache
def nq_minutes(shared):
    minutes = pd.read_parquet(shared / "data/store/1m/futures/NQ.parquet").set_index("timestamp")
    minutes = minutes.between_time("09:30", "16:14")
    open_days = pandas_market_calendars.get_calendar("NYSE").valid_days("2023-01-01", "2025-12-31", tz=None)
    return minutes[minutes.index.normalize().isin(open_days)]


def rth_days(minutes):
    how = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}
    return minutes.groupby(minutes.index.normalize()).agg(how)
