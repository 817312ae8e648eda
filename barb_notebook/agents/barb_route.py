"""The Barb agent, which answers with Barb Script, and the reading of an indicator summary."""

from barb_notebook.agents import context
from barb_notebook.agents.errors import ModelError
from barb_notebook.agents.loop import MAX_ROUNDS, Stage, converse
from barb_notebook.agents.messages import UserMessage
from barb_notebook.agents.prompts import as_data, prompt
from barb_notebook.agents.signatures import tool_of
from barb_notebook.agents.tool import Tool
from barb_notebook.agents.tools.ask_user import ask_user
from barb_notebook.agents.tools.guides import read_guide
from barb_notebook.agents.tools.kit import market_tools
from barb_notebook.agents.tools.script_study import compact_run_query
from barb_notebook.agents.turn import Turn

_ALONE = "No other symbol is loaded. The user can add one with %barb load."


def barb_stage(turn: Turn, *more_tools: Tool) -> Stage:
    """The same for every question of a day, so that the provider can cache it."""
    dataset = turn.market.dataset
    system = prompt(
        "system_compact" if turn.compact else "system",
        symbol=as_data(dataset.instrument.symbol),
        instrument=context.instrument_facts(dataset, turn.today),
        symbols=prompt("other_symbols", symbols=turn.other_symbols) if turn.other_symbols else _ALONE,
        holidays=context.holiday_facts(dataset),
        events=context.event_facts(dataset.instrument),
        rounds=str(MAX_ROUNDS),
    )
    if turn.compact:
        return Stage("barb", system, (compact_run_query(turn.markets),))
    return Stage(
        "barb", system, (*market_tools(turn.markets), read_guide(), tool_of(ask_user, turn), *more_tools)
    )


def answer(turn: Turn, *more_tools: Tool) -> None:
    exchange = converse(turn, barb_stage(turn, *more_tools), turn.messages)
    turn.remembered = exchange.messages
    if (runs := [run for run in turn.trace.tools if not run.is_guide]) and all(run.failed for run in runs):
        turn.notes.add("every_call_failed")
    if exchange.text.strip() or turn.suggestions:
        return
    if not turn.trace.tools:
        raise ModelError("The model sent an empty reply. Ask again.")
    turn.notes.add("no_answer")


def explain(turn: Turn) -> None:
    system = prompt("explain", symbol=as_data(turn.market.instrument.symbol))
    if not converse(turn, Stage("explain", system), [UserMessage(turn.question)]).text.strip():
        raise ModelError("The model sent an empty reply. Ask again.")
