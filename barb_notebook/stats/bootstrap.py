"""An interval for the mean trade, by resampling."""

from functools import lru_cache, partial

import numpy as np

_RESAMPLES = 2_000
_SHARES = np.linspace(0, 1, _RESAMPLES)
_MOST_BLOCKS = 500


def bootstrap_interval(results: np.ndarray) -> tuple[float | None, float | None]:
    """95% for the mean trade. Many trades are resampled in consecutive blocks, which bounds the cost."""
    if len(results) < 2:
        return None, None
    blocks = min(len(results), _MOST_BLOCKS)
    edges = np.arange(blocks + 1) * len(results) // blocks
    drawn = partial(np.einsum, "ij,j", _times_drawn(blocks))
    counts = drawn(np.diff(edges).astype(float)) if len(results) > blocks else blocks
    means = drawn(np.add.reduceat(results, edges[:-1])) / counts
    low, high = np.interp([0.025, 0.975], _SHARES, np.sort(means))
    return float(low), float(high)


@lru_cache(maxsize=64)
def _times_drawn(blocks: int) -> np.ndarray:
    """How often each resample draws each block."""
    drawn = np.random.default_rng(0).integers(blocks, size=(_RESAMPLES, blocks))
    drawn += np.arange(_RESAMPLES)[:, None] * blocks
    return np.bincount(drawn.ravel(), minlength=drawn.size).astype(np.uint8).reshape(drawn.shape)
