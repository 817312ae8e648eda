"""Fills as plain columns of one length."""

from collections.abc import Callable
from typing import Any

import numpy as np

from barb_notebook.runtime.compiled import in_parts

Fills = dict[str, np.ndarray]
_BARS_A_FILL = 20  # that take as long to work through


def taken(fills: Fills, rows: np.ndarray) -> Fills:
    return {name: values[rows] for name, values in fills.items()}


def groups(codes: np.ndarray, count: int = 0) -> list[np.ndarray]:
    """The places of each code from 0, in order."""
    counts = np.bincount(codes, minlength=count)
    order = np.argsort(codes.astype(np.min_scalar_type(len(counts))), kind="stable")  # by radix, if small
    return np.split(order, np.cumsum(counts)[:-1])


def side_by_side(fills: int, *jobs: Callable[[], Any]) -> list[Any]:
    """What each job gives. With so many fills that it pays, they share the cores."""
    parts = in_parts(lambda start, stop: [job() for job in jobs[start:stop]], len(jobs), fills * _BARS_A_FILL)
    return [one for part in parts for one in part]
