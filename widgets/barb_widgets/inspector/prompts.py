"""What a model was sent and what it sent back, word for word."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from barb_notebook.wording import counted
from barb_widgets import markup
from barb_widgets.inspector.page import duration
from barb_widgets.markup import escape

if TYPE_CHECKING:
    from barb_notebook.agents import ModelCall, Request, Usage

NOT_SENT = (
    "This reply was replayed, and the request that its model got was not saved. What follows is the request "
    "that would be sent now, whose prompt, conversation and results may differ."
)
_MESSAGES_OPEN = 5
_STOPS = {
    "paused": "The model paused, and was called again.",
    "too_long": "The reply reached the model's limit of length or time.",
    "refused": "The model refused to answer.",
    "context_full": "The model's context was full.",
    "malformed": "The reply was in the wrong form, so none of it was used.",
}


@cache
def style_tag() -> str:
    return f"<style>{' '.join(Path(__file__).with_name('inspector.css').read_text('utf-8').split())}</style>"


def exact(text: str) -> str:
    """All of a text, however long, in a box that scrolls."""
    return f'<pre class="barb-code barb-exact">\n{escape(text)}</pre>'  # HTML drops this first newline


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2, default=str)


def request_html(request: Request, earlier: Request | None = None) -> str:
    """With `earlier`, the parts that have not changed since then say so."""
    unchanged = set(earlier.sections()) if earlier else set()
    parts = []
    for heading, text in request.sections()[:-1]:
        about = counted(len(text), "character") + ", as in the call before" * ((heading, text) in unchanged)
        is_open = heading == "System prompt" and (heading, text) not in unchanged
        parts.append(_part(heading, about, exact(text), is_open))
    older, latest = request.messages[:-_MESSAGES_OPEN], request.messages[-_MESSAGES_OPEN:]
    folded = markup.folded(counted(len(older), "earlier message"), "".join(map(_message, older)))
    messages = folded * bool(older) + "".join(map(_message, latest))
    parts.append(_part("Messages", counted(len(request.messages), "message"), messages, True))
    return "".join(parts) + markup.lines([] if request.may_call_tools else ["Tool calls were switched off."])


def call_html(call: ModelCall, earlier: Request | None) -> str:
    reply = call.reply
    flag = ["replayed"] if call.replayed else []
    parts = [
        markup.header(reply.model if reply else call.request.model, extras=[call.stage, *flag]),
        usage_tiles(reply.usage if reply else call.usage, call.usage, call.seconds),
        markup.lines([said for said in (call.error, reply and _STOPS.get(reply.stop)) if said], "warning"),
        markup.heading("Not sent" if call.replayed else "Sent"),
        markup.caption(NOT_SENT * call.replayed),
        request_html(call.request, earlier),
    ]
    if reply:
        thinking = _spoken("thinking", reply.thinking) if reply.thinking else ""
        parts += [markup.heading("Received"), thinking, _message(reply)]
    return "".join(parts)


def usage_tiles(tokens: Usage, charged: Usage, seconds: float) -> str:
    """A replay has the tokens of the call that it repeats, and no charge."""
    cached = f"of which {tokens.cache_read_tokens:,} cache read, {tokens.cache_write_tokens:,} cache write"
    first = "at list prices" if charged == tokens else f"replayed; it first cost {tokens.cost_text}"
    return markup.tiles(
        [
            markup.tile("Input tokens", f"{tokens.prompt_tokens:,}", [cached]),
            markup.tile("Output tokens", f"{tokens.output_tokens:,}"),
            markup.tile("Cost", charged.cost_text, [first]),
            markup.tile("Time", duration(seconds)),
        ]
    )


def _part(heading: str, about: str, body_html: str, is_open: bool) -> str:
    return f'<div class="barb-part">{markup.folded(f"{heading}: {about}", body_html, is_open)}</div>'


def _message(message: Any) -> str:
    from barb_notebook.agents import Reply, ToolResult

    if isinstance(message, ToolResult):
        return _spoken(f"{'error' if message.failed else 'result'} of {message.call.name}", message.text)
    if not isinstance(message, Reply):
        return _spoken("user", message.text, "barb-user")
    calls = (_spoken(f"calls {call.name}", as_json(call.arguments), "barb-model") for call in message.calls)
    return (_spoken("model", message.text, "barb-model") if message.text else "") + "".join(calls)


def _spoken(role: str, text: str, classes: str = "") -> str:
    return f'<div class="barb-message {classes}"><div>{escape(role)}</div>{exact(text)}</div>'
