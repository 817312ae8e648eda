"""The Barb agent's tool for a question that Barb Script cannot express."""

from barb_notebook.agents.signatures import Words
from barb_notebook.agents.sql_route.intent import Intent
from barb_notebook.agents.sql_route.sql_agent import NO_FIT, any_fits, report_of, run_spec, run_template
from barb_notebook.agents.sql_route.understander import STAGE, NotUnderstood, clarify, understand
from barb_notebook.agents.tool import ToolOutput
from barb_notebook.agents.trace import SqlAnalysis
from barb_notebook.agents.turn import Turn
from barb_notebook.errors import BarbError

MOST_ANALYSES = 3  # each costs several model calls


def analyse_with_sql(turn: Turn, *, question: Words) -> ToolOutput:
    # It gives results only, since a model's prose here would count as a source. Each query has its own card.
    if turn.suggestions:
        raise BarbError("Not run: the user has been asked a question, so wait for the reply.")
    if len(turn.trace.analyses) >= MOST_ANALYSES:
        raise BarbError(f"Not run: a question may start at most {MOST_ANALYSES} SQL analyses.")
    turn.trace.analyses.append(analysis := SqlAnalysis(question))
    if turn.responder.has_saved(STAGE):
        return _as_saved(turn, analysis)
    analysis.spec = f"## Task\n{question}"
    return _by_spec(turn, Intent(type="data", detailed_spec=analysis.spec), analysis)


def _by_spec(turn: Turn, intent: Intent, analysis: SqlAnalysis) -> ToolOutput:
    runs, _ = run_spec(turn, intent, analysis, for_user=False)
    if not any_fits(runs):
        errors = [attempt.error for attempt in analysis.attempts if attempt.error]
        raise BarbError(f"{NO_FIT} The last error: {errors[-1]}" if errors else NO_FIT)
    return ToolOutput(report_of(runs))


def _as_saved(turn: Turn, analysis: SqlAnalysis) -> ToolOutput:
    """In answers saved by release 0.1.0, the Understander restated the request first."""
    try:
        intent = understand(turn, analysis)
    except NotUnderstood as error:
        raise BarbError(str(error)) from None
    if intent.needs_clarification:
        clarify(turn, intent)
        return ToolOutput("The user has been asked what they meant. Their next message is the reply.")
    if not intent.runs_sql:
        raise BarbError(f"SQL cannot answer this. {intent.response_text or ''}".strip())
    if intent.spec is None:
        return ToolOutput(report_of([run_template(turn, intent, analysis)]))
    return _by_spec(turn, intent, analysis)
