"""One plain sentence on whether a figure differs from that of the other rows by more than chance."""

import calendar
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from barb_notebook.results.formats import Format, value_text
from barb_notebook.results.units import ChartHints, Unit
from barb_notebook.stats.intervals import Estimate
from barb_notebook.wording import listed

SIGNIFICANT = 0.05
_NAMES = {Unit.WEEKDAY: list(calendar.day_name), Unit.MONTH: list(calendar.month_name)}


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def row_verdict(row: Mapping[str, Any]) -> str:
    """A few words for one row of a comparison."""
    if pd.isna(row["p"]):
        return "too few to tell"
    if row["p"] >= SIGNIFICANT:
        return "could be chance"
    way = _way(row)
    return f"{way}, holds in {row['years_agreeing']} of {row['years']} years" if row["years"] > 1 else way


def verdict(rows: pd.DataFrame, name_of: Callable[[int], str], estimate: Estimate) -> str:
    """`rows` are a comparison's rows for one column, and `name_of` names the group in each."""
    episode, groups = estimate.episode_name, estimate.groups
    if rows["p"].isna().all():
        if groups < 2 and estimate.episodes[0] > 1:
            return f"There is too little to compare this with. {estimate.against}"
        return f"There are too few independent {episode}s to tell this from chance."
    strongest = rows.sort_values("p", kind="stable").reset_index().to_dict("records")
    best, p = strongest[0], p_text(strongest[0]["p"])
    if groups < 2:
        if best["p"] >= SIGNIFICANT:
            return f"The difference from the other rows could be chance ({p}). {estimate.against}"
        differs = f"{_way(best).capitalize()} than on the other rows by more than chance"
        return f"{differs} ({p}){_years(best)}. {estimate.against}"
    allowing = f", allowing for {groups:,} groups" if groups > 2 else ""
    if best["p"] >= SIGNIFICANT:
        return f"The differences between the groups could be chance ({p}{allowing})."
    named = f"{name_of(best['index'])} is {_way(best)} than the other rows"
    said = [f"{named} by more than chance ({p}{allowing}){_years(best)}."]
    real = [row for row in strongest[1:] if row["p"] < SIGNIFICANT and groups > 2]
    for way in sorted(("higher", "lower"), key=lambda way: way != _way(best)):
        if also := [row["index"] for row in real if _way(row) == way]:
            lead = f"Also {way}" if way == _way(best) else way.capitalize()
            said.append(f"{lead}: {listed(list(map(name_of, also[:3])), 3, len(also))}.")
    return " ".join(said)


def group_name(keys: Mapping[str, Any], units: Mapping[str, Unit], hints: Mapping[str, ChartHints]) -> str:
    """What to call a group in a sentence. A weekday, month or hour goes by its name, as it does on a card."""

    def named(key: str, value: Any) -> str:
        unit = units.get(key, Unit.PLAIN)
        if isinstance(value, str):
            return value
        if unit is Unit.HOUR:
            return Format(unit, hour_starts=hints.get(key, ChartHints()).hour_starts)(value)
        if names := _NAMES.get(unit):
            return names[int(value)] if value in range(len(names)) else value_text(value)
        return f"{key} = {value_text(value)}"

    return f"'{', '.join(named(*pair) for pair in keys.items())}'" if keys else "One group"


def _way(row: Mapping[str, Any]) -> str:
    return "higher" if row["difference"] > 0 else "lower"


def _years(row: Mapping[str, Any]) -> str:
    return f", and it holds in {row['years_agreeing']} of {row['years']} years" if row["years"] > 1 else ""
