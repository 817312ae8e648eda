"""Every tool that reads bars and needs no model of its own."""

from collections.abc import Callable
from dataclasses import replace

from barb_notebook.agents.context import MOST_SYMBOLS_DATED
from barb_notebook.agents.markets import Markets
from barb_notebook.agents.signatures import tool_of
from barb_notebook.agents.tool import TEXT, Tool
from barb_notebook.agents.tools import script_study
from barb_notebook.agents.tools.file_study import file_tool
from barb_notebook.agents.tools.guides import reports_in_brief
from barb_notebook.agents.tools.list_events import list_events
from barb_notebook.agents.tools.list_symbols import list_symbols
from barb_notebook.agents.tools.results import estimate_risk
from barb_notebook.agents.tools.run_backtest import run_backtest
from barb_notebook.agents.tools.study import command_tool
from barb_notebook.studies import STUDIES, Study

# These say more than their rows can: the fields of Barb Script, or every report.
_SPELLED_OUT: dict[str, Callable[[Study, Markets], Tool | None]] = {
    "query": script_study.run_query,
    "backtest": run_backtest,
    "discover": script_study.discover,
    "report": lambda study, markets: command_tool(study, markets, reports_in_brief()),
}


def market_tools(markets: Markets) -> list[Tool]:
    tools = []
    for name, study in STUDIES.items():
        declare = _SPELLED_OUT.get(name, file_tool if study.file else command_tool)
        if study.tool and (tool := declare(study, markets)):
            tools.append(_with_symbol(tool) if study.reads_market else tool)
    is_in_prompt = markets.current and len(markets.symbols) <= MOST_SYMBOLS_DATED
    tools += [tool_of(estimate_risk, markets, has_card=True), tool_of(list_events, markets)]
    return [*tools, *([] if is_in_prompt else [tool_of(list_symbols, markets)])]


def _with_symbol(tool: Tool) -> Tool:
    return replace(tool, schema=tool.schema | {"properties": {"symbol": TEXT} | tool.schema["properties"]})
