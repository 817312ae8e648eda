"""A study that reads a file, as a tool. It is offered only once the user has named a file or its result."""

from functools import partial
from typing import get_type_hints

import barb_notebook as barb
from barb_notebook.agents.markets import Markets
from barb_notebook.agents.messages import Json
from barb_notebook.agents.named import NamedFile
from barb_notebook.agents.prompts import as_data, has_prompt, prompt
from barb_notebook.agents.tool import OBJECT, TEXT, Tool, ToolOutput, own_fields, schema_of
from barb_notebook.agents.tools.maps import with_ordered_maps
from barb_notebook.agents.tools.results import named_result
from barb_notebook.errors import BarbError
from barb_notebook.studies import Study


def file_tool(study: Study, markets: Markets) -> Tool | None:
    named = markets.named_by_user
    names = [name for name, one in named.items() if isinstance(one, NamedFile | _result_type(study))]
    if not names:
        return None
    listed = as_data(", ".join(names))
    description = (
        prompt(study.tool, names=listed) if has_prompt(study.tool) else f"{study.about} For {listed}."
    )
    objects = [*(name for follow_up in study.follow_ups for name in follow_up), "reading"]
    fields = {study.name: TEXT, **dict.fromkeys(objects, OBJECT)}
    schema = schema_of(fields | {"title": TEXT}, [study.name, "title"])
    return Tool(study.tool, description, schema, partial(_run, study, markets, list(fields)))


def _result_type(study: Study) -> type:
    return get_type_hints(getattr(barb, study.method))["return"]


def _run(study: Study, markets: Markets, known: list[str], arguments: Json) -> ToolOutput:
    given = own_fields(arguments, known)
    name, reading = str(given.pop(study.name, None)), given.pop("reading", {})
    method, *further = next((one for one in study.follow_ups if one[0] in given), ("",))
    if given.keys() - {method, *further} or "symbol" in arguments:
        choices = "; ".join(" with ".join(one) for one in study.follow_ups)
        raise BarbError(f"Give at most one of: {choices}. symbol goes in reading.")
    result = named_result(markets, name, reading, study)
    if not isinstance(result, _result_type(study)):
        raise BarbError(f"{name} is a {type(result).__name__}, not a {study.name}.")
    if method:
        result = getattr(result, method)(with_ordered_maps(given.pop(method)), **given)
    return ToolOutput(result.summary, result)
