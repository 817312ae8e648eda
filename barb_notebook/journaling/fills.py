"""Fills as plain columns of one length."""

import numpy as np

Fills = dict[str, np.ndarray]
MANY_FILLS = 10_000  # for fewer, a second thread costs more than it saves


def taken(fills: Fills, rows: np.ndarray) -> Fills:
    return {name: values[rows] for name, values in fills.items()}


def groups(codes: np.ndarray, count: int = 0) -> list[np.ndarray]:
    """The places of each code from 0, in order."""
    counts = np.bincount(codes, minlength=count)
    order = np.argsort(codes.astype(np.min_scalar_type(len(counts))), kind="stable")  # by radix, if small
    return np.split(order, np.cumsum(counts)[:-1])
