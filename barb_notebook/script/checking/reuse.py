"""Checking a question once for all bars that are laid out alike, as a database prepares a statement.

Only the checked expressions are kept, never a value. They are not kept if checking had to look at the bars.
"""

from collections.abc import Callable, Hashable, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from barb_notebook.frames.setting import Setting
from barb_notebook.script.across import symbols_asked
from barb_notebook.script.checking.literals import Variables
from barb_notebook.script.parsing.problems import Problems
from barb_notebook.script.registry import words_in_force

T = TypeVar("T")

_MOST_KEPT = 32
_PLAIN = (bool, int, float, str, type(None))


class _Checked(NamedTuple):
    made: Any
    variables: Mapping[str, Any]


_checked: dict[Hashable, _Checked] = {}
_looks_at_bars: ContextVar[list[bool] | None] = ContextVar("looks_at_bars", default=None)


def checked_once(
    question: Hashable, setting: Setting, variables: Variables, problems: Problems, check: Callable[[], T]
) -> T:
    """What `check` gives, or gave for the same question, variables and words. Never change it."""
    layout = (
        setting.instrument.unnamed,
        setting.timeframe,
        setting.dataset.intraday is None,
        setting.extras,
        setting.jumps.own_prices,
    )
    key = (question, layout, symbols_in_sight(setting), words_in_force())
    if (known := _checked.get(key)) and variables.read_again(known.variables):
        return known.made
    looks: list[bool] = []
    token = _looks_at_bars.set(looks)
    try:
        made = check()
    finally:
        _looks_at_bars.reset(token)
    if not (looks or problems.found) and all(type(value) in _PLAIN for value in variables.used.values()):
        if len(_checked) >= _MOST_KEPT:
            _checked.clear()
        _checked[key] = _Checked(made, dict(variables.used))
    return made


def symbols_in_sight(setting: Setting) -> tuple[bool, tuple[str, ...]]:
    """Whether the question is put to many symbols, and those symbols or else this one."""
    asked, own = symbols_asked(), setting.instrument.symbol
    return bool(asked), tuple(asked if own in asked else sorted({own, *asked}))


def looking_at_bars() -> None:
    """What is being checked holds for these bars alone."""
    if (looks := _looks_at_bars.get()) is not None:
        looks.append(True)
