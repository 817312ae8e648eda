"""A query as DuckDB parsed it, and what can be read from its tree."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from barb_notebook.errors import BarbError
from barb_notebook.sql.limits import MOST_CHARACTERS
from barb_notebook.sql.sandbox import SqlError, sandbox
from barb_notebook.wording import shortened

Node = dict[str, Any]

ONLY_SELECT = (
    "Only a single SELECT can run (it may start with WITH or FROM). SQL here cannot change data or "
    "settings, read or write files, attach databases or load extensions."
)


@dataclass(frozen=True, eq=False)
class Statement:
    text: str
    root: Node

    @cached_property
    def nodes(self) -> list[Node]:
        return list(nodes_under(self.root))

    @cached_property
    def _by_type(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in self.nodes:
            if isinstance(kind := node.get("type"), str):
                found[kind].append(node)
        return found

    def of_type(self, kind: str) -> list[Node]:
        return self._by_type.get(kind, [])

    def calls(self, *names: str) -> list[Node]:
        return [node for node in self.of_type("FUNCTION") if function_name(node) in names]

    @cached_property
    def tables(self) -> set[str]:
        """Every name that follows FROM or JOIN, in lower case."""
        return {node["table_name"].lower() for node in self.of_type("BASE_TABLE")}

    @cached_property
    def own_tables(self) -> set[str]:
        """The names that its WITH clauses define."""
        entries = (entry for node in self.nodes for entry in node.get("cte_map", {}).get("map", []))
        return {entry["key"].lower() for entry in entries}

    @cached_property
    def columns(self) -> set[str | None]:
        return {column_name(node) for node in self.of_type("COLUMN_REF")}

    @cached_property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(node["identifier"] for node in self.of_type("VALUE_PARAMETER")))

    def texts(self, params: dict[str, Any]) -> list[str]:
        """Every piece of text that it holds, in quotes or in a variable."""
        listed = (item for value in params.values() if isinstance(value, list) for item in value)
        found = (*(text_of(node, params) for node in self.nodes), *listed)
        return list(dict.fromkeys(text for text in found if isinstance(text, str)))


def parse(text: str) -> Statement:
    if not isinstance(text, str):
        raise BarbError(f"SQL is text, not a {type(text).__name__}.")
    if len(text) > MOST_CHARACTERS:
        raise BarbError(f"The SQL has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}.")
    return _parsed(text)


@lru_cache(32)
def _parsed(text: str) -> Statement:
    if "\0" in text or text.encode(errors="ignore").decode() != text:
        raise BarbError("The SQL holds a character that is not text. Type it again.")
    try:
        parsed = json.loads(sandbox().parse(text))
    except RecursionError:
        raise BarbError("The SQL is nested too deeply. Split it into WITH clauses.") from None
    if parsed["error"] and parsed["error_type"] == "not implemented":
        pivot = " A PIVOT needs its values listed, as in ON year IN (2023, 2024)." * ("pivot" in text.lower())
        raise BarbError(ONLY_SELECT + pivot)
    if parsed["error"]:
        raise SqlError(f"Parser Error: {parsed['error_message']}{_pointer(text, parsed.get('position'))}")
    statements = parsed.get("statements", [])
    if not statements:
        raise BarbError("Write a query, such as: SELECT count(*) FROM ohlcv_daily")
    if len(statements) > 1:
        raise BarbError(ONLY_SELECT)
    return Statement(text, statements[0]["node"])


def nodes_under(tree: Any, stops_at: Callable[[Node], bool] | None = None) -> Iterator[Node]:
    pending = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, dict) and not (stops_at and item is not tree and stops_at(item)):
            yield item
            pending += reversed(item.values())
        elif isinstance(item, list):
            pending += reversed(item)


def function_name(node: Node) -> str:
    return node.get("function_name", "").lower()


def arguments(call: Node) -> list[Node]:
    return [argument["expression"] for argument in call.get("arguments", [])]


def column_name(node: Node) -> str | None:
    return node["column_names"][-1].lower() if node.get("type") == "COLUMN_REF" else None


def text_of(node: Node, params: dict[str, Any]) -> str | None:
    """The text that a node stands for, if it is quoted or a variable."""
    if node.get("type") == "VALUE_PARAMETER":
        return value if isinstance(value := params[node["identifier"]], str) else None
    literal = node.get("literal", {})
    return literal.get("text", "") if literal.get("kind") == "STRING" else None


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _pointer(text: str, position: str | None) -> str:
    if position is None:
        return ""
    before = text.encode()[: int(position)].decode(errors="ignore")
    line, column = before.count("\n"), len(before.rpartition("\n")[2])
    start = max(column - 60, 0)
    label = f"LINE {line + 1}: "
    shown = shortened(text.split("\n")[line][start:], 120)
    return f"\n\n{label}{shown}\n{' ' * (len(label) + column - start)}^"
