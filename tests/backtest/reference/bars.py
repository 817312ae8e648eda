"""The instrument, and its minutes gathered into bars."""

from dataclasses import dataclass
from itertools import groupby

POINT_VALUE, TICK, EPSILON = 20, 0.25, 1e-9


@dataclass
class Bar:
    minutes: list
    before: "Bar | None" = None

    def __post_init__(self):
        self.date, self.open = self.minutes[0].Index.date(), self.minutes[0].open
        self.high, self.low = max(m.high for m in self.minutes), min(m.low for m in self.minutes)
        self.close, self.volume = self.minutes[-1].close, sum(m.volume for m in self.minutes)


def bars_of(frame, timeframe):
    length = 1440 if timeframe == "daily" else int(timeframe.removesuffix("m"))

    def bucket(minute):
        return minute.Index.date(), (minute.Index.hour * 60 + minute.Index.minute - 570) // length

    session = frame.between_time("09:30", "10:09")
    bars = [None]
    for _, minutes in groupby(session.itertuples(), bucket):
        bars.append(Bar(list(minutes), bars[-1]))
    return bars[1:]
