"""Everything that happened during one question, as plain objects."""

from dataclasses import dataclass, field
from typing import Any

from barb_notebook.agents.messages import Json, Reply, Request
from barb_notebook.agents.usage import Usage


@dataclass(frozen=True)
class ModelCall:
    stage: str
    request: Request
    reply: Reply | None  # None when the call failed; a replayed reply keeps its original usage
    usage: Usage  # what this call was charged
    seconds: float
    replayed: bool = False
    error: str | None = None


@dataclass(frozen=True)
class ToolRun:
    name: str
    title: str
    arguments: Json
    output: str  # the text that the model was given: a summary, or the error
    failed: bool = False
    result: Any = field(default=None, repr=False)  # what the user sees: a query's result, a backtest, ...
    cell: str | None = None  # a whole notebook cell, magic line included, that gives the same result
    seconds: float = 0.0


@dataclass
class Trace:
    calls: list[ModelCall] = field(default_factory=list)
    tools: list[ToolRun] = field(default_factory=list)
    # A route's own intermediate values by name, such as the SQL route's intent.
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def usage(self) -> Usage:
        return sum((call.usage for call in self.calls), Usage())
