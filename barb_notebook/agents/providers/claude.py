"""Anthropic's Messages protocol, for Claude and for local servers that speak it."""

import hashlib
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import anthropic

from barb_notebook.agents.messages import Json, Message, Reply, Request, Stop, ToolCall, UserMessage
from barb_notebook.agents.providers.endpoint import RETRIES, Endpoint
from barb_notebook.agents.providers.failures import StreamFailure
from barb_notebook.agents.usage import Usage, priced

_MAX_TOKENS = 16_000
_MAX_LOCAL_TOKENS = 1_024
_CACHE = {"type": "ephemeral"}
_BEFORE_ADAPTIVE_THINKING = re.compile(r"claude-3|-4(-[0-5])?(-\d{8})?$")
_STOPS: dict[str, Stop] = {
    "max_tokens": "too_long",
    "pause_turn": "paused",
    "refusal": "refused",
    "model_context_window_exceeded": "context_full",
    "schema_enforcement_failed": "malformed",
}


@lru_cache(maxsize=2)
def _client(endpoint: Endpoint) -> anthropic.Anthropic:
    # An explicit key, even a placeholder, keeps the SDK from looking for other credentials.
    return anthropic.Anthropic(
        api_key=endpoint.key or "none",
        base_url=endpoint.base_url,
        timeout=endpoint.timeout,
        max_retries=RETRIES,
    )


def stream(endpoint: Endpoint, request: Request) -> Iterator[str | Reply]:
    body = _body(endpoint, request)
    # Half a surrogate pair, from a question or an earlier reply, would fail every later call.
    sendable = json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace"))
    with _client(endpoint).messages.stream(**sendable) as events:
        yield from events.text_stream
        message = events.get_final_message()
    if message.stop_reason is None:  # the SDK does not raise when the stream just ends
        raise StreamFailure
    yield _reply(message, request.model, _origin(request, body["messages"]))


def _body(endpoint: Endpoint, request: Request) -> Json:
    body: Json = {
        "model": request.model,
        "max_tokens": _MAX_LOCAL_TOKENS if endpoint.is_local else _MAX_TOKENS,
        # Tools come before the system prompt, so this mark caches both.
        "system": [{"type": "text", "text": request.system, "cache_control": _CACHE}],
        "messages": _messages(request),
    }
    if not endpoint.is_local:
        body["cache_control"] = _CACHE  # and this one the conversation so far
        if not _BEFORE_ADAPTIVE_THINKING.search(request.model):
            body["thinking"] = {"type": "adaptive", "display": "summarized"}
    if request.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in request.tools
        ]
        if not request.may_call_tools:
            body["tool_choice"] = {"type": "none"}
    if request.reply_schema:
        schema = anthropic.transform_schema(request.reply_schema)
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    return body


def _origin(request: Request, earlier: list[Json]) -> str:
    """A thinking block is accepted only after the very prompt and messages that it first followed."""
    tools = [(tool.name, tool.description, tool.schema) for tool in request.tools]
    return hashlib.sha256(json.dumps([request.model, request.system, tools, earlier]).encode()).hexdigest()


def _messages(request: Request) -> list[Json]:
    messages: list[Json] = []
    for message in request.messages:
        if isinstance(message, Reply) and message.native and message.origin == _origin(request, messages):
            blocks = list(message.native)
        else:
            blocks = _blocks(message)
        role = "assistant" if isinstance(message, Reply) else "user"
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": role, "content": blocks})
    return messages


def _blocks(message: Message) -> list[Json]:
    if isinstance(message, UserMessage):
        return [{"type": "text", "text": message.text}]
    if isinstance(message, Reply):
        text = [{"type": "text", "text": message.text}] if message.text.strip() else []
        return text + [_tool_use(call) for call in message.calls]
    result = {"type": "tool_result", "tool_use_id": _call_id(message.call), "content": message.text}
    return [{**result, "is_error": True} if message.failed else result]


def _tool_use(call: ToolCall) -> Json:
    return {"type": "tool_use", "id": _call_id(call), "name": call.name, "input": call.arguments}


def _call_id(call: ToolCall) -> str:
    # A call made by another provider may have characters in its id that Anthropic rejects.
    return re.sub(r"[^a-zA-Z0-9_-]", "_", call.id)


def _reply(message: Any, asked_model: str, origin: str) -> Reply:
    native: list[Json] = []
    calls = []
    for block in message.content:
        if block.type == "tool_use":
            calls.append(ToolCall(block.id, block.name, block.input if isinstance(block.input, dict) else {}))
            native.append(_tool_use(calls[-1]))
        elif block.type != "text":
            native.append(block.to_dict(mode="json"))
        elif block.text.strip():  # a blank text block is rejected when it is sent back
            native.append({"type": "text", "text": block.text})
    model = message.model or asked_model
    tokens = Usage(
        message.usage.input_tokens or 0,
        message.usage.cache_creation_input_tokens or 0,
        message.usage.cache_read_input_tokens or 0,
        message.usage.output_tokens or 0,
    )
    return Reply(
        text="".join(block.text for block in message.content if block.type == "text"),
        calls=tuple(calls),
        thinking="\n\n".join(block.thinking for block in message.content if block.type == "thinking"),
        stop=_STOPS.get(message.stop_reason, "done"),
        model=model,
        usage=priced(tokens, model, "anthropic"),
        native=tuple(native),
        origin=origin,
    )
