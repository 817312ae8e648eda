"""Barb's tools for any MCP client, over stdio. The client brings the model, so no key is needed."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from barb_notebook import __version__
from barb_notebook.agents import context
from barb_notebook.agents.markets import Markets, magic_line
from barb_notebook.agents.messages import Json
from barb_notebook.agents.named import NamedFile
from barb_notebook.agents.privacy import without_paths
from barb_notebook.agents.prompts import prompt
from barb_notebook.agents.signatures import tool_of
from barb_notebook.agents.tool import Tool, ToolOutput
from barb_notebook.agents.tools.guides import read_guide
from barb_notebook.agents.tools.kit import market_tools
from barb_notebook.errors import BarbError
from barb_notebook.runtime.progress import watcher
from barb_notebook.wording import shortened
from barb_notebook.workspace import Workspace

# Claude Code shows a model only this much of a description.
_DESCRIPTION_CHARACTERS = 2_000
_SECONDS_BETWEEN_REPORTS = 1.0
_READ_ONLY = types.ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False)


def serve(workspace: Workspace, files: Mapping[str, str]) -> None:
    """Until the client closes the connection. A model may read `files`, and knows each only by its key."""
    named = {name: NamedFile(path) for name, path in files.items()}
    anyio.run(_serve, _Handlers(workspace, named))


async def _serve(handlers: "_Handlers") -> None:
    server = Server(
        "barb",
        version=__version__,
        instructions=prompt("mcp"),
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
    )
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


class _Handlers:
    """The tools are declared anew each time, so that bars and definitions saved meanwhile are seen."""

    def __init__(self, workspace: Workspace, files: dict[str, NamedFile]) -> None:
        self._workspace, self._files = workspace, files
        self._one_at_a_time = anyio.Lock()  # a query already uses every core

    async def list_tools(self, _: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_offered, await anyio.to_thread.run_sync(self._tools))))

    async def call_tool(self, request: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        doing = "Working"

        def watch(step: str) -> None:
            nonlocal doing
            doing = step
            anyio.from_thread.check_cancelled()

        async def report() -> None:
            for reports in count(1):
                await anyio.sleep(_SECONDS_BETWEEN_REPORTS)
                await request.session.report_progress(reports, message=doing)

        watcher.set(watch)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(report)
            # A cancelled call gives up its turn at once, and its work stops at the next step.
            async with self._one_at_a_time:
                call = partial(self._call, params.name, params.arguments or {})
                text, failed = await anyio.to_thread.run_sync(call, abandon_on_cancel=True)
            tasks.cancel_scope.cancel()
        if failed is None:
            raise MCPError(types.INVALID_PARAMS, text)
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    def _call(self, name: str, arguments: Json) -> tuple[str, bool | None]:
        """The text, and whether the tool failed. None says that there is no such tool."""
        try:
            tools = {tool.name: tool for tool in self._tools()}
        except BarbError as error:  # such as a mistake in barb.toml
            return without_paths(str(error)), True
        if name not in tools:
            return f"There is no tool '{shortened(name)}'. The tools are: {', '.join(tools)}.", None
        run = tools[name].call(arguments)
        cell = f"\n\nThe notebook cell that repeats this:\n```\n{run.cell}\n```" if run.cell else ""
        return run.output + cell, run.failed

    def _tools(self) -> list[Tool]:
        markets = Markets(None, self._workspace, named_by_user=self._files)
        tools = [*market_tools(markets), tool_of(describe_symbol, markets), tool_of(run_sql, markets)]
        whole = {tool.name: tool.description for tool in tools}
        return [*tools, read_guide(whole)]


def _offered(tool: Tool) -> types.Tool:
    if len(tool.description) > _DESCRIPTION_CHARACTERS:
        first, _, rest = tool.description.partition("\n")
        pointer = f"Unless this description ends with <end>, it was cut short: first read_guide {tool.name}."
        tool = replace(tool, description=f"{first}\n{pointer}\n{rest}\n<end>")
    # A title heads a card, and here there is none.
    schema = tool.schema | {
        "properties": {name: field for name, field in tool.schema["properties"].items() if name != "title"},
        "required": [name for name in tool.schema.get("required", []) if name != "title"],
    }
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=schema, annotations=_READ_ONLY
    )


def describe_symbol(markets: Markets, *, symbol: str | None = None) -> ToolOutput:
    """Gives a symbol's dates, sessions, tick, own columns, holidays and events."""
    dataset = markets.named(symbol).dataset
    today = markets.today_in(dataset.instrument.zone)
    facts = (
        context.instrument_facts(dataset, today),
        context.event_facts(dataset.instrument),
        context.holiday_facts(dataset),
    )
    return ToolOutput("\n\n".join(facts))


def run_sql(markets: Markets, *, symbol: str | None = None, sql: str) -> ToolOutput:
    market = markets.named(symbol)
    return ToolOutput(market.sql(sql).summary, cell=f"{magic_line('%%barb --sql', market)}\n{sql.strip()}")
