"""Numbers as English and Russian write them, and the values that each could honestly be rounded from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_SPACES = " \u00a0\u202f\u2009"
_SCALES = {
    r"[kK]\b|thousand\b|тыс(?:яч\w*|\b)": 1e3,
    r"M\b|mn\b|million\b|млн\b|миллион\w*": 1e6,
    r"B\b|bn\b|billion\b|млрд\b|миллиард\w*": 1e9,
}
_PERCENT = rf"[{_SPACES}]?(?:%|percent\b|per cent\b|процент(?:а|ов|ах)?\b)"
_NUMBER = re.compile(
    rf"""
    (?:(?<![\w%)¤])(?P<sign>[-+−]|(?<=[\s(*])–)[$€£]?)?
    (?<![^\W_])(?<![^\W_]_)(?<!\d[.,])
    (?P<digits>
        [1-9]\d{{0,2}}(?:[{_SPACES}]\d{{3}})+(?!\d)(?:[.,]\d+)?
      | \d+(?:[.,]\d+)*
      | (?<!\.)\.\d+
    )
    (?:[eE](?P<exponent>[-+]?\d{{1,2}})\b)?
    (?:(?P<percent>{_PERCENT})|[{_SPACES}]?(?P<scale>{"|".join(_SCALES)}))?
    """,
    re.VERBOSE,
)
# The 60 of "60-65%" is a percentage too.
_OPENS_PERCENT_RANGE = re.compile(rf"\s?(?:[-–—]|to|and|до|и)\s?\d+(?:[.,]\d+)?{_PERCENT}")
_HEDGE = re.compile(
    r"(?:[~≈]|\b(?:about|around|roughly|nearly|almost|approx\w*\.?|some|over|under|near|close to"
    r"|около|примерно|почти|приблизительно|порядка|свыше|более|менее))[\s*$€£]*$",
    re.IGNORECASE,
)
_PERCENTILE = re.compile(r"(?:st|nd|rd|th|-\w{1,3})?[ -](?:percentile|пе?р[оц]?центил)", re.IGNORECASE)
_COUNTED_THING = re.compile(r" (?:row|group|trade|case|bar|combination|day)s?\b")
# How far a figure that ends in zeros may be from its source: "250" for 252, but only "about 250" for 246.
_BARE_SLACK = 0.01
_HEDGED_SLACK = 0.1
_MAX_DIGITS = 40


@dataclass(frozen=True)
class Number:
    span: tuple[int, int]
    digits: str
    sign: int  # 0 when none is written: "fell 2.5%" may quote -2.5
    scale: float
    percent: bool  # written as one, or implied by what follows
    has_percent_sign: bool
    hedged: bool
    is_count: bool

    @property
    def year(self) -> int | None:
        plain = re.fullmatch(r"(19|20)\d\d", self.digits) and not self.percent and self.scale == 1
        return int(self.digits) if plain else None

    def ranges(self) -> Iterator[tuple[float, float]]:
        """Where a source value may lie for this to be a fair way to write it."""
        for plain in _readings(self.digits):
            value, slack = float(plain), self._slack(plain)
            for unit in (self.scale, self.scale / 100) if self.percent else (self.scale,):
                for sign in (self.sign,) if self.sign else (1, -1):
                    margin = (slack + value * 1e-12) * unit
                    yield sign * value * unit - margin, sign * value * unit + margin

    def source_values(self) -> Iterator[float]:
        """What this stands for in a source, where `macd(close,12,26)` and table columns run together."""
        pieces = re.split(rf"[,{_SPACES}]", self.digits)
        is_thousands = bool(re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", self.digits))
        readings = _readings(self.digits)
        if is_thousands:
            readings = readings[:1]
        elif len(pieces) > 1:
            readings += [plain for piece in pieces for plain in _readings(piece)]
        for plain in readings:
            value = float(plain) * self.scale * (self.sign or 1)
            yield from (value, value / 100) if self.percent else (value,)

    def _slack(self, plain: str) -> float:
        whole, _, decimals = plain.partition(".")
        if decimals:
            return 0.5 * 10.0 ** -len(decimals)
        if not int(whole):  # a bare zero says "none", and every tick size and share would round to it
            return 0.0
        if self.year is not None and not self.hedged:
            return 0.5
        zeros = len(whole) - len(whole.rstrip("0"))
        share = _HEDGED_SLACK if self.hedged else _BARE_SLACK
        return max(0.5, min(0.5 * 10.0**zeros, share * int(whole)))


def find_numbers(text: str) -> list[Number]:
    numbers = []
    for match in _NUMBER.finditer(text):
        start, end = match.span()
        scale = next((size for name, size in _SCALES.items() if re.fullmatch(name, match["scale"] or "")), 1)
        percent = match["percent"] or _OPENS_PERCENT_RANGE.match(text, end) or _PERCENTILE.match(text, end)
        numbers.append(
            Number(
                span=(start, end),
                digits=match["digits"],
                sign={None: 0, "+": 1}.get(match["sign"], -1),
                scale=scale * 10.0 ** int(match["exponent"] or 0),
                percent=bool(percent),
                has_percent_sign=bool(match["percent"]),
                is_count=bool(_COUNTED_THING.match(text, end)) or text.endswith("count=", 0, start),
                hedged=bool(_HEDGE.search(text, max(start - 24, 0), start)),
            )
        )
    return numbers


def _readings(digits: str) -> list[str]:
    """The number with no grouping and a decimal point. `1,234` has two readings, the English one first."""
    digits = re.sub(f"[{_SPACES}]", "", digits)
    if len(digits) > _MAX_DIGITS:
        return []
    readings = []
    if re.fullmatch(r"([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d+)?", digits):
        readings.append(digits.replace(",", ""))
    if re.fullmatch(r"([1-9]\d{0,2}(\.\d{3})+|\d+),\d+", digits):
        readings.append(digits.replace(".", "").replace(",", "."))
    return readings
