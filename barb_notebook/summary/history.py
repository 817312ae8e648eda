"""The bars that a summary may read."""

import datetime
import math
from typing import Any

from barb_notebook.data.dataset import Dataset
from barb_notebook.errors import BarbError
from barb_notebook.frames.coverage import Demand, covering
from barb_notebook.frames.frame import build_frame
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.clock import MINUTES_PER_DAY, date_of, day_of, read_moment
from barb_notebook.notes import Note, note
from barb_notebook.script import plan_query
from barb_notebook.wording import counted, shortened

FEWEST_BARS = 15  # RSI 14 needs as many
_BARS_WANTED = 250  # enough for the longest average
# Years of minutes times a hundred formulas would take gigabytes, and change no reading.
MOST_BARS = 50_000


def history_for(dataset: Dataset, as_of: Any, choice: dict[str, Any]) -> tuple[Dataset, list[Note]]:
    """The dataset cut to what the summary reads, and notes on the cut. `choice` is session and from."""
    symbol = dataset.instrument.symbol
    notes: list[Note] = []
    if as_of is not None:
        day = day_of(_read_date(as_of))
        if day < dataset.first_day:
            raise BarbError(
                f"as_of is {date_of(day)}, and {symbol} begins on {date_of(dataset.first_day)}. "
                "Choose a later date."
            )
        following = min(day, dataset.last_day + 31)
        if len(calendar_of(dataset.instrument).business_days(dataset.last_day + 1, following)):
            notes.append(note("as_of_past_data", date=date_of(day), last_day=date_of(dataset.last_day)))
        if day < dataset.last_day:
            dataset = dataset.between(dataset.first_day, day)
    dataset = _with_recent_history(dataset, choice)
    frame = build_frame(plan_query(dataset, choice).setting)
    if len(frame) < FEWEST_BARS:
        held = counted(len(frame), f"{frame.setting.timeframe.name} bar")
        raise BarbError(
            f"A summary needs at least {FEWEST_BARS} bars, and {symbol} has {held} up to "
            f"{date_of(dataset.last_day)}. Load more history, or choose a shorter timeframe or a later as_of."
        )
    days = frame.dates_of(slice(max(len(frame) - MOST_BARS, 0), len(frame)))
    if len(frame) > MOST_BARS and days:
        dataset = dataset.between(days[0], dataset.last_day)
        notes.append(note("history_cut", most=MOST_BARS, first=date_of(days[0])))
    return dataset, notes


def _with_recent_history(dataset: Dataset, choice: dict[str, Any]) -> Dataset:
    setting = plan_query(dataset, choice).setting
    timeframe, session = setting.timeframe, setting.session
    minutes_a_date = setting.hours.minutes if timeframe.is_intraday else MINUTES_PER_DAY
    dates = math.ceil(_BARS_WANTED * timeframe.minutes / minutes_a_date)
    name = None if session is None else session.name
    return covering(dataset, Demand(name, timeframe, f"last_{dates}", latest=True))


def _read_date(as_of: Any) -> datetime.date:
    if (moment := read_moment(as_of)) is None:
        raise BarbError(f"as_of is a date such as '2024-03-15', not '{shortened(str(as_of))}'.")
    if moment.time() != datetime.time():
        raise BarbError(
            f"as_of is a whole trading date, so it cannot stop at {moment:%H:%M}. Give '{moment:%Y-%m-%d}', "
            "and to leave out the rest of the day, a session that ends then."
        )
    return moment.date()
