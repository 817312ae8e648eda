"""The pages of an answer: its model calls, its SQL analyses and each tool call's result."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from barb_notebook.results import Result
from barb_notebook.wording import counted, shortened
from barb_widgets import markup
from barb_widgets.inspector.page import Section, Tab, duration, grid, opens, static_tab
from barb_widgets.inspector.prompts import as_json, call_html, exact, usage_tiles
from barb_widgets.inspector.results import result_tabs

if TYPE_CHECKING:
    from barb_notebook.agents import ModelCall, SqlAnalysis, ToolRun, Trace


def conversation_sections(trace: Trace, question: str | None) -> list[Section]:
    sections = [Section("Overview", [static_tab("", lambda: _overview(trace, question, first_tool))])]
    if trace.calls:
        sections.append(Section("Prompts", _call_tabs(trace.calls)))
    if trace.analyses:
        analyses = enumerate(trace.analyses, 1)
        sections.append(
            Section("Understander", [static_tab(f"Analysis {n}", partial(_analysis, a)) for n, a in analyses])
        )
    first_tool = len(sections)
    return sections + [Section(run.title + " (failed)" * run.failed, _tool_tabs(run)) for run in trace.tools]


def _call_tabs(calls: Sequence[ModelCall]) -> list[Tab]:
    earlier = [None, *(call.request for call in calls)]
    return [
        static_tab(f"Call {index + 1}: {call.stage}", partial(call_html, call, earlier[index]))
        for index, call in enumerate(calls)
    ]


def _tool_tabs(run: ToolRun) -> list[Tab]:
    def call() -> str:
        reply = "The error that the model was given" if run.failed else "What the model was given"
        header = markup.header(run.title, extras=[run.name, duration(run.seconds)])
        return header + exact(as_json(run.arguments)) + markup.heading(reply) + exact(run.output)

    return [
        *(result_tabs(run.result, run.output) if isinstance(run.result, Result) else []),
        static_tab("Tool call", call),
    ]


def _overview(trace: Trace, question: str | None, first_tool: int) -> str:
    from barb_notebook.agents import Usage

    used = [call.reply.usage if call.reply else call.usage for call in trace.calls]
    calls = [
        (opens("go", f"1 {index}"), [f"<b>{index + 1}. {markup.escape(call.stage)}</b>", *_call_cells(call)])
        for index, call in enumerate(trace.calls)
    ]
    tools = [
        (opens("go", f"{first_tool + index} 0"), _tool_cells(run)) for index, run in enumerate(trace.tools)
    ]
    parts = [
        markup.header(question or "The last question"),
        usage_tiles(sum(used, Usage()), trace.usage, sum(call.seconds for call in trace.calls)),
        markup.heading(counted(len(calls), "model call")),
        grid(["call", "model", "reply", "tokens in", "tokens out", "cost", "time"], calls, 3)
        if calls
        else "",
    ]
    if tools:
        parts += [
            markup.heading(counted(len(tools), "tool call")),
            grid(["title", "tool", "gave", "time"], tools, 3),
        ]
    return "".join(parts) + markup.caption("Choose a row to open it.")


def _call_cells(call: ModelCall) -> list[str]:
    reply = call.reply
    tokens = reply.usage if reply else call.usage
    if reply is None:
        said = markup.span(shortened(call.error or "", 120), "down")
    else:
        called = ", ".join(one.name for one in reply.calls)
        said = markup.escape(shortened(f"calls {called}" if called else " ".join(reply.text.split()), 70))
    return [
        markup.escape(reply.model if reply else call.request.model),
        said,
        f"{tokens.prompt_tokens:,}",
        f"{tokens.output_tokens:,}",
        "replayed" if call.replayed else call.usage.cost_text,
        duration(call.seconds),
    ]


def _tool_cells(run: ToolRun) -> list[str]:
    if isinstance(run.result, Result):
        gave = counted(len(run.result.table), "row")
    else:
        gave = shortened(" ".join(run.output.split()), 90)
    title = f"<b>{markup.escape(run.title)}</b>"
    return [title, markup.escape(run.name), markup.span(gave, "down" * run.failed), duration(run.seconds)]


def _analysis(analysis: SqlAnalysis) -> str:
    parts = [markup.header(analysis.question)]
    parts.append(markup.lines([f"An intent was rejected: {why}" for _, why in analysis.rejected], "warning"))
    if analysis.intent is not None:
        intent = {name: value for name, value in analysis.intent.items() if name != "detailed_spec"}
        parts += [markup.heading("Intent"), exact(as_json(intent))]
    if analysis.spec:
        parts += [markup.heading("Spec"), exact(analysis.spec)]
    for number, attempt in enumerate(analysis.attempts, 1):
        outcome = "failed" if attempt.rows is None else counted(attempt.rows, "row")
        parts += [
            markup.heading(f"SQL attempt {number}: {outcome}, {duration(attempt.seconds)}"),
            exact(attempt.sql.strip()),
            markup.caption("The error") + exact(attempt.error) if attempt.error else "",
        ]
    return "".join(parts)
