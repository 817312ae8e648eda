"""A tool's schema and checks, from the annotations of the function that runs it."""

from collections.abc import Callable
from functools import cache
from inspect import getdoc, signature
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema, create_model

from barb_notebook.agents.messages import Json
from barb_notebook.agents.prompts import prompt
from barb_notebook.agents.tool import OBJECT, TEXT, Tool, ToolOutput, schema_of
from barb_notebook.errors import BarbError
from barb_notebook.wording import shortened

Fields = Annotated[Json, WithJsonSchema(OBJECT)]
Words = Annotated[str, Field(pattern=r"\S"), WithJsonSchema(TEXT)]


def tool_of(run: Callable[..., ToolOutput], *bound: Any, has_card: bool = False) -> Tool:
    """A function as a tool. Its keyword-only arguments give the schema, and each call is checked by them.

    A model is told its docstring, or else `prompts/<name>.md`.
    """
    name, model = run.__name__, _arguments_of(run)

    def checked(arguments: Json) -> ToolOutput:
        # Ignoring an unknown field would answer another question.
        if unknown := [one for one in arguments if one not in (*model.model_fields, "title")]:
            raise BarbError(f"{name} has no {', '.join(unknown)}. It takes {', '.join(model.model_fields)}.")
        try:
            given = model.model_validate(arguments)
        except ValidationError as error:
            raise BarbError(f"{name} was called wrongly. {problems_in(error)}") from None
        return run(*bound, **dict(given))

    own, title = json_schema(model), {"title": TEXT} if has_card else {}
    schema = schema_of(own["properties"] | title, [*own.get("required", ()), *title])
    return Tool(name, getdoc(run) or prompt(name), schema, checked)


@cache
def _arguments_of(run: Callable[..., ToolOutput]) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (one.annotation, ... if one.default is one.empty else one.default)
        for name, one in signature(run).parameters.items()
        if one.kind is one.KEYWORD_ONLY
    }
    lenient = ConfigDict(coerce_numbers_to_str=True)
    return create_model(run.__name__, __config__=lenient, **fields)


def problems_in(error: ValidationError) -> str:
    def text(problem: Any) -> str:
        field = shortened(".".join(map(str, problem["loc"])))
        return f"{field}{': ' if field else ''}{problem['msg'].removeprefix('Value error, ')}"

    return "; ".join(map(text, error.errors())) + "."


def json_schema(model: type[BaseModel]) -> Json:
    """A model's schema in the plain form that every provider takes: no references, titles or nulls."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def plain(node: Any) -> Any:
        if isinstance(node, list):
            return [plain(item) for item in node]
        if not isinstance(node, dict):
            return node
        node = dict(node)
        if "$ref" in node:
            return plain({**definitions[node.pop("$ref").rpartition("/")[2]], **node})
        if options := [option for option in node.pop("anyOf", []) if option != {"type": "null"}]:
            if len(options) == 1:
                return plain({**options[0], **node})
            node["anyOf"] = options
        return {
            key: {name: plain(field) for name, field in value.items()}
            if key == "properties"
            else plain(value)
            for key, value in node.items()
            if key not in ("title", "default")
        }

    return plain(schema)
