"""The summary as the text that a model reads.

Unlike other results' texts it is a fixed format, because a saved reading is found by its exact words.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from barb_notebook.results.formats import value_text
from barb_notebook.summary.levels import Level
from barb_notebook.summary.record import ForwardReturns, Record
from barb_notebook.summary.snapshot import Snapshot
from barb_notebook.wording import counted

CONFIDENCE_CAVEAT = "Confidence measures how well the indicators agree. It is not a probability."
OVERLAP_CAVEAT = "Neighbouring bars share most of their future, so the counts overstate the evidence."
# A reading names these, and a figure that the prompt lacks is marked as unverified.
_SETTINGS = "RSI(14) is overbought over 70 points and oversold under 30 points. MACD(12, 26, 9)."
_PRICES = frozenset({"sma_20", "sma_50", "sma_200", "ema_20", "ema_50", "histogram"})
_RATIOS = frozenset({"price_to_sma_200", "sma_20_to_sma_50"})


def prompt_for(view: Snapshot) -> str:
    sections, decimals = view.sections, view.decimals
    indicators = {name: fields for name, fields in sections.items() if name.endswith("_indicators")}
    blocks = {
        "Market": [
            str(view.context),
            f"Last bar: {value_text(view.last_bar)}",
            f"Close: {view.close:.{decimals}f}",
        ],
        "Technical Data": [*_nested(indicators, decimals), _macd(view), _SETTINGS, CONFIDENCE_CAVEAT],
        "Levels": [
            f"support: {_levels(view.support, decimals)}",
            f"resistance: {_levels(view.resistance, decimals)}",
        ],
        "Signal Conflicts": [
            f"conflict_count: {len(view.conflicts)}",
            f"severity: {view.severity}",
            *(f"- {conflict.layer_title}: {conflict.explanation}" for conflict in view.conflicts),
        ],
        "What Followed": _record(view.record),
        "Fallbacks": [f"- {fallback}" for fallback in view.fallbacks],
        "Notes": [f"- {note}" for note in view.notes],
    }
    return "\n\n".join("\n".join([f"## {title}", *lines]) for title, lines in blocks.items() if lines)


def _macd(view: Snapshot) -> str:
    return f"MACD itself is {view.macd_position}. Its trend above only repeats the momentum direction."


def _nested(fields: Mapping[str, Any], decimals: int) -> Iterator[str]:
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield f"{name}:"
            yield from (f"  {line}" for line in _nested(value, decimals))
        else:
            yield f"{name}: {_field_text(name, value, decimals)}"


def _field_text(name: str, value: Any, decimals: int) -> str:
    """One field of `to_dict()`, by its last key. `decimals` is for prices."""
    if value is None:
        return "unavailable"
    if isinstance(value, bool | str):
        return str(value).lower()
    if name == "confidence":
        return f"{value:.2%}"
    if name in _RATIOS:
        return f"{value:z.2f} ({value:+z.2%})"
    return f"{value:z.{decimals if name in _PRICES else 2}f}"


def _levels(levels: list[Level], decimals: int) -> str:
    texts = (
        f"{level.price:.{decimals}f} ({level.touches} {'touch' if level.touches == 1 else 'touches'})"
        for level in levels
    )
    return ", ".join(texts) or "no confirmed pivot on this side of the close"


def _record(record: Record) -> list[str]:
    if not any(outcome.count for outcome in record.all_bars):
        return ["There is too little history to say."]
    return [
        f"Earlier bars with a {record.trend} trend and {record.momentum} momentum, beside all bars:",
        *(
            f"- next {same.bars} bars: {_outcome(same)}; all bars: {_outcome(every)}"
            for same, every in zip(record.same_labels, record.all_bars, strict=True)
        ),
        OVERLAP_CAVEAT,
    ]


def _outcome(outcome: ForwardReturns) -> str:
    if not outcome.count:
        return "no cases"
    cases = counted(outcome.count, "case")
    return f"{cases}, mean return {outcome.mean_return:+z.2f}%, {outcome.share_up:.2%} up"
