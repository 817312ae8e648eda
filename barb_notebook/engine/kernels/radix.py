"""A stable radix sort of very many numbers, from the most significant bits down.

NumPy's stable sort of floats is several times slower, and its other sorts are slow on some processors.
"""

import numpy as np

from barb_notebook.runtime.compiled import in_parts, inner_kernel, kernel
from barb_notebook.runtime.intrinsics import bits_of, leading_zeros

# Quoted prices and volumes differ in so few bits that one pass often sorts them. Any others need several.
_ONLY_PASS_BITS, _FIRST_PASS_BITS, _LATER_PASS_BITS = 19, 15, 11
_SMALL_BUCKET = 24
_SIGN, _NULL = np.uint64(1 << 63), np.uint64(2**64 - 1)


def radix_order(values: np.ndarray, sign: float) -> np.ndarray:
    """The positions of `sign * values` in ascending order, with nulls last."""
    lows, highs, bits = zip(*in_parts(lambda a, b: _extent(values[a:b], sign), len(values)), strict=True)
    least, used = min(map(int, lows)), int(np.bitwise_or.reduce(np.array(bits, np.uint64))) | 1 << 63
    span, unused_bits = max(max(map(int, highs)) - least, 0), (used & -used).bit_length() - 1
    is_one_pass = span >> unused_bits < 1 << _ONLY_PASS_BITS
    shift = unused_bits if is_one_pass else span.bit_length() - _FIRST_PASS_BITS
    digits = (sign, np.uint64(least), np.uint64(shift))

    def count(start: int, stop: int) -> tuple[int, int, np.ndarray]:
        _count(values[start:stop], *digits, counts := np.zeros((span >> shift) + 2, np.int64))
        return start, stop, counts

    starts, stops, counts = zip(*in_parts(count, len(values)), strict=True)
    bounds = np.append(0, np.cumsum(np.sum(counts, axis=0)))
    places = np.cumsum([bounds[:-1], *counts[:-1]], axis=0)  # where each part begins within each bucket
    order, keys = np.empty(len(values), np.int64), np.empty(0 if is_one_pass else len(values), np.uint64)

    def scatter(first: int, stop: int) -> None:
        for part in range(first, stop):
            _scatter(values[starts[part] : stops[part]], *digits, starts[part], places[part], order, keys)

    def finish(start: int, stop: int) -> None:
        own = bounds[bounds.searchsorted(start) : bounds.searchsorted(stop) + 1]
        _sort_buckets(keys, order, own, int(np.diff(own).max(initial=0)))

    in_parts(scatter, len(starts), len(values))
    in_parts(finish, 0 if is_one_pass else int(bounds[-2]))
    return order


@inner_kernel
def _key_of(value: float) -> np.uint64:
    """Integers that rank as the numbers do, and end in as many zeros as the numbers do."""
    size = bits_of(abs(value))
    return _NULL if value != value else _SIGN - size if value < 0 else _SIGN + size


@kernel
def _extent(values: np.ndarray, sign: float) -> tuple[np.uint64, np.uint64, np.uint64]:
    """The least and the greatest key of the known values, and the bits that are set in any."""
    least, greatest, used = _NULL, np.uint64(0), np.uint64(0)
    for row in range(len(values)):
        key = _key_of(sign * values[row])
        known = np.uint64(0) if key == _NULL else key
        least, greatest, used = min(least, key), max(greatest, known), used | known
    return least, greatest, used


@inner_kernel
def _bucket_of(key: np.uint64, least: np.uint64, shift: np.uint64, buckets: int) -> np.uint64:
    return np.uint64(buckets - 1) if key == _NULL else (key - least) >> shift


@kernel
def _count(values: np.ndarray, sign: float, least: np.uint64, shift: np.uint64, counts: np.ndarray) -> None:
    for row in range(len(values)):
        counts[_bucket_of(_key_of(sign * values[row]), least, shift, len(counts))] += 1


@kernel
def _scatter(
    values: np.ndarray,
    sign: float,
    least: np.uint64,
    shift: np.uint64,
    first_row: int,
    places: np.ndarray,
    order: np.ndarray,
    keys: np.ndarray,
) -> None:
    for row in range(len(values)):
        key = _key_of(sign * values[row])
        bucket = _bucket_of(key, least, shift, len(places))
        place = np.uint64(places[bucket])
        order[place], places[bucket] = first_row + row, places[bucket] + 1
        if len(keys):
            keys[place] = key


@kernel
def _sort_buckets(keys: np.ndarray, order: np.ndarray, bounds: np.ndarray, largest: int) -> None:
    """Sort each bucket, by splitting it again until what is left is small or all alike."""
    spare_keys, spare_order = np.empty(largest, np.uint64), np.empty(largest, np.int64)
    ends, pending = np.empty(1 << _LATER_PASS_BITS, np.int64), np.empty(largest + 2, np.int64)
    for bucket in range(len(bounds) - 1):
        pending[0], pending[1], waiting = bounds[bucket], bounds[bucket + 1], 2
        while waiting:
            waiting -= 2
            first, stop = pending[waiting], pending[waiting + 1]
            start, buckets = (
                0,
                _split_bucket(keys[first:stop], order[first:stop], spare_keys, spare_order, ends),
            )
            for index in range(buckets):
                if ends[index] - start > _SMALL_BUCKET:
                    pending[waiting], pending[waiting + 1] = first + start, first + ends[index]
                    waiting += 2
                start = ends[index]


@inner_kernel
def _split_bucket(
    keys: np.ndarray, order: np.ndarray, spare_keys: np.ndarray, spare_order: np.ndarray, ends: np.ndarray
) -> int:
    """Gives the count of new buckets, which stop at `ends`. The small ones are then in order."""
    least, greatest = _NULL, np.uint64(0)
    for row in range(len(keys)):
        least, greatest = min(least, keys[row]), max(greatest, keys[row])
    if least >= greatest:
        return 0
    bits = min(64 - leading_zeros(np.uint64(len(keys))), _LATER_PASS_BITS)
    shift = np.uint64(max(64 - leading_zeros(greatest - least) - bits, 0))
    buckets, place = int(np.int64((greatest - least) >> shift)) + 1, 0
    for bucket in range(buckets):
        ends[bucket] = 0
    for row in range(len(keys)):
        spare_keys[row], spare_order[row] = keys[row], order[row]
        ends[(keys[row] - least) >> shift] += 1
    has_large = False
    for bucket in range(buckets):
        has_large |= ends[bucket] > _SMALL_BUCKET
        ends[bucket], place = place, place + ends[bucket]
    for row in range(len(keys)):
        own = (spare_keys[row] - least) >> shift
        at = np.uint64(ends[own])
        keys[at], order[at], ends[own] = spare_keys[row], spare_order[row], ends[own] + 1
    if not has_large:
        _insertion_sort(keys, order)
        return 0
    start = 0
    for bucket in range(buckets):
        if 1 < ends[bucket] - start <= _SMALL_BUCKET:
            _insertion_sort(keys[start : ends[bucket]], order[start : ends[bucket]])
        start = ends[bucket]
    return buckets


@inner_kernel
def _insertion_sort(keys: np.ndarray, order: np.ndarray) -> None:
    one = np.uint64(1)
    for row in range(one, np.uint64(len(keys))):
        key, position, at = keys[row], order[row], np.uint64(row)
        while at and keys[at - one] > key:
            keys[at], order[at], at = keys[at - one], order[at - one], at - one
        keys[at], order[at] = key, position
