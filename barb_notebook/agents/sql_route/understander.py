"""From a conversation to a valid intent, with one more try after an invalid one."""

from barb_notebook.agents.errors import ModelError
from barb_notebook.agents.loop import Stage, converse
from barb_notebook.agents.messages import Json, UserMessage
from barb_notebook.agents.providers.table import GOOGLE
from barb_notebook.agents.signatures import json_schema
from barb_notebook.agents.sql_route.intent import Intent, read_intent
from barb_notebook.agents.sql_route.prompts import understander_prompt
from barb_notebook.agents.trace import SqlAnalysis
from barb_notebook.agents.turn import Turn
from barb_notebook.errors import BarbError

STAGE = "understander"
_TRIES = 2


class NotUnderstood(ModelError):
    """No reply of the Understander's was a valid intent."""


def intent_schema() -> Json:
    schema = json_schema(Intent)
    del schema["properties"]["search_condition"]  # accepted, but no longer asked for
    return schema


def understand(turn: Turn, analysis: SqlAnalysis) -> Intent:
    stage = Stage(STAGE, understander_prompt(turn), reply_schema=intent_schema(), shown=False, prefer=GOOGLE)
    messages = turn.text_messages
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


def clarify(turn: Turn, intent: Intent) -> str:
    """Returns what was asked, with the suggestions, so that a reply of 'the second' can be understood."""
    question = intent.clarification_question or ""
    turn.clarify(question, [" ".join(text.split()) for text in intent.suggestions])
    return "\n".join([question, *(f"- {text}" for text in turn.suggestions)])
