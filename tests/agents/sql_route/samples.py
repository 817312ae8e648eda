"""Scripted replies for the SQL route."""

import json

from tests.agents.scripted import Call, Say

COUNT_DAYS = "SELECT count(*) AS days FROM ohlcv_daily WHERE year(trading_date) = 2024"
COUNT_SPEC = "## Task\nCount the days.\n\n## Analysis Type\nAGGREGATE\n\n## Expected Result\n- Columns: days"


def intent(type="data", **fields):
    return Say(json.dumps({"type": type, **fields}, ensure_ascii=False))


def run_sql(sql, title="Scripted SQL", **arguments):
    return Say("", [Call("run_sql", {"sql": sql, "title": title, **arguments})])


def analyse(question="How many days had 2024?"):
    return Say("", [Call("analyse_with_sql", {"question": question})])


def stages(answer):
    return [call.stage for call in answer.trace.calls]


def tool_names(call):
    return [tool.name for tool in call.request.tools]
