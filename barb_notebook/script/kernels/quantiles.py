"""Medians and percentiles, interpolated between neighbours, without sorting more than is needed."""

import math
from functools import cache
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from barb_notebook.runtime.compiled import borrowing_kernel, in_parts, kernel

_SAMPLE_ROWS = 16_384
# A sample brackets the answer by this many standard errors each way. If that misses, all values are searched.
_STANDARD_ERRORS = 4.5
_MOST_SPLIT_BY_HAND = 16_384  # NumPy is quicker on more, but each call of it takes Python
_SIFTED_AT_ONCE = 512
_STIRRER = np.uint64(0x9E3779B97F4A7C15)
_trailing_zeros: Any = trailing_zeros


def quantile_of(values: np.ndarray, share: float) -> tuple[int, float]:
    """The count of known values, and their quantile."""
    if len(values) > 8 * _SAMPLE_ROWS and (found := _from_bracket(values, share)):
        return found
    return _of_known(values, share)


def quantiles_between(values: np.ndarray, bounds: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """The same for the values from each of the bounds up to the next."""
    sizes = np.diff(bounds)
    known, out = np.empty(len(sizes), np.int64), np.empty(len(sizes))

    def find(first: int, stop: int) -> None:
        _small_quantiles(values, bounds[first : stop + 1], share, known[first:stop], out[first:stop])
        for slot in (first + np.flatnonzero(sizes[first:stop] > _MOST_SPLIT_BY_HAND)).tolist():
            known[slot], out[slot] = _of_known(values[bounds[slot] : bounds[slot + 1]], share)

    in_parts(find, len(sizes), len(values))
    return known, out


def _of_known(values: np.ndarray, share: float) -> tuple[int, float]:
    known = values[values == values] if np.isnan(values.min(initial=0)) else values.copy()
    return len(known), _at_place(known, (len(known) - 1) * share) if len(known) else np.nan


def _at_place(values: np.ndarray, place: float) -> float:
    """The value that would be at this place, or between two, if they were sorted. They are reordered."""
    below = math.floor(place)
    values.partition(below)
    return _between(values[below], values[below + 1 :].min(), place) if place > below else values[below] + 0.0


def _between(below: float, above: float, place: float) -> float:
    return below + (above - below) * (place - math.floor(place))


@cache
def _sampled_shares() -> np.ndarray:
    return np.sort(np.random.default_rng(0).random(_SAMPLE_ROWS))


def _from_bracket(values: np.ndarray, share: float) -> tuple[int, float] | None:
    """Floyd and Rivest's way: only the few values between two from a sample need to be put in order."""
    sample = values[(_sampled_shares() * len(values)).astype(np.int64)]
    sample = np.sort(sample[sample == sample])
    middle, reach = share * len(sample), _STANDARD_ERRORS * math.sqrt(len(sample) * share * (1 - share)) + 4
    first, last = math.floor(middle - reach), math.ceil(middle + reach)
    low, high = sample[first] if first >= 0 else -np.inf, sample[last] if last < len(sample) else np.inf

    def sift(start: int, stop: int) -> tuple[tuple[int, ...], np.ndarray]:
        inside = np.empty((stop - start) // 8)
        *counts, held = _sift(values[start:stop], low, high, inside)
        return (*counts, held > len(inside)), inside[:held]

    parts = in_parts(sift, len(values))
    known, under, to_low, to_high, overflowed = map(sum, zip(*(counts for counts, _ in parts), strict=True))
    place = (known - 1) * share
    if overflowed or not under <= place <= to_high - 1:
        return None
    # Values equal to either end are only counted, since prices and volumes repeat a great deal.
    inside = np.concatenate([[low], *(inside for _, inside in parts), [high]])
    ranks = [min(max(whole(place) - to_low + 1, 0), len(inside) - 1) for whole in (math.floor, math.ceil)]
    below, above = (np.partition(inside, rank)[rank] for rank in ranks)
    return known, _between(below, above, place)


@kernel
def _sift(values: np.ndarray, low: float, high: float, inside: np.ndarray) -> tuple[int, int, int, int, int]:
    """Counts the values that are known, under `low`, up to it and up to `high`, and copies those between."""
    known = under = to_low = to_high = held = 0
    marks = np.zeros(_SIFTED_AT_ONCE, np.uint8)
    words = marks.view(np.uint64)
    for start in range(0, len(values), _SIFTED_AT_ONCE):
        part = values[start : start + _SIFTED_AT_ONCE]
        marks[len(part) :] = 0
        for row in range(len(part)):
            value = part[row]
            known += value == value
            under += value < low
            to_low += value <= low
            to_high += value <= high
        for row in range(len(part)):
            marks[row] = (part[row] > low) & (part[row] < high)
        if held + len(part) >= len(inside):
            return known, under, to_low, to_high, len(inside) + 1
        # Few rows are marked, so the marks of 64 are gathered into the bits of one word and read from there.
        for first in range(0, len(words), 8):
            bits = np.uint64(0)
            for word in range(8):
                bits |= words[first + word] << np.uint64(word)
            while bits:
                bit = np.int64(_trailing_zeros(bits))
                inside[held], held = part[(first + (bit & 7)) * 8 + (bit >> 3)], held + 1
                bits &= bits - np.uint64(1)
    return known, under, to_low, to_high, held


@kernel
def _small_quantiles(
    values: np.ndarray, bounds: np.ndarray, share: float, known: np.ndarray, out: np.ndarray
) -> None:
    """Passes over the slots that hold more than `_MOST_SPLIT_BY_HAND` values."""
    one, other = np.empty(_MOST_SPLIT_BY_HAND), np.empty(_MOST_SPLIT_BY_HAND)
    for slot in range(len(out)):
        own, count = values[bounds[slot] : bounds[slot + 1]], 0
        for row in range(len(own) if len(own) <= _MOST_SPLIT_BY_HAND else 0):
            one[np.uint64(count)] = value = own[row]
            count += value == value
        known[slot], out[slot] = count, np.nan
        if count:
            place = (count - 1) * share
            below, above = _neighbours(one, other, count, math.floor(place))
            part = place - math.floor(place)
            out[slot] = below + (above - below) * part if part else below + 0.0


@borrowing_kernel
def _neighbours(values: np.ndarray, spare: np.ndarray, count: int, rank: int) -> tuple[float, float]:
    """The value that would be at this rank if the first `count` were sorted, and the next.

    Both arrays are written over.
    """
    start, ceiling, draw = 0, np.nan, np.uint64(count)
    while True:
        # Three drawn at random, so that no order of prices is slow.
        draw = draw * _STIRRER + np.uint64(1)
        a, b, c = (
            values[start + _drawn(draw, 16, count)],
            values[start + _drawn(draw, 32, count)],
            values[start + _drawn(draw, 48, count)],
        )
        pivot, low, high = max(min(a, b), min(max(a, b), c)), 0, count - 1
        for row in range(np.uint64(start), np.uint64(start + count)):
            spare[np.uint64(low)] = spare[np.uint64(high)] = value = values[row]
            low, high = low + (value < pivot), high - (value > pivot)
        if rank < low:
            start, count, ceiling = 0, low, pivot
        elif rank > high:
            start, count, rank = high + 1, count - high - 1, rank - high - 1
        else:
            for row in range(high + 1, count if rank == high else 0):
                ceiling = ceiling if ceiling < spare[row] else spare[row]
            return pivot, pivot if rank < high else ceiling
        values, spare = spare, values


@borrowing_kernel
def _drawn(draw: np.uint64, shift: int, count: int) -> int:
    return int(np.int64(draw >> np.uint64(shift)) & 0xFFFF) * count >> 16
