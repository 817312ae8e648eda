"""From a conversation to a valid intent, with one more try after an invalid one."""

from barb_notebook.agents.errors import ModelError
from barb_notebook.agents.loop import Stage, converse
from barb_notebook.agents.messages import Message, UserMessage
from barb_notebook.agents.sql_route.intent import Intent, read_intent
from barb_notebook.agents.sql_route.prompts import understander_prompt
from barb_notebook.agents.tool import json_schema
from barb_notebook.agents.trace import SqlAnalysis
from barb_notebook.agents.turn import Turn
from barb_notebook.errors import BarbError

_TRIES = 2


class NotUnderstood(ModelError):
    """No reply of the Understander's was a valid intent."""


def understand(turn: Turn, messages: list[Message], analysis: SqlAnalysis, may_hand_off: bool) -> Intent:
    schema = json_schema(Intent)
    del schema["properties"]["search_condition"]  # accepted, but no longer asked for
    if not may_hand_off:
        del schema["properties"]["handoff"]
    system = understander_prompt(turn, may_hand_off)
    stage = Stage("understander", system, reply_schema=schema, shown=False, prefer="gemini")
    for _ in range(_TRIES):
        exchange = converse(turn, stage, messages)
        try:
            intent = read_intent(exchange.text, turn.market.dataset)
        except BarbError as error:
            analysis.rejected.append((exchange.text, str(error)))
            retry = UserMessage(
                f"That intent is invalid: {error}\nSend the whole JSON object again, corrected."
            )
            messages = [*messages, *exchange.messages, retry]
        else:
            analysis.intent = intent.model_dump(mode="json", exclude_defaults=True, exclude={"detailed_spec"})
            analysis.spec = intent.spec.text if intent.runs_sql and intent.spec else None
            return intent
    raise NotUnderstood(
        "The model twice failed to turn this question into a valid request. Reword it, or try another "
        f"model. It was last told: {analysis.rejected[-1][1]}"
    )
