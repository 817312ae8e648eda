"""A study's row as a tool."""

import re
import shlex
from dataclasses import replace
from functools import partial
from typing import Any

from barb_notebook.agents.markets import Markets, magic_line
from barb_notebook.agents.messages import Json
from barb_notebook.agents.prompts import has_prompt, prompt
from barb_notebook.agents.tool import OBJECT, TEXT, Tool, ToolOutput, own_fields, schema_of
from barb_notebook.agents.tools.results import RESULT, host_of, label_of, offered_arguments
from barb_notebook.errors import BarbError
from barb_notebook.results import unique
from barb_notebook.studies import Argument, Host, Study
from barb_notebook.wording import did_you_mean, shortened

_KINDS: dict[str, Json] = {"number": {"type": "number"}, "result": RESULT}


def command_tool(study: Study, markets: Markets, description: str = "") -> Tool:
    """For a study that has a command. The arguments of one of its kinds come as `parameters`."""
    asked = offered_arguments(study)
    fields = {one.name: _field(one) for one in asked} | ({"parameters": OBJECT} if study.kinds else {})
    required = [*(one.name for one in asked if one.place != "named"), "title"]
    schema = schema_of(fields | {"title": TEXT}, required)
    description = description or (prompt(study.tool) if has_prompt(study.tool) else study.about)
    return Tool(study.tool, description, schema, partial(_run_command, study, markets, list(fields)))


def _field(argument: Argument) -> Json:
    field = _KINDS.get(argument.kind, TEXT)
    return {"type": "array", "items": field} if argument.place == "many" else field


def _run_command(study: Study, markets: Markets, known: list[str], arguments: Json) -> ToolOutput:
    values = own_fields(arguments, known)
    for argument in study.arguments:
        wanted = list if argument.place == "many" else object
        if argument.place != "named" and not (
            argument.name in values and isinstance(values[argument.name], wanted)
        ):
            raise BarbError(f"{study.tool} needs `{argument.name}`{', a list' * (wanted is list)}.")
        if argument.kind in ("text", "words") and argument.name in values and wanted is object:
            values[argument.name] = str(values[argument.name])
    if study.of_kind:
        if not isinstance(further := values.pop("parameters", {}), dict):
            raise BarbError(f"{study.tool} takes its `parameters` as an object.")
        kind, shared = study.of_kind(study, values[study.arguments[0].name]), len(study.arguments)
        given = {name: value for name, value in further.items() if value not in (None, "")}
        names = [argument.name for argument in kind.arguments[shared:]]
        if unknown := [shortened(name) for name in given if name not in names]:
            raise BarbError(
                f"It has no parameter '{unknown[0]}'.{did_you_mean(unknown[0], names)} "
                f"It takes {', '.join(names)}."
            )
        study, values = kind, values | given
    host = host_of(markets, arguments.get("symbol"))
    result = study.run(*_labelled(study, values, host))
    return ToolOutput(result.summary, result, _line_of(study, values, host))


def _labelled(study: Study, values: Json, host: Host) -> tuple[Json, Host]:
    """A study calls its results by the words that it is given for them, which here are their titles."""
    for argument in (one for one in study.arguments if one.names):
        given = values[argument.name]
        labels = unique(label_of(one) or f"Result {place}" for place, one in enumerate(given, 1))
        found = dict(zip(labels, map(host.result, given), strict=True))
        return values | {argument.name: labels}, replace(host, result=found.__getitem__)
    return values, host


def _line_of(study: Study, values: Json, host: Host) -> str | None:
    """The command that repeats a call, unless it read a result that has no variable in the notebook."""
    words: list[Any] = ["%barb", study.name]
    for argument in (one for one in study.arguments if one.name in values):
        value = values[argument.name]
        if argument.kind == "result":
            names = [
                re.fullmatch(r"@(\w+)", str(one)) for one in (value if argument.place == "many" else [value])
            ]
            if not all(names):
                return None
            value = [name[1] for name in names if name] if argument.place == "many" else value[1:]
        if argument.place != "named":
            words += value if argument.place == "many" else [value]
        else:
            words += [f"{argument.flag}={value}"] if str(value).startswith("-") else [argument.flag, value]
    line = shlex.join(map(str, words))
    return magic_line(line, host.market()) if study.reads_market else line
