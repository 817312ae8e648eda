"""How a tool is declared."""

import json
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from barb_notebook.agents.advice import advice_for_a_model
from barb_notebook.agents.errors import Abandoned, ModelError
from barb_notebook.agents.messages import Json, ToolSpec
from barb_notebook.agents.privacy import without_paths
from barb_notebook.agents.trace import ToolRun
from barb_notebook.errors import BarbError

_FENCED = re.compile(r"\s*```\w*\n(.*)```\s*", re.DOTALL)
_TITLE_CHARACTERS = 120
TEXT: Json = {"type": "string"}
OBJECT: Json = {"type": "object", "additionalProperties": True}  # its fields are told in words


@dataclass(frozen=True)
class ToolOutput:
    text: str  # for the model; figures in the answer are checked against it and against `cell`
    result: Any = None  # for the user
    cell: str | None = None


@dataclass(frozen=True)
class Tool:
    """`schema` only describes the call to the model: `run` must check it, and raises BarbError."""

    name: str
    description: str
    schema: Json
    run: Callable[[Json], ToolOutput]
    # A small model fills in whatever a schema offers, so it is shown less than the tool takes.
    shown_schema: Json | None = None

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self.shown_schema or self.schema)

    @property
    def has_card(self) -> bool:
        """Any other tool shows only in the trace."""
        return "title" in self.schema["properties"]

    def title(self, arguments: Json) -> str:
        return " ".join(str(arguments.get("title") or self.name).split())[:_TITLE_CHARACTERS]

    def call(self, arguments: Json) -> ToolRun:
        """Forgives the habits of models that change no meaning: blank fields, fences and JSON inside text."""
        arguments = _tidied(arguments, self.schema)
        started, failed = time.perf_counter(), True
        try:
            output, failed = self.run(arguments), False
        except (ModelError, Abandoned):  # from a tool that itself calls a model
            raise
        except BarbError as error:
            output = ToolOutput(advice_for_a_model(str(error)))
        except Exception as error:  # such as a user's own function; the turn is already paid for
            output = ToolOutput(f"{type(error).__name__}: {error}")
        text, seconds = without_paths(output.text), time.perf_counter() - started
        return ToolRun(
            self.name, self.title(arguments), arguments, text, failed, output.result, output.cell, seconds
        )


def schema_of(fields: Json, required: Sequence[str] = ()) -> Json:
    return {"type": "object", "properties": fields} | ({"required": list(required)} if required else {})


def own_fields(arguments: Json, known: Sequence[str]) -> Json:
    """Without `title` and `symbol`. Ignoring an unknown field would answer another question."""
    if unknown := [name for name in arguments if name not in (*known, "title", "symbol")]:
        raise BarbError(f"This tool has no {', '.join(unknown)}. It takes {', '.join(known)}.")
    return {name: value for name, value in arguments.items() if name not in ("title", "symbol")}


def _tidied(value: Any, schema: Json) -> Any:
    kinds = {option.get("type") for option in schema.get("anyOf", [schema])}
    if isinstance(value, str):
        value = fenced[1] if (fenced := _FENCED.fullmatch(value)) else value
        if kinds & {"object", "array"} and value.lstrip().startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
    if isinstance(value, dict) and ("properties" in schema or OBJECT in schema.get("anyOf", [schema])):
        known = schema.get("properties", {})
        fields = {name: _tidied(field, known.get(name, _unlisted(field))) for name, field in value.items()}
        return {name: field for name, field in fields.items() if field not in (None, "", [], {})}
    if isinstance(value, list) and "items" in schema:
        return [_tidied(item, schema["items"]) for item in value]
    return value


def _unlisted(value: Any) -> Json:
    """No expression begins with a brace, so such text is an object."""
    return OBJECT if isinstance(value, dict) or str(value).lstrip().startswith("{") else {}
