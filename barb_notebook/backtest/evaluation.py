"""Funded-account trials: one begins on every trading date, and meets the account's results from there."""

from collections.abc import Iterable
from dataclasses import asdict

import numpy as np
import pandas as pd

from barb_notebook.backtest import account
from barb_notebook.backtest.daily import Daily, Minutes, lowest_of_each
from barb_notebook.backtest.strategy.risk import TRAILING, Trial
from barb_notebook.notes import Note
from barb_notebook.results import Context, Format, Result, Sheet, Unit, parts
from barb_notebook.results.table import FrameTable
from barb_notebook.runtime.compiled import borrowing_kernel
from barb_notebook.wording import counted

OUTCOMES = ("open", "passed", "failed: max_drawdown", "failed: daily_loss")
_OPEN, _PASSED, _DRAWN_DOWN, _LOST_THE_DAY = range(4)
_BY_CLOSE, _BY_MINUTE = 1, 2
_CENT_SLACK = 1e-6
TRIAL_UNITS = {"passed": Unit.SHARE, "failed": Unit.SHARE, "open": Unit.SHARE, "median_days": Unit.RATIO}

_share = Format(Unit.SHARE, 1)
Ended = tuple[np.ndarray, np.ndarray]  # each trial's outcome and its days


class Trials(Result):
    """`df` has each trial's `start`, `outcome` and `days`. `passed`, `failed` and `open` are shares."""

    def __init__(
        self, daily: Daily, ended: Ended, terms: Trial, context: Context, notes: Iterable[Note] = ()
    ) -> None:
        self.terms, self._years = terms, account.years_of(daily.dates)
        self._outcomes, self._days = ended
        self.figures = figures_of(self._outcomes, self._days)
        self.passed, self.failed, self.open, self.median_days = self.figures.values()
        columns = {
            "start": daily.dates.astype("datetime64[D]").astype("datetime64[ns]"),
            "outcome": pd.Series(np.array(OUTCOMES)[self._outcomes], dtype="str"),
            "days": self._days,
        }
        super().__init__(FrameTable(pd.DataFrame(columns)), "rows", context, notes)

    @property
    def by_year(self) -> pd.DataFrame:
        """By the year in which they began."""
        years = {year: self._years == year for year in np.unique(self._years).tolist()}
        rows = [
            {"year": year, **figures_of(self._outcomes[own], self._days[own]), "trials": int(own.sum())}
            for year, own in years.items()
        ]
        return pd.DataFrame(rows).astype({"median_days": float})

    def lead(self) -> list[parts.Part]:
        """What stands at the top of its own card, and of the card of the run that it judges."""
        count, shares = len(self._days), np.bincount(self._outcomes, minlength=4) / len(self._days)
        days = "" if self.median_days is None else f"median {self.median_days:g} days to pass"
        limits = {_DRAWN_DOWN: "max_drawdown", _LOST_THE_DAY: "daily_loss"}
        why = [f"{_share(shares[code])} on {name}" for code, name in limits.items() if shares[code]]
        late = np.mean((self._outcomes == _OPEN) & (self._days == self.terms.days))
        unfinished = {"ran out of days": late, "met the data's end": shares[_OPEN] - late}
        tiles = [
            parts.Figure("Trials passed", _share(self.passed), [f"of {counted(count, 'trial')}", days]),
            parts.Figure("Failed", _share(self.failed), why),
            parts.Figure(
                "Undecided",
                _share(self.open),
                [f"{_share(share)} {how}" for how, share in unfinished.items() if share > 1e-9],
            ),
        ]
        apart = max(round(count / self._days.mean()), 1)
        said = [
            f"A trial began on every trading date, so they overlap: about {apart:,} would fit end to end."
        ]
        years = Sheet.of(self.by_year, TRIAL_UNITS, noun="year")
        by_year = [parts.Section("Trials by the year of their start", [parts.Table(years, "whole")])]
        return [parts.Figures(tiles), parts.Finding(said, "caption"), *by_year * (len(years) > 1)]

    def _describe(self) -> Iterable[parts.Part]:
        given = {
            name: value for name, value in asdict(self.terms).items() if value not in (None, False, "none")
        }
        choices = [f"{name}: {value}".lower().removesuffix(".0") for name, value in given.items()]
        return [parts.Heading("Trials", self.context, choices), *self.lead(), parts.Notes(self.notes)]


def run_trials(daily: Daily, minutes: Minutes, trial: Trial) -> Ended:
    """Limits are judged on the minutes, and the target at each close."""
    count, starts = len(daily.dates), minutes.starts_of(daily.dates)
    low = np.minimum(lowest_of_each(minutes.low, starts[1:]), daily.money)
    high = np.maximum(-lowest_of_each(-minutes.high, starts[1:]), daily.money)
    # Where sizes follow the account, every trial trades as the first one did.
    scales = np.ones(count)
    if daily.compounds and daily.capital:
        scales[1:] = np.maximum(1 + daily.money[:-1] / daily.capital, 1e-3)
    amounts = (trial.target, trial.max_drawdown, trial.daily_loss or np.inf, trial.best_day_share)
    counts = (TRAILING.index(trial.trailing), trial.lock, trial.min_days or 0, trial.days or count)
    outcomes, lasted = np.zeros(count, np.int64), np.zeros(count, np.int64)
    days, within = (np.append(0.0, daily.money), low, high), (starts, minutes.low, minutes.high)
    _follow(days, within, scales, tuple(map(float, amounts)), tuple(map(int, counts)), outcomes, lasted)
    return outcomes, lasted


def figures_of(outcomes: np.ndarray, days: np.ndarray) -> dict[str, float | None]:
    passed = outcomes == _PASSED
    shares = (float(chosen.mean()) for chosen in (passed, outcomes > _PASSED, outcomes == _OPEN))
    return dict(
        zip(TRIAL_UNITS, (*shares, float(np.median(days[passed])) if passed.any() else None), strict=True)
    )


@borrowing_kernel
def _follow(
    days: tuple[np.ndarray, ...],
    within: tuple[np.ndarray, ...],
    scales: np.ndarray,
    amounts: tuple[float, ...],
    counts: tuple[int, ...],
    outcomes: np.ndarray,
    lasted: np.ndarray,
) -> None:
    (closes, day_lows, day_highs), (starts, lows, highs) = days, within
    trailing, locks, least_days, most_days = counts
    for first in range(len(outcomes)):
        target, limit, daily_loss = (
            amounts[0] * scales[first],
            amounts[1] * scales[first],
            amounts[2] * scales[first],
        )
        start = peak = closes[first]
        highest_floor, best_day, traded = start if locks else np.inf, 0.0, 0
        for day in range(first, min(first + most_days, len(outcomes))):
            lasted[first], close, day_floor = day - first + 1, closes[day + 1], closes[day] - daily_loss
            top = max(peak, day_highs[day]) if trailing == _BY_MINUTE else peak
            if day_lows[day] <= max(min(top - limit, highest_floor), day_floor) + _CENT_SLACK:
                for minute in range(starts[day], starts[day + 1] + 1):
                    is_close, floor = minute == starts[day + 1], min(peak - limit, highest_floor)
                    if (close if is_close else lows[minute]) <= max(floor, day_floor) + _CENT_SLACK:
                        outcomes[first] = _LOST_THE_DAY if day_floor > floor else _DRAWN_DOWN
                        break
                    if trailing == _BY_MINUTE and not is_close:
                        peak = max(peak, highs[minute])
                if outcomes[first] != _OPEN:
                    break
            peak = max(peak, close) if trailing == _BY_CLOSE else top
            best_day, traded = max(best_day, close - closes[day]), traded + (starts[day] < starts[day + 1])
            is_consistent = best_day <= amounts[3] * (close - start) + _CENT_SLACK
            if close - start >= target - _CENT_SLACK and is_consistent and traded >= least_days:
                outcomes[first] = _PASSED
                break
