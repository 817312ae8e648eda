"""Settling a dataset's rolls, splits and dividends: the user's word, then the source's, then the prices'."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.data.dataset import Dataset
from barb_notebook.data.dividends import dividends_in, lowered_until
from barb_notebook.data.events import Dividend, Doubt, Roll, Split, Stated, roll_between
from barb_notebook.data.rolls import suspected_rolls
from barb_notebook.data.splits import is_misplaced, splits_in
from barb_notebook.errors import BarbError
from barb_notebook.instruments.barb_toml import current_barb_toml, errors_in, table_of
from barb_notebook.instruments.clock import date_of, day_of

STATED_KINDS = {"rolls": "futures", "splits": "stocks", "dividends": "stocks"}
DAYS_OF_ONE_ROLL = 12
_EXAMPLES = {
    "rolls": "the spread in points",
    "splits": "the new shares for each old one",
    "dividends": "the amount",
}


def with_events(dataset: Dataset) -> Dataset:
    """Guesses are made afresh, since more bars or a later Barb may judge them better."""
    symbol, settings = dataset.instrument.symbol, current_barb_toml()
    with errors_in(settings.path):
        in_file = [
            one for kind in STATED_KINDS for one in read_stated(kind, getattr(settings, kind).get(symbol))
        ]
    stated = {(kind, day): size for kind, day, size in (*in_file, *dataset.stated)}
    by_kind = {
        kind: {day: size for (own, day), size in stated.items() if own == kind} for kind in STATED_KINDS
    }
    if upcoming := tuple(
        Stated(kind, day, size)
        for (kind, day), size in stated.items()
        if size
        and day > dataset.last_day
        and kind != "dividends"
        and STATED_KINDS[kind] == dataset.instrument.kind
    ):
        dataset = replace(dataset, upcoming=upcoming)
    if dataset.instrument.kind == "futures":
        return _with_rolls(dataset, by_kind["rolls"])
    return (
        _with_splits(dataset, by_kind["splits"], by_kind["dividends"])
        if dataset.instrument.kind == "stocks"
        else dataset
    )


def read_stated(kind: str, table: Any) -> list[Stated]:
    stated = []
    for date, size in table_of({} if table is None else table, kind).items():
        try:
            day, amount = (
                day_of(pd.Timestamp.fromisoformat(str(date)).date()),
                float(0 if size == "False" else size),
            )
        except (ValueError, TypeError):
            amount = np.nan
        if size is True or not np.isfinite(amount) or (amount < 0 and kind != "rolls"):
            raise BarbError(
                f"{kind} takes trading dates such as 2024-03-11, each with {_EXAMPLES[kind]}, or with "
                "false to "
                f"deny it. It cannot take {str(date)[:30]}: {str(size)[:30]}."
            )
        stated.append(Stated(kind, day, amount))
    return stated


def _with_rolls(dataset: Dataset, stated: Mapping[int, float]) -> Dataset:
    rolls = [roll for roll in dataset.rolls if roll.adjusted or not roll.suspected]
    doubts: list[Doubt] = []
    judged: list[tuple[int, int]] = []
    settled = [*(roll.day for roll in rolls), *(day for day, gap in stated.items() if gap)]

    def is_open(day: int) -> bool:
        is_near = any(abs(day - other) <= DAYS_OF_ONE_ROLL for other in settled)
        return not (is_near or day in stated or any(first < day <= last for first, last in judged))

    for bars in () if dataset.simulated or any(roll.adjusted for roll in rolls) else dataset.timeframes:
        has_rolled = any(gap and bars.first_day < day <= bars.last_day for day, gap in stated.items())
        found, unsure = suspected_rolls(bars, dataset.instrument, has_rolled)
        rolls += [roll for roll in found if is_open(roll.day)]
        doubts += [doubt for doubt in unsure if is_open(doubt.day)]
        judged.append((bars.first_day, bars.last_day))
    kept = [roll for roll in rolls if roll.adjusted or roll.day not in stated]
    known = {roll.day: roll for roll in rolls}
    kept += [
        _stated_roll(dataset, day, gap, known.get(day))
        for day, gap in stated.items()
        if gap and dataset.first_day < day <= dataset.last_day and not (day in known and known[day].adjusted)
    ]
    return replace(
        dataset, rolls=tuple(sorted(kept, key=lambda roll: roll.day)), doubts=_unless_left(dataset, doubts)
    )


def _stated_roll(dataset: Dataset, day: int, gap: float, known: Roll | None) -> Roll:
    """It lies at the date's jump that is most like the spread, or at its open if none is."""
    bars = next((bars for bars in dataset.timeframes if day in bars.days.dates), None)
    if bars is None:
        raise BarbError(
            f"A roll is stated for {date_of(day)}, on which there are no bars. Give its trading date."
        )
    rows = np.arange(*bars.days.starts[np.searchsorted(bars.days.dates, [day, day + 1])])
    misses = np.abs(bars.columns["open"][rows] - bars.columns["close"][rows - 1] - gap)
    row = rows[misses.argmin() if misses.min() < min(abs(gap), misses[0]) / 4 else 0]
    old = bars.columns["close"][row - 1]
    return roll_between(old, old + gap, known.utc if known else int(bars.utc[row]), day)


def _with_splits(dataset: Dataset, stated: Mapping[int, float], paid: Mapping[int, float]) -> Dataset:
    splits = {split.day: split for split in dataset.splits if split.adjusted or not split.suspected}
    doubts: list[Doubt] = []
    # Daily bars come first, as they are the ones with columns of splits and dividends.
    for bars in () if dataset.simulated else dataset.timeframes[::-1]:
        found, unsure = splits_in(bars, dataset.instrument)
        splits = {day: own for day, own in splits.items() if not any(is_misplaced(own, one) for one in found)}
        splits = {split.day: split for split in found} | splits
        doubts += unsure
    splits |= {day: Split(day, ratio or 1.0) for day, ratio in stated.items()}
    ordered = tuple(splits[day] for day in sorted(splits) if splits[day].ratio != 1)
    amounts: dict[int, float] = {}
    if dataset.adjustment != "total":
        for bars in dataset.timeframes:
            amounts |= dict(dividends_in(bars, ordered))
        amounts |= {
            day: amount / np.prod([s.ratio for s in ordered if s.day > day]) for day, amount in paid.items()
        }
    dividends = tuple(Dividend(day, amounts[day]) for day in sorted(amounts) if amounts[day])
    return replace(
        dataset,
        splits=ordered,
        has_stated_dividends=bool(paid) and dataset.adjustment != "total",
        dividends=dividends,
        lowered_until=lowered_until(dataset.timeframes[-1], dividends, ordered),
        doubts=_unless_left(dataset, (doubt for doubt in doubts if doubt.day not in splits)),
    )


def _unless_left(dataset: Dataset, doubts: Iterable[Doubt]) -> tuple[Doubt, ...]:
    return () if dataset.adjustment == "none" else tuple({doubt.day: doubt for doubt in doubts}.values())
