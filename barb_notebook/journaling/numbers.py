"""A column of a broker's numbers. NaN is a blank cell, and infinity one that cannot be read."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from barb_notebook.ingest.reading.cells.number_text import bare, numbers_of
from barb_notebook.ingest.reading.cells.text import distinct

_IN_32NDS = re.compile(r"([89]\d|1\d\d)'([0-2]\d|3[01])([0-35-8]?)")  # a bond's 110'165
_TO_ONES, _TO_A_POINT = bytes.maketrans(b"23456789", b"11111111"), bytes.maketrans(b",", b".")


def without_units(texts: pa.Array) -> pa.Array:
    """Webull writes `@20.10`, and Binance `0.5ETH`."""
    return bare(pc.replace_substring_regex(texts, r"^\s*@|(\d) ?(?:[A-Z]{2,10}|[Ll]ots?)\s*$", r"\1"))


def numbers_in(cells: pa.Array, decimal: str, are_prices: bool) -> np.ndarray:
    """`($165.04)` and `($372.09)` have one shape, `($111.01)`. Only the shapes are read in full."""
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            cells.slice(0, 100).cast(pa.float64())  # so that text fails at once
            return cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    ends, data = _buffers(cells)
    text = data[ends[0] : ends[-1]].tobytes()
    codes, shapes = distinct([_strings(ends - ends[0], text.translate(_TO_ONES))])
    read = numbers_of(without_units(shapes), decimal, are_prices)
    digits = pc.replace_substring_regex(shapes, f"[^01{decimal}]", "")
    is_plain = np.isfinite(read) & (np.abs(read) == numbers_of(digits, decimal, False))
    others = bytes(set(range(256)) - set(f"0123456789{decimal}".encode()))
    ends = np.append(0, np.cumsum(pc.binary_length(digits).to_numpy()[codes]))
    plain = _strings(ends, text.translate(_TO_A_POINT, others), is_plain[codes]).cast(pa.float64())
    values = np.copysign(plain.to_numpy(zero_copy_only=False), read[codes])
    if (odd := (~is_plain & ~np.isnan(read))[codes]).any():
        codes, texts = distinct([cells.filter(odd)])
        read = numbers_of(without_units(texts), decimal, are_prices)
        for n in np.flatnonzero(np.isinf(read) & are_prices):
            if m := _IN_32NDS.fullmatch(texts[n].as_py().strip()):  # the last digit is eighths of a 32nd
                read[n] = int(m[1]) + (int(m[2]) + "01235678".find(m[3]) / 8) / 32
        values[odd] = read[codes]
    return values


def starts_with_a_digit(cells: pa.Array) -> np.ndarray:
    ends, data = _buffers(cells)
    is_filled = ends[:-1] < ends[1:]
    return (
        is_filled & (data.take(ends[:-1], mode="clip") - np.uint8(ord("0")) < 10) if len(data) else is_filled
    )


def _buffers(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    _, ends, data = cells.buffers()
    return np.frombuffer(ends, np.int32)[cells.offset :][: len(cells) + 1], np.frombuffer(data, np.uint8)


def _strings(ends: np.ndarray, text: bytes, is_valid: np.ndarray | None = None) -> pa.Array:
    valid = None if is_valid is None else pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    offsets = pa.py_buffer(ends.astype(np.int32))
    return pa.StringArray.from_buffers(len(ends) - 1, offsets, pa.py_buffer(text), valid)
