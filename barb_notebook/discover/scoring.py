"""Each condition's and pair's strength, and how often luck alone gives the whole search one as strong.

A condition's score in a block of dates is its covariance with the outcome there. Flipping the signs of whole
blocks at random (a wild bootstrap) leaves every date in its place with its own volatility, and keeps the
conditions' likeness to each other. `p` comes from the greatest strength in each draw (Westfall and Young).
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from barb_notebook.stats.clusters import Overlap, Totals, in_blocks

RESAMPLES = 999
_SEED = 7
_FEWEST_BLOCKS, _MOST_BLOCKS = 60, 250
_FEWEST_ROWS_OF_A_PAIR = 20
_MOST_OF_A_PART = 0.8  # a pair that keeps more of either part's rows is that part again
_NEAR_COPY = 0.9  # the correlation from which two conditions say the same
# Pairs far outnumber single conditions, and would otherwise use up nearly all of the allowance for luck.
_PAIR_HANDICAP = 1.0
_ROWS_AT_ONCE, _TESTS_AT_ONCE = 8192, 2048

Advance = Callable[[float], object]  # told of each further share of the work that is done


@dataclass(frozen=True)
class Scores:
    """Test `i` is conditions `first[i]` and `second[i]` together. The single conditions come first."""

    first: np.ndarray
    second: np.ndarray
    strength: np.ndarray
    p: np.ndarray
    blocks: int


def are_near_copies(both: np.ndarray, one: np.ndarray, other: np.ndarray, rows: int) -> np.ndarray:
    """From the count of rows on which both hold, and each does. An opposite is a copy too."""
    spread = np.sqrt(one * (rows - one) * 1.0 * other * (rows - other))
    return np.abs(both * 1.0 * rows - one * 1.0 * other) > _NEAR_COPY * spread


def score(
    holds: np.ndarray, outcome: np.ndarray, dates: np.ndarray, overlap: Overlap, advance: Advance
) -> Scores:
    """`holds` has a row of booleans for each condition, and `dates` each row's place among trading dates."""
    count = len(outcome)
    residuals = ((outcome - outcome.mean()) / outcome.std()).astype(np.float32)
    together = _products(holds, None, 0, count).astype(np.float64)
    first, second = _tests(together, count)
    shares = (together[first, second] / count).astype(np.float32)
    edges, shared = _blocks(outcome, dates, overlap)
    advance(0.1)

    places, sums = first * len(holds) + second, np.add.reduceat(residuals, edges[:-1])
    by_block, lumpiness = np.empty((len(sums), len(first)), np.float32), np.zeros(len(first), np.float32)
    for block, (start, stop) in enumerate(pairwise(edges)):
        by_block[block] = _products(holds, residuals, start, stop).take(places) - shares * sums[block]
        lumpiness += (_products(holds, None, start, stop).take(places) - shares * int(stop - start)) ** 2
        advance(0.5 / len(sums))

    # A rare condition can miss every large outcome, so its own spread is never taken below the usual one.
    usual = np.maximum(count * shares * (1 - shares), lumpiness * (sums @ sums) / np.sum(np.diff(edges) ** 2))
    variance = np.maximum(np.einsum("bt,bt->t", by_block, by_block), usual)
    by_block /= np.sqrt(np.where(usual > 0, variance, np.inf)).astype(np.float32)
    handicap = np.where(first == second, 0, _PAIR_HANDICAP).astype(np.float32)
    strength = np.abs(by_block.sum(axis=0)) * np.sqrt(1 - shared) - handicap

    signs = np.random.default_rng(_SEED).choice(np.array([-1, 1], np.float32), (RESAMPLES, len(sums)))
    luck = np.zeros(RESAMPLES, np.float32)  # the greatest strength in each draw
    for start in range(0, len(first), _TESTS_AT_ONCE):
        tests = slice(start, start + _TESTS_AT_ONCE)
        luck = np.maximum(luck, (np.abs(signs @ by_block[:, tests]) - handicap[tests]).max(axis=1))
        advance(0.4 * len(first[tests]) / len(first))
    luck.sort()
    p = (1 + RESAMPLES - np.searchsorted(luck, strength - 1e-5)) / (1 + RESAMPLES)
    return Scores(first, second, strength, p, len(sums))


def _products(holds: np.ndarray, weights: np.ndarray | None, start: int, stop: int) -> np.ndarray:
    """For each two conditions, the total weight of the rows on which both hold."""
    total = None
    for at in range(start, stop, _ROWS_AT_ONCE):
        rows = slice(at, min(at + _ROWS_AT_ONCE, stop))
        part = holds[:, rows].astype(np.float32)
        product = (part.copy() if weights is None else part * weights[rows]) @ part.T
        total = product if total is None else total + product
    assert total is not None
    return total


def _tests(together: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Every condition, then the pairs worth trying, chosen without sight of the outcome."""
    alone = np.diag(together)
    one, other = alone[:, None], alone[None, :]
    repeats = are_near_copies(together, one, other, count) & (together * count > one * other)
    is_distinct = ~np.triu(repeats, 1).any(axis=0)
    is_new = (together >= _FEWEST_ROWS_OF_A_PAIR) & (together <= _MOST_OF_A_PART * np.minimum(one, other))
    first, second = np.nonzero(np.triu(is_new & is_distinct[:, None] & is_distinct, 1))
    singles = np.arange(len(alone))
    return np.concatenate([singles, first]), np.concatenate([singles, second])


def _blocks(outcome: np.ndarray, dates: np.ndarray, overlap: Overlap) -> tuple[np.ndarray, float]:
    """The row at which each block starts, then the row count; and the part of the variance between blocks."""
    dated = Totals.of_rows(outcome, np.zeros(len(dates), np.int8), dates, 1)
    overlap = overlap.with_spells_of(dated.places, dated.residuals)
    numbers, (shared,) = in_blocks(dated, overlap, overlap.block_length(dated.span, _FEWEST_BLOCKS))
    blocks = int(numbers[-1]) + 1
    fewer = min(_MOST_BLOCKS / blocks, 1)
    firsts = dated.places[np.flatnonzero(np.diff((numbers * fewer).astype(np.int64), prepend=-1))]
    return np.append(np.searchsorted(dates, firsts), len(dates)), float(shared) * fewer
