"""Any result that has made or lost money over time: its luck, its risk and its trials."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.backtest.daily import Daily, Minutes
from barb_notebook.backtest.evaluation import Ended, Trials, run_trials
from barb_notebook.backtest.ledger import needs_a_stake
from barb_notebook.backtest.luck import Luck, luck_of
from barb_notebook.backtest.monte_carlo import MonteCarlo
from barb_notebook.backtest.strategy.risk import Simulation, Trial, terms_of
from barb_notebook.errors import BarbError
from barb_notebook.notes import Note
from barb_notebook.results import Result, kept, parts

# What puts in doubt a figure that is made from this one, too.
_PASSED_ON = ("simulated", "borrowed_bars", "undecided", "few_trades", "ruin")


class Account(Result):
    """A subclass gives `daily`, which is `@kept`, and `minutes` if it knows more than each date's close.

    Its card shows `risk_parts`. `barb.compare` and `barb.combine` take any of them.
    """

    trial: Trial | None = None  # what its `evaluation` asked for
    simulation: Simulation | None = None  # and its `monte_carlo`

    @property
    def daily(self) -> Daily:
        raise NotImplementedError

    @property
    def metrics(self) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def warnings(self) -> list[Note]:
        return []

    def minutes(self, as_growth: bool = False, with_extremes: bool = False) -> Minutes:
        """In money, or as shares of the account's start."""
        daily = self.daily
        return Minutes.at_closes(
            daily.dates, daily.growth - 1 if as_growth and daily.growth is not None else daily.money
        )

    @cached_property
    def luck(self) -> Luck | None:
        """Whether its profit is more than chance and the market's own move would give."""
        return luck_of(self.daily, self._closed)

    def monte_carlo(
        self, capital: float | None = None, days: int | None = None, ruin: str | float | None = None
    ) -> MonteCarlo:
        """The risk of losing `ruin` of `capital` within `days` trading dates: by default 50% within 252."""
        given = {"capital": capital, "days": days, "ruin": ruin}
        asked = vars(self.simulation or Simulation()) | {k: v for k, v in given.items() if v is not None}
        daily = self.daily if self.daily.compounds else self.in_money("monte_carlo")
        terms = terms_of(Simulation, asked)
        return MonteCarlo(daily, self.minutes(daily.compounds), terms, self.context, self.doubts)

    def evaluate(self, **rules: Any) -> Trials:
        """Funded-account trials under the fields of `evaluation`, as in `target=3000, max_drawdown=2000`."""
        terms = terms_of(Trial, (vars(self.trial) if self.trial else {}) | rules)
        return Trials(self.in_money("A trial"), self._ended(terms), terms, self.context, self.doubts)

    @kept
    def evaluation(self) -> dict[str, Any] | None:
        """The shares of trials that `passed`, `failed` and stayed `open`, and the `median_days` to pass."""
        return None if self._trials is None else dict(self._trials.figures)

    @kept
    def trials(self) -> pd.DataFrame | None:
        """Each trial's `start`, `outcome` and `days`. None without `evaluation`."""
        return None if self._trials is None else self._trials.table.rows()

    @property
    def doubts(self) -> list[Note]:
        return [one for one in (*self.warnings, *self.notes) if one.code in _PASSED_ON]

    @property
    def is_unsized(self) -> bool:
        """Its trades take a whole account of no stated size, so its money is only one share's."""
        return self.daily.compounds and not self.daily.capital

    def in_money(self, needed_by: str) -> Daily:
        if self.is_unsized:
            raise needs_a_stake(needed_by, self.context.symbol)
        if np.isnan(self.daily.money[-1]):
            raise BarbError(
                f"{needed_by} needs money. Define {self.context.symbol}'s point_value in barb.toml."
            )
        return self.daily

    def risk_parts(self) -> Iterator[parts.Part]:
        """The answers to its `evaluation` and `monte_carlo`, which lead its card."""
        if self._trials is not None:
            yield from self._trials.lead()
        if self.simulation and self.daily.trades:
            yield from self.monte_carlo().lead()

    def paired_with(self, other: "Account") -> Any:
        """For `compare`: its trades beside the other's, as a result with `df` and `lead()`. Or None."""
        return None

    def luck_part(self) -> parts.Finding:
        return parts.Finding(self.luck.sentences if self.luck else [])

    @property
    def _closed(self) -> np.ndarray | None:
        """What each position made."""
        return None

    def _ended(self, terms: Trial) -> Ended:
        return run_trials(self.daily, self.minutes(with_extremes=True), terms)

    @cached_property
    def _trials(self) -> Trials | None:
        return self.evaluate() if self.trial else None
