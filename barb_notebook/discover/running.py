"""Running a search."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.data.dataset import Dataset
from barb_notebook.discover.discovery import Discovery
from barb_notebook.discover.library import library_for
from barb_notebook.discover.outcomes import contained, distances_in
from barb_notebook.discover.request import Search, read_request
from barb_notebook.discover.scoring import Advance, Scores, are_near_copies, score
from barb_notebook.engine.kinds import Kind, as_condition, as_floats, is_condition
from barb_notebook.errors import BarbError
from barb_notebook.frames.frame import Frame, build_frame
from barb_notebook.frames.reported import checked_period, reported_bars
from barb_notebook.frames.setting import FindDataset, Setting
from barb_notebook.notes import Note, note
from barb_notebook.results.context import Context
from barb_notebook.results.units import Unit
from barb_notebook.results.verdicts import SIGNIFICANT
from barb_notebook.runtime.progress import progress_bar
from barb_notebook.script import QueryResult, all_functions, plan_query, run_query, taken_names_in
from barb_notebook.script.for_fields import Problems, Variables, tokens_of
from barb_notebook.script.for_graphs import (
    BROKEN,
    Checker,
    Evaluator,
    Node,
    Read,
    Scope,
    bars_a_date,
    bars_ahead,
    note_left_out,
    partial_rows,
    per_row,
)
from barb_notebook.stats.clusters import Overlap
from barb_notebook.wording import counted

_FEWEST_DATES, _MOST_ROWS = 30, 500_000
_FEWEST_ROWS = 10  # on each side of a library condition
_MOST_PAIRS_LISTED, _MOST_PAIRS_LOOKED_AT = 50, 500
_CONDITIONS_AT_ONCE = 40
_FEW_BLOCKS = 30


@dataclass(frozen=True)
class Condition:
    source: str
    meaning: str
    node: Node
    is_own: bool


def discover(
    dataset: Dataset,
    query: str | Mapping[str, Any],
    params: Mapping[str, Any] | None = None,
    others: FindDataset | None = None,
) -> Discovery:
    request = read_request(query, Variables(params))
    plan, problems = plan_query(dataset, request.rows, params, others), Problems()
    setting, frame = plan.setting, build_frame(plan.setting)
    scope = Scope.of_frame(frame, reported_bars(frame, plan.period), causal=True)
    causal = Checker(setting, Variables(), problems, causal=True)
    where = request.rows.steps[0].where
    passes = causal.check("where", where or "true", Kind.CONDITION)
    conditions = [
        Condition(source, name, causal.check(f"discover.conditions.{name}", source, Kind.CONDITION), True)
        for name, source in request.conditions.items()
    ]
    outcome, notes = _checked_outcome(request, scope, problems)
    holdout = slice(0, 0)
    with problems.within("discover.holdout"):
        holdout = (
            reported_bars(frame, checked_period(setting, request.holdout)) if request.holdout else holdout
        )
    problems.raise_any()
    if request.library:
        conditions += library_conditions(causal, setting)

    raw = Evaluator(Scope.of_frame(frame, scope.period)).value(outcome)
    values, ahead = as_floats(raw), bars_ahead(outcome, setting)
    usable = (as_condition(Evaluator(scope).value(passes)) == 1) & ~np.isnan(values)
    read = [outcome, passes, *(condition.node for condition in conditions if condition.is_own)]
    partial = partial_rows(scope, read, also=[Read(-1, -1)] * request.library)
    offered = np.concatenate(_split(usable, scope.period, holdout, math.ceil(ahead)))
    note_left_out(left_out := Scope.of_frame(frame, scope.period), np.intersect1d(offered, partial))
    usable[partial] = False
    searched, held = _split(usable, scope.period, holdout, math.ceil(ahead))
    dates = np.unique(frame.column("date"), return_inverse=True)[1][searched]
    _check_rows(values[searched], dates, held, request)

    with _progress() as advance:
        holds = holds_on(conditions, scope, np.concatenate([searched, held]), advance)
        conditions, holds = worth_trying(conditions, holds, slice(len(searched)))
        per_date = bars_a_date(setting)
        overlap = Overlap(ahead / per_date, 1 / per_date)
        scores = score(holds[:, : len(searched)], values[searched], dates, overlap, advance)
    found = findings(conditions, scores, holds, values[searched], values[held])

    asked = _asked_of_rows(dataset, request, params, others)
    notes += [
        one for one in asked.notes if one.code not in ("look_ahead", "null_values", "left_out", "incomplete")
    ]
    return Discovery(
        request,
        found,
        _context(frame, searched),
        [*left_out.notes, *notes, *limits(found, scores)],
        unit=Unit.SHARE if is_condition(raw) else asked.units["outcome"],
        tried=len(scores.first),
        rows=len(searched),
        holdout_rows=len(held),
        blocks=scores.blocks,
    )


@contextmanager
def _progress() -> Iterator[Advance]:
    """Working out the conditions and scoring them each count as half."""
    done = 0.0
    with progress_bar("Searching", 100, "%") as bar:

        def advance(share_of_half: float) -> None:
            nonlocal done
            done += 50 * share_of_half
            bar.update(min(round(done), 100) - bar.n)

        yield advance


def _checked_outcome(request: Search, scope: Scope, problems: Problems) -> tuple[Node, list[Note]]:
    field, setting, distances = "discover.outcome", scope.setting, []
    outcome = Checker(setting, Variables(), problems).check(field, request.outcome)
    with problems.within(field):
        if not outcome.kind.is_numeric:
            raise BarbError(f"An outcome is a number or a condition, and this is {outcome.kind.phrase}.")
        for distance in [] if outcome is BROKEN else distances_in(outcome, setting.timeframe.is_intraday):
            values = as_floats(Evaluator(Scope.of_frame(scope.bars, scope.period)).value(distance))
            if (values > 0).any() and (values < 0).any():
                raise contained(distance, "is a move that is known at the bar")
            distances.append(distance.text)
    return outcome, [note("known_distance", distance=", ".join(distances))] if distances else []


def library_conditions(checker: Checker, setting: Setting) -> list[Condition]:
    """A condition that needs minutes, volume or a session that this market lacks is left out.

    So is one with a name that the user has taken, since it would not be what its meaning says.
    """
    library = library_for(setting)
    taken = {name.lower() for name in taken_names_in(" ".join(library))}
    usable = {
        source: meaning for source, meaning in library.items() if taken.isdisjoint(re.findall(r"\w+", source))
    }
    checked = (
        Condition(source, meaning, checker.check("library", source, Kind.CONDITION), False)
        for source, meaning in (_definitions() | usable).items()
    )
    return [condition for condition in checked if condition.node is not BROKEN]


def _definitions() -> dict[str, str]:
    """The user's named expressions that need no argument. Those that are no conditions fail their check."""
    plain = (f for f in all_functions() if f.definition and not f.parameters)
    return {function.name: function.name for function in plain}


def _split(usable: np.ndarray, period: slice, holdout: slice, ahead: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to search, none of whose outcomes reach into the holdout, and the holdout's rows."""
    rows = np.flatnonzero(usable)
    in_period = (period.start <= rows) & (rows < period.stop)
    touches = (holdout.start - ahead <= rows) & (rows < holdout.stop)
    return rows[in_period & ~touches], rows[(holdout.start <= rows) & (rows < holdout.stop)]


def _check_rows(values: np.ndarray, dates: np.ndarray, held: np.ndarray, request: Search) -> None:
    outside = " outside the holdout" if request.holdout else ""
    if (count := len(np.unique(dates))) < _FEWEST_DATES:
        raise BarbError(
            f"The outcome is known on {counted(count, 'date')}{outside}, and a search needs {_FEWEST_DATES}. "
            "Widen the period or the where, or load more bars."
        )
    if len(values) + len(held) > _MOST_ROWS:
        raise BarbError(
            f"There are {len(values) + len(held):,} rows, and a search takes {_MOST_ROWS:,}. Use longer "
            "bars, or choose a time of day with where."
        )
    if request.holdout and not len(held):
        raise BarbError(f"No row of the holdout, {request.holdout}, has an outcome. Choose other dates.")
    if np.ptp(values) == 0:
        raise BarbError(
            f"The outcome is {values[0]:g} on every row{outside}, so there is nothing to predict."
        )


def holds_on(conditions: list[Condition], scope: Scope, rows: np.ndarray, advance: Advance) -> np.ndarray:
    """A condition that is null does not hold."""
    holds = np.empty((len(conditions), len(rows)), bool)
    for start in range(0, len(conditions), _CONDITIONS_AT_ONCE):
        nodes = [condition.node for condition in conditions[start : start + _CONDITIONS_AT_ONCE]]
        for index, values in enumerate(Evaluator(scope).each(nodes), start):
            holds[index] = as_condition(per_row(values, scope.length)[rows]) == 1
            advance(1 / len(conditions))
    return holds


def worth_trying(
    conditions: list[Condition], holds: np.ndarray, searched: np.ndarray | slice
) -> tuple[list[Condition], np.ndarray]:
    """The user's own, and the library's that hold on enough of the searched rows and fail on enough."""
    counts, rows = holds[:, searched].sum(axis=1), holds[:, searched].shape[1]
    is_tried = (np.minimum(counts, rows - counts) >= _FEWEST_ROWS) | np.array(
        [c.is_own for c in conditions], bool
    )
    return [conditions[n] for n in np.flatnonzero(is_tried)], holds[is_tried]


def findings(
    conditions: list[Condition], scores: Scores, holds: np.ndarray, searched: np.ndarray, held: np.ndarray
) -> pd.DataFrame:
    tests = _listed(conditions, scores, holds[:, : len(searched)])
    parts = [[conditions[i] for i in dict.fromkeys((scores.first[t], scores.second[t]))] for t in tests]
    masks = holds[scores.first[tests]] & holds[scores.second[tests]]
    value, rest = _means(masks[:, : len(searched)], searched)
    later = np.subtract(*_means(masks[:, len(searched) :], held))
    is_confirmed = later * (value - rest) > 0 if len(held) else True
    return pd.DataFrame(
        {
            "condition": [" and ".join(_operand(c.source, len(both)) for c in both) for both in parts],
            "rows": masks[:, : len(searched)].sum(axis=1),
            "value": value,
            "rest": rest,
            "difference": value - rest,
            "p": scores.p[tests],
            "holdout_difference": later,
            "real": (scores.p[tests] < SIGNIFICANT) & is_confirmed,
            "meaning": [" + ".join(condition.meaning for condition in both) for both in parts],
            "is_own": [len(both) == 1 and both[0].is_own for both in parts],
        }
    )


def _listed(conditions: list[Condition], scores: Scores, holds: np.ndarray) -> np.ndarray:
    """The tests to list, strongest first: each condition, and the best pairs that improve on both parts.

    Of near-copies the strongest stays, unless another is the user's own. Those all stay.
    """
    strength, count = scores.strength, len(conditions)
    order = np.argsort(-strength, kind="stable")
    improves = strength > np.maximum(strength[scores.first], strength[scores.second])
    singles = sorted(order[order < count].tolist(), key=lambda test: not conditions[test].is_own)
    tests = np.array([*singles, *order[improves[order]][:_MOST_PAIRS_LOOKED_AT]])
    packed = np.packbits(holds, axis=1)
    masks = packed[scores.first[tests]] & packed[scores.second[tests]]
    rows, kept = np.bitwise_count(masks).sum(axis=1), np.zeros(len(tests), bool)
    for place, mask in enumerate(masks):
        both = np.bitwise_count(masks[kept] & mask).sum(axis=1)
        is_own = place < count and conditions[tests[place]].is_own
        kept[place] = is_own or not are_near_copies(both, rows[kept], rows[place], holds.shape[1]).any()
    kept[count:] &= np.cumsum(kept[count:]) <= _MOST_PAIRS_LISTED
    return order[np.isin(order, tests[kept])]


def _means(masks: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """On the rows of each mask, and on the others."""
    rows, sums = masks.sum(axis=1), np.array([values[mask].sum() for mask in masks])
    with np.errstate(all="ignore"):
        return sums / rows, np.where(rows < len(values), (values.sum() - sums) / (len(values) - rows), np.nan)


def _operand(source: str, joined: int) -> str:
    has_or = any(token[:2] == ("symbol", "or") for token in tokens_of(source))
    return f"({source})" if joined > 1 and has_or else source


def _asked_of_rows(
    dataset: Dataset, request: Search, params: Mapping[str, Any] | None, others: FindDataset | None
) -> QueryResult:
    """The outcome and the user's conditions as a plain query, which has the notes on holes and rolls."""
    own = {f"own_{index}": source for index, source in enumerate(list(request.conditions.values())[:100])}
    mapped = {"map": own | {"outcome": request.outcome}, "columns": "outcome"}
    return run_query(dataset, request.rows.to_dict() | mapped, params, others)


def _context(frame: Frame, rows: np.ndarray) -> Context:
    return Context.of(frame, slice(int(rows[0]), int(rows[-1]) + 1))


def limits(found: pd.DataFrame, scores: Scores) -> list[Note]:
    notes = []
    if constant := found["meaning"][found["difference"].isna()].tolist():
        notes.append(note("constant_condition", conditions=constant))
    if scores.blocks < _FEW_BLOCKS:
        notes.append(note("few_blocks", count=scores.blocks))
    return notes
