"""The trades that a warning is about, counted and priced: one symbol's, or those of a whole portfolio."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from barb_notebook.backtest.figures import money, points
from barb_notebook.backtest.performance import Performance
from barb_notebook.wording import counted, listed

_SYMBOLS_LISTED = 5


@dataclass(frozen=True, eq=False)
class Held:
    """Some of one symbol's ledger rows, and what they were held through."""

    run: Performance
    holders: np.ndarray
    met: np.ndarray = field(default_factory=lambda: np.empty(0))  # the dates, or the loaded rows
    made: np.ndarray = field(default_factory=lambda: np.empty(0))  # the points that it gave each holder

    @property
    def symbol(self) -> str:
        return self.run.ledger.setting.instrument.symbol


@dataclass(frozen=True, eq=False)
class Traded:
    """One symbol's run, or with `shared_total` the runs that made that money on one account."""

    runs: Sequence[Performance]
    shared_total: float | None = None

    @property
    def is_portfolio(self) -> bool:
        return self.shared_total is not None

    def trades(self, found: Sequence[Held]) -> str:
        count = sum(len(np.unique(held.run.ledger.rows["position"][held.holders])) for held in found)
        named = f" in {listed([held.symbol for held in found], _SYMBOLS_LISTED)}"
        return counted(count, "trade") + named * self.is_portfolio

    def effect(self, found: Sequence[Held]) -> str:
        """What it did to the total. Points are each symbol's own, so a portfolio's is in money."""
        run, made, holders = found[0].run, found[0].made, found[0].holders
        ledger = run.ledger
        if self.is_portfolio or ledger.in_money:
            given = sum(float(held.made @ held.run.ledger.money_weights[held.holders]) for held in found)
            total = run["total_money"] if self.shared_total is None else self.shared_total
            amounts = [
                money(each, ledger.setting.instrument.currency) for each in (abs(given), total, total - given)
            ]
        else:
            given = float(
                (made if ledger.point_weights is None else made * ledger.point_weights[holders]).sum()
            )
            total = run["total_points"]
            amounts = [f"{points(abs(given))} points", points(total), points(total - given)]
        verb = "gave" if given >= 0 else "cost"
        return f"{verb} {amounts[0]}; without it the total of {amounts[1]} is {amounts[2]}"
