"""Medians and percentiles, interpolated between neighbours, without sorting more than is needed."""

import math
from functools import cache
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from barb_notebook.runtime.compiled import in_parts, kernel
from barb_notebook.script.kernels.lining import LinedUp

_SAMPLE_ROWS = 16_384
# A sample brackets the answer by this many standard errors each way. If that misses, all values are searched.
_STANDARD_ERRORS = 4.5
_MOST_SORTED_BY_HAND = 48
_SIFTED_AT_ONCE = 512
_trailing_zeros: Any = trailing_zeros


def quantile_of(values: np.ndarray, share: float) -> tuple[int, float]:
    """The count of known values, and their quantile."""
    if len(values) > 8 * _SAMPLE_ROWS and (found := _from_bracket(values, share)):
        return found
    known = values[values == values]
    return len(known), _at_place(known, (len(known) - 1) * share) if len(known) else np.nan


def quantiles_by_slot(
    values: np.ndarray, slots: np.ndarray, size: int, share: float
) -> tuple[np.ndarray, np.ndarray]:
    """The same for each slot."""
    lining = LinedUp(slots, size)
    lined_up, starts, stops = lining.of(values), lining.bounds[:-1], lining.bounds[1:]
    known, out = np.empty(size, np.int64), np.full(size, np.nan)

    def find(first: int, stop: int) -> None:
        some = slice(first, stop)
        _small_quantiles(lined_up, starts[some], stops[some], share, known[some], out[some])
        for slot in (first + np.flatnonzero(known[some] > _MOST_SORTED_BY_HAND)).tolist():
            own = lined_up[starts[slot] : starts[slot] + known[slot]]
            out[slot] = _at_place(own, (len(own) - 1) * share)

    in_parts(find, size, len(lined_up))
    return known, out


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
    values: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    share: float,
    known: np.ndarray,
    out: np.ndarray,
) -> None:
    """Moves each slot's known values to its front and counts them. If they are few, finds their quantile."""
    for slot in range(len(out)):
        own = values[starts[slot] : stops[slot]]
        count = 0
        for row in range(len(own)):
            count += own[row] == own[row]
        if count < len(own):
            count = 0
            for row in range(len(own)):
                own[np.uint64(count)] = value = own[row]
                count += value == value
        known[slot], own = count, own[:count]
        if 0 < len(own) <= _MOST_SORTED_BY_HAND:
            for row in range(1, len(own)):
                value, to = own[row], row
                while to and own[to - 1] > value:
                    own[to], to = own[to - 1], to - 1
                own[to] = value
            place = (len(own) - 1) * share
            below, above = own[math.floor(place)], own[math.ceil(place)]
            out[slot] = below + (above - below) * (place - math.floor(place))
