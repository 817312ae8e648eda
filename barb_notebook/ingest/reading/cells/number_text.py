"""Numbers as people write them: `$661.75`, `329.35K`, `92,79,288`, `1.234,5`, `(0.25)`."""

import math
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from barb_notebook.errors import BarbError

MISSING = ("", "-", "--", "—", "–", ".", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "\\n", "<na>")
_CURRENCY = r"US\$|R\$|[$€£¥₹₽]|\b(?:USD|EUR|GBP|JPY|CHF|INR|RUB)\b|^Rs\.?"
_SPACES = "[ \u00a0\u202f\u2009]"
_POWERS = {"K": "e3", "M": "e6", "B": "e9", "万": "e4", "亿": "e8"}
_GROUPED_ONCE = r"^-?[1-9]\d{0,2}[.,]\d{3}$"


def rough_number(cell: str, decimal: str = ".") -> float | None:
    """A quick reading of one cell, good enough to tell prices from other columns."""
    digits = re.sub(rf"{_CURRENCY}|{_SPACES}|['’{',' if decimal == '.' else '.'}]", "", cell)
    try:
        number = float(digits.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def bare(texts: pa.Array) -> pa.Array:
    """Numbers without currency or padding, with a plain minus sign. Missing ones become null."""
    if pc.all(pc.match_substring_regex(texts, r"^-?[\d.,]*\d$")).as_py():  # each pattern is slow to compile
        return texts
    texts = pc.utf8_trim_whitespace(texts)
    texts = pc.if_else(pc.is_in(pc.utf8_lower(texts), pa.array(MISSING)), None, texts)
    for pattern, replacement in (
        (rf"^=?\"|\"$|^'|{_CURRENCY}", ""),
        ("[−–]", "-"),
        (f"{_SPACES}+", " "),
        (r"^ ?\( ?(.*?) ?\) ?$|^ ?(\d.*?) ?- ?$", r"-\1\2"),
        (r"^ ?\+? ?(-?) ?| $", r"\1"),
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def decimal_mark(texts: pa.Array) -> str | None:
    """The mark that most of these bare numbers prove, or None if none proves either."""
    telling = texts.filter(pc.invert(pc.match_substring_regex(texts, _GROUPED_ONCE)))
    point, comma = (_matches(telling, _number_pattern(mark)) for mark in ".,")
    points, commas = int((point & ~comma).sum()), int((comma & ~point).sum())
    return None if points == commas == 0 else "." if points >= commas else ","


def unproved_mark(texts: pa.Array, doubted: str, source: str) -> str:
    """A point, unless a number such as `1,234` has a `doubted` mark, which could mean two things."""
    found = texts.filter(pc.match_substring_regex(texts, _GROUPED_ONCE.replace("[.,]", f"[{doubted}]")))
    if not len(found):
        return "."
    number = found[0].as_py()
    mark = number[-4]
    raise BarbError(
        f"Nothing in {source} shows whether the mark in '{number}' is a decimal or a thousands separator. "
        f'Pass decimal="{mark}" if it is a decimal mark, and decimal="{_other(mark)}" if not.'
    )


def numbers_of(texts: pa.Array, decimal: str, are_prices: bool) -> np.ndarray:
    """Bare numbers as floats: NaN where one is missing, and infinity where one cannot be read."""
    readable = _matches(texts, _number_pattern(decimal))
    if are_prices and not _matches(texts, rf"['’]\d{{3}}[{decimal}]").any():
        readable &= ~_matches(texts, "['’]")  # 110'165 is a bond in 32nds, not Swiss thousands
    digits = pc.replace_substring_regex(texts.filter(readable), f"[ '’{_other(decimal)}]", "")
    digits = pc.ascii_upper(pc.replace_substring(digits, ",", "."))
    for suffix, power in _POWERS.items():
        digits = pc.replace_substring(digits, suffix, power)
    numbers = np.where(texts.is_null().to_numpy(zero_copy_only=False), np.nan, np.inf)
    numbers[readable] = digits.cast(pa.float64()).to_numpy()
    return numbers


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _number_pattern(decimal: str) -> str:
    group = f"[ '’{_other(decimal)}]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    return rf"^-?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+| ?[kKmMbB万亿])?$"


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy(zero_copy_only=False)
