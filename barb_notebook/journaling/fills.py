"""Fills as plain columns of one length."""

import numpy as np
import pandas as pd

Fills = dict[str, np.ndarray]
DECIMALS = 8  # of a quantity
MANY_FILLS = 10_000  # for fewer, a second thread costs more than it saves


def taken(fills: Fills, rows: np.ndarray) -> Fills:
    return {name: values[rows] for name, values in fills.items()}


def kept(fills: Fills, chosen: np.ndarray) -> Fills:
    """With the owners that are left numbered from 0."""
    fills = taken(fills, chosen)
    return fills | {"owner": pd.factorize(fills["owner"])[0]}


def groups(codes: np.ndarray, count: int = 0) -> list[np.ndarray]:
    """The places of each code from 0, in order."""
    counts = np.bincount(codes, minlength=count)
    order = np.argsort(codes.astype(np.min_scalar_type(len(counts))), kind="stable")  # by radix, if small
    return np.split(order, np.cumsum(counts)[:-1])
