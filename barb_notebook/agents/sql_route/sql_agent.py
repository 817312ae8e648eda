"""Running an intent's SQL: from a template, or written and repaired by a model."""

import re
import time
from collections.abc import Callable

from pydantic import BaseModel, Field

from barb_notebook.agents.loop import Stage, converse
from barb_notebook.agents.markets import magic_line
from barb_notebook.agents.messages import Json, UserMessage
from barb_notebook.agents.signatures import json_schema
from barb_notebook.agents.sql_route.intent import Intent
from barb_notebook.agents.sql_route.prompts import sql_agent_prompt
from barb_notebook.agents.tool import Tool, ToolOutput
from barb_notebook.agents.trace import SqlAnalysis, SqlAttempt, ToolRun
from barb_notebook.agents.turn import Turn
from barb_notebook.errors import BarbError
from barb_notebook.instruments.clock import date_of
from barb_notebook.instruments.instrument import WHOLE_DAY
from barb_notebook.sql import SqlResult

NO_FIT = "No query gave the result that the question needs."
_DESCRIPTION = "Runs one DuckDB SELECT. The user sees its whole table under `title`, and you get a summary."

_WRITTEN_SQL = re.compile(r"```sql\s(.+?)```|\A\s*((?:SELECT|select|(?i:with \w+ as))\s.+)", re.DOTALL)


class Arguments(BaseModel):
    sql: str
    title: str
    side_check: bool = Field(False, description="True for a sanity check, which need not fit the spec.")


def run_template(turn: Turn, intent: Intent, analysis: SqlAnalysis) -> ToolRun:
    template = intent.template(turn.market.dataset)
    tool = _sql_tool(lambda arguments: _attempt(turn, analysis, template.sql, template.run))
    title = intent.title or f"{turn.market.symbol} statistics: {intent.granularity}"
    run = turn.run_tool(tool, {"sql": template.sql, "title": title})
    if run.failed:
        raise BarbError(run.output)
    return run


def run_spec(turn: Turn, intent: Intent, analysis: SqlAnalysis, for_user: bool) -> tuple[list[ToolRun], str]:
    """The runs that gave a result, and the model's last words."""

    def run(arguments: Json) -> ToolOutput:
        sql = arguments.get("sql")
        if not isinstance(sql, str):
            raise BarbError("run_sql needs `sql`, the text of one SELECT.")
        return _attempt(turn, analysis, sql, lambda: _checked(turn, intent, sql, _is_side_check(arguments)))

    assert intent.spec is not None
    tool = _sql_tool(run)
    stage = Stage("sql", sql_agent_prompt(turn, intent.spec, for_user), (tool,), shown=for_user)
    earlier = len(turn.trace.tools)
    # The question may be only a reply, such as "RTH", so whoever answers the user sees what led to it.
    assignment = [*(turn.text_messages[:-1] if for_user else []), UserMessage(_assignment(turn, intent))]
    exchange = converse(turn, stage, assignment)
    if not analysis.attempts and (written := _WRITTEN_SQL.search(exchange.text)):
        ran = turn.run_tool(tool, {"sql": written[1] or written[2], "title": intent.title})
        report = UserMessage(f"(That SQL was run. Call run_sql for any more. It gave:\n{ran.output})")
        exchange = converse(turn, stage, [*assignment, *exchange.messages, report])
    return [run for run in turn.trace.tools[earlier:] if not run.failed], exchange.text


def any_fits(runs: list[ToolRun]) -> bool:
    return any(not _is_side_check(run.arguments) for run in runs)


def report_of(runs: list[ToolRun]) -> str:
    return "\n\n".join(f"SQL:\n{run.arguments['sql'].strip()}\nResult:\n{run.output}" for run in runs)


def _is_side_check(arguments: Json) -> bool:
    return arguments.get("side_check") is True


def _sql_tool(run: Callable[[Json], ToolOutput]) -> Tool:
    return Tool("run_sql", _DESCRIPTION, json_schema(Arguments), run)


def _attempt(turn: Turn, analysis: SqlAnalysis, sql: str, run: Callable[[], SqlResult]) -> ToolOutput:
    started = time.perf_counter()
    try:
        result = run()
    except BarbError as error:
        analysis.attempts.append(SqlAttempt(sql, str(error), None, time.perf_counter() - started))
        raise
    analysis.attempts.append(SqlAttempt(sql, None, len(result.table), time.perf_counter() - started))
    return ToolOutput(result.summary, result, f"{magic_line('%%barb --sql', turn.market)}\n{sql.strip()}")


def _assignment(turn: Turn, intent: Intent) -> str:
    assert intent.spec is not None
    session = intent.session or "as the spec says, or else the whole day"
    period = _date_filter(turn, intent) or "as the spec says, or else all the data"
    return (
        f"<question>\n{turn.question}\n</question>\n\n"
        f"Period: {period}\nSession: {session}\n\n"
        f"<spec>\n{intent.spec.text}\n</spec>"
    )


def _date_filter(turn: Turn, intent: Intent) -> str:
    """The ends of the period that leave some bars out."""
    dataset, ends = turn.market.dataset, []
    if intent.period_start and intent.period_start > date_of(dataset.first_day):
        ends.append(f"trading_date >= DATE '{intent.period_start}'")
    if intent.period_end and intent.period_end <= date_of(dataset.last_day):
        ends.append(f"trading_date < DATE '{intent.period_end}'")
    return " AND ".join(ends)


def _checked(turn: Turn, intent: Intent, sql: str, side_check: bool) -> SqlResult:
    result = turn.market.sql(sql)
    if not result.trace.tables:  # its figures would pass for results, though the model made them up
        raise BarbError("The query reads no table, so its values say nothing about the market.")
    if not side_check and (misfits := _misfits(turn, intent, result)):
        raise BarbError(f"The query ran but does not fit the spec, so it was not shown. {' '.join(misfits)}")
    return result


def _misfits(turn: Turn, intent: Intent, result: SqlResult) -> list[str]:
    """Omissions that can be seen without understanding the query."""
    assert intent.spec is not None
    sql, names, misfits = result.sql.casefold(), result.table.names, []
    held = {name.casefold() for name in names}
    if missing := [name for name in intent.spec.columns if name.casefold() not in held]:
        misfits.append(f"It lacks the expected columns {', '.join(missing)}; it has {', '.join(names)}.")
    years = [str(day.year) for day in (intent.period_start, intent.last_date, intent.period_end) if day]
    if (dates := _date_filter(turn, intent)) and not any(year in sql for year in years):
        misfits.append(f"It does not keep to the period: {dates}.")
    session = intent.session and turn.market.instrument.session(intent.session).name
    if session and session != WHOLE_DAY and not ("in_session" in sql and session.casefold() in sql):
        misfits.append(f"It does not keep to the session: in_session(timestamp, '{session}').")
    return misfits
