"""A result as the argument of a tool, and the risk of any account."""

import json
import re
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

import barb_notebook as barb
from barb_notebook.agents.markets import Markets
from barb_notebook.agents.messages import Json
from barb_notebook.agents.named import NamedFile, find_named
from barb_notebook.agents.signatures import Fields
from barb_notebook.agents.tool import OBJECT, TEXT, ToolOutput, own_fields
from barb_notebook.agents.tools.maps import with_ordered_maps
from barb_notebook.backtest import MONTE_CARLO, Account
from barb_notebook.errors import BarbError
from barb_notebook.studies import Argument, Host, Study, file_tools, is_script, run_script

RESULT = {"anyOf": [OBJECT, TEXT]}


def result_of(markets: Markets, symbol: Any, given: Any) -> Any:
    """From the arguments of run_backtest, from Barb Script, or by the name that the user gave.

    `symbol` is for one that names none.
    """
    if not isinstance(given, dict | str):
        raise BarbError("Give each result as the arguments of run_backtest, or as the user's @name.")
    if isinstance(given, str) and not is_script(given):
        return named_result(markets, given, {})
    for name, study in file_tools().items():
        if isinstance(given, dict) and name in given:
            reading = own_fields(given, [name, "reading"]).get("reading", {})
            return named_result(markets, str(given[name]), reading, study)
    symbol = given.get("symbol", symbol) if isinstance(given, dict) else symbol
    asked = with_ordered_maps(own_fields(given, list(given))) if isinstance(given, dict) else given
    return run_script(asked, {}, host_of(markets, symbol))


def named_result(markets: Markets, name: str, reading: Any, study: Study | None = None) -> Any:
    """A file is read by `study`, or else by the first that reads files, with the choices in `reading`."""
    found = find_named(markets.named_by_user, name.strip())
    if not isinstance(reading, dict) or (reading and not isinstance(found, NamedFile)):
        raise BarbError("`reading` is an object, and only for a file.")
    if not isinstance(found, NamedFile):
        return found
    study = study or next(iter(file_tools().values()))
    assert study.file is not None
    own_fields(reading, [one.name for one in offered_arguments(study)])
    path = [found.path] if study.file.place == "many" else found.path
    try:
        return study.run(reading | {study.file.name: path}, host_of(markets, None))
    except (BarbError, OSError) as error:
        raise BarbError(found.unnamed_in(str(error))) from None


def offered_arguments(study: Study) -> list[Argument]:
    """Those that a model may choose freely."""
    return [one for one in study.arguments if one.is_typed and one.kind != "file" and not one.is_private]


def host_of(markets: Markets, symbol: Any) -> Host:
    return Host(
        partial(markets.named, symbol),
        partial(markets.runner, symbol, True),
        partial(result_of, markets, symbol),
        lambda: markets.home,
        lambda: markets.outside_home,
    )


def label_of(given: Any) -> str | None:
    """What the card calls a result."""
    text = given.get("title") if isinstance(given, dict) else None if ": " in str(given) else given
    return " ".join(re.sub(r"[@:{/\\]", " ", str(text)).split()) if text else None


def estimate_risk(
    markets: Markets,
    *,
    symbol: str | None = None,
    results: Annotated[list[Annotated[Any, WithJsonSchema(RESULT)]], Field(min_length=1)],
    monte_carlo: Fields | None = None,
    evaluation: Fields | None = None,
) -> ToolOutput:
    if monte_carlo and evaluation:
        raise BarbError("estimate_risk takes `monte_carlo` or `evaluation`, not both.")
    found = [result_of(markets, symbol, one) for one in results]
    account = barb.combine(*found) if found[1:] else found[0]
    if not isinstance(account, Account):
        raise BarbError(f"It takes a backtest, a portfolio or a journal, not a {type(account).__name__}.")
    if evaluation:
        result: Any = account.evaluate(**_numbers(evaluation))
    else:
        result = account.monte_carlo(**_numbers(own_fields(monte_carlo or {}, list(MONTE_CARLO))))
    return ToolOutput(result.summary, result)


def _numbers(terms: Json) -> Json:
    """A model that writes a strategy's numbers as text does so here too."""
    read = {}
    for name, value in terms.items():
        with suppress(TypeError, ValueError):
            read[name] = json.loads(value)
    return terms | read
