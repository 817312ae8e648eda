"""What the first request leaves out, for a model to fetch. Each guide's first line says when to read it."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from barb_notebook import backtest
from barb_notebook.agents.context import function_reference
from barb_notebook.agents.messages import Json
from barb_notebook.agents.prompts import as_data, prompt, prompts_in
from barb_notebook.agents.tool import TEXT, Tool, ToolOutput, schema_of
from barb_notebook.agents.tools.results import offered_arguments
from barb_notebook.agents.tools.run_backtest import meaning
from barb_notebook.agents.trace import GUIDE
from barb_notebook.errors import BarbError
from barb_notebook.reports import Parameter, Report, list_reports
from barb_notebook.studies import STUDIES


def read_guide(more: Mapping[str, str] | None = None) -> Tool:
    """`more` are texts that it also gives, by their topics."""
    topics = "\n".join(f"- {topic}: {when}" for topic, when in prompts_in("guides").items())
    schema = schema_of({"topic": TEXT}, ["topic"])
    return Tool(GUIDE, prompt(GUIDE, topics=topics), schema, partial(_run, more or {}))


def guide(topic: str) -> str:
    gaps: dict[str, Callable[[], str]] = {
        "functions": lambda: function_reference("all"),
        "reports": lambda: "\n".join(map(_described, list_reports())),
        "arguments": lambda: "\n".join(
            f"- {one.name}: {one.about}" for one in offered_arguments(STUDIES[topic])
        ),
        "evaluation": partial(_meanings, backtest.EVALUATION.values()),
        "monte_carlo": partial(_meanings, backtest.MONTE_CARLO.values()),
        "portfolio": partial(_meanings, backtest.PORTFOLIO.values()),
    }
    return prompt(f"guides/{topic}", **gaps).partition("\n")[2].strip()


def reports_in_brief() -> str:
    """A name says enough of Barb's own, since the result gives the definition."""
    reports = list_reports()
    shared = {p.name: p for report in reports for p in report.parameters if p not in report.own_parameters}
    own = [_described(report) for report in reports if report.is_own]
    brief = " ".join(
        f"{report.name}({', '.join(map(_with_default, report.own_parameters))})".removesuffix("()")
        for report in reports
        if not report.is_own
    )
    return prompt(
        "run_report", reports="\n".join([brief, *own]), shared="\n".join(map(_line, shared.values()))
    )


def _run(more: Mapping[str, str], arguments: Json) -> ToolOutput:
    topic, topics = str(next(iter(arguments.values()), "")).strip().lower(), [*prompts_in("guides"), *more]
    if topic not in topics:
        raise BarbError(f"Give `topic`, one of: {', '.join(topics)}.")
    return ToolOutput(more[topic] if topic in more else guide(topic))


def _meanings(fields: Iterable[backtest.Field]) -> str:
    return "\n".join(f"- {field.name}: {meaning(field)}" for field in fields)


def _described(report: Report) -> str:
    lines = [as_data(f"- {report.name}: {report.description}"), *map(_line, report.own_parameters)]
    return "\n  ".join(lines)


def _line(parameter: Parameter) -> str:
    return as_data(f"{_with_default(parameter)}: {parameter.meaning}")


def _with_default(parameter: Parameter) -> str:
    return parameter.name if parameter.default in (None, "") else f"{parameter.name}={parameter.default}"
