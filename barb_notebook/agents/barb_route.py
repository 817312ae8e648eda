"""The Barb agent, which answers with Barb Script, and the reading of an indicator summary."""

from barb_notebook.agents import context
from barb_notebook.agents.errors import ModelError
from barb_notebook.agents.loop import MAX_ROUNDS, Stage, converse
from barb_notebook.agents.messages import UserMessage
from barb_notebook.agents.prompts import as_data, prompt
from barb_notebook.agents.tools import TOOLS
from barb_notebook.agents.turn import Turn


def barb_stage(turn: Turn) -> Stage:
    """The same for every question of a day, so that the provider can cache it."""
    dataset = turn.market.dataset
    system = prompt(
        "system_compact" if turn.compact else "system",
        symbol=as_data(dataset.instrument.symbol),
        instrument=context.instrument_facts(dataset, turn.today),
        holidays=context.holiday_facts(dataset),
        events=context.event_facts(dataset.instrument),
        rounds=str(MAX_ROUNDS),
    )
    return Stage("barb", system, tuple(tool for tool in TOOLS if tool.compact_arguments or not turn.compact))


def answer(turn: Turn, stage: Stage | None = None) -> None:
    exchange = converse(turn, stage or barb_stage(turn), turn.messages)
    turn.remembered = exchange.messages
    if turn.trace.tools and all(run.failed for run in turn.trace.tools):
        turn.notes.append(
            "Every tool call for this question failed, so no new result stands behind the answer."
        )
    if exchange.text.strip() or turn.suggestions:
        return
    if not turn.trace.tools:
        raise ModelError("The model sent an empty reply. Ask again.")
    turn.notes.append("The model ended without writing an answer.")


def explain(turn: Turn) -> None:
    system = prompt("explain", symbol=as_data(turn.market.instrument.symbol))
    if not converse(turn, Stage("explain", system), [UserMessage(turn.question)]).text.strip():
        raise ModelError("The model sent an empty reply. Ask again.")
