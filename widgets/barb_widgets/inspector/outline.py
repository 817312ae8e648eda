"""Which pages a thing has."""

from __future__ import annotations

from typing import Any

from barb_notebook.errors import BarbError
from barb_notebook.results import Result
from barb_widgets.inspector.conversation import conversation_sections
from barb_widgets.inspector.page import Section, static_tab
from barb_widgets.inspector.prompts import NOT_SENT, request_html
from barb_widgets.inspector.results import result_tabs


def outline_of(thing: Any) -> list[Section]:
    if isinstance(thing, Result):
        return [Section("", result_tabs(thing))]
    from barb_notebook.agents import Answer, Request, Trace

    if isinstance(thing, Request):
        return [Section("", [static_tab("Request", lambda: request_html(thing))])]
    if isinstance(trace := getattr(thing, "trace", thing), Trace):
        return conversation_sections(trace, thing.question if isinstance(thing, Answer) else None)
    raise BarbError(
        f"A {type(thing).__name__} has no trace. Inspect a result, a backtest, a summary or an answer."
    )


def trace_text(thing: Any) -> str:
    outline_of(thing)  # refuses what has no trace
    trace = getattr(thing, "trace", thing)
    if not hasattr(trace, "calls"):
        return str(thing if trace is None else trace)
    blocks = [
        f"##### Call {number}: {call.stage}\n{NOT_SENT * call.replayed}\n{call.request}\n\n"
        f"=== Reply ===\n{call.reply or call.error}\n{call.usage}"
        for number, call in enumerate(trace.calls, 1)
    ]
    return "\n\n".join(blocks) or "No model was called."
