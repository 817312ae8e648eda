"""Counting, shortening and listing in English."""

import difflib
from collections.abc import Iterable, Mapping, Sequence


def shortened(text: str, most: int = 60) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(first: Sequence[str], most: int = 3, total: int | None = None) -> str:
    """The first few items, and how many more there are. Give `total` if `first` is already cut short."""
    more = (len(first) if total is None else total) - most
    return ", ".join(first[:most]) + (f" and {more:,} more" if more > 0 else "")


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence offering the nearest valid name, with a leading space, or nothing."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(word[:100].casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""


def by_cause(failures: Mapping[str, str]) -> dict[str, list[str]]:
    """The symbols that failed for each reason, so that a reason is said once."""
    symbols: dict[str, list[str]] = {}
    for symbol, cause in failures.items():
        symbols.setdefault(cause, []).append(symbol)
    return symbols
