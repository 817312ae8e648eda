"""One small request of each shape that Barb sends, to learn which of them a model's service accepts.

The schemas are the real ones. No bars, symbols or prompts of the user's are sent.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from barb_notebook.agents.errors import ModelError, NoAccess
from barb_notebook.agents.markets import Markets
from barb_notebook.agents.messages import Message, Reply, Request, ToolCall, ToolResult, ToolSpec, UserMessage
from barb_notebook.agents.prompts import prompt
from barb_notebook.agents.providers.calling import Caller
from barb_notebook.agents.providers.endpoint import Endpoint
from barb_notebook.agents.sql_route.intent import json_in
from barb_notebook.agents.sql_route.understander import intent_schema
from barb_notebook.agents.tools.kit import market_tools
from barb_notebook.agents.tools.script_study import compact_run_query
from barb_notebook.agents.usage import Usage
from barb_notebook.wording import shortened

_SYSTEM = "This is a test of the connection. Do exactly what is asked, in as few words as you can."
_PROMPT_CHARACTERS, _COMPACT_CHARACTERS = 36_000, 8_000
_QUERY = {"query": {"from": "daily", "select": "count()"}, "title": "Days"}
_CALL_IT = UserMessage(
    'Call run_query with the title "Days" and a query whose from is "daily" and whose select is "count()". '
    "Then tell me the count."
)
_INTENT = UserMessage('Reply with a JSON object whose type is "chitchat" and whose response_text is "Hello".')


@dataclass(frozen=True)
class Finding:
    shape: str
    problem: str | None
    remarks: tuple[str, ...]  # each retry, and each step to a plainer form
    usage: Usage


def examine(endpoint: Endpoint) -> Iterator[Finding]:
    """Stops at the first request that shows the key or the address to be wrong."""
    checker, markets = _Checker(endpoint), Markets(None, None)
    offered = [compact_run_query(markets)] if endpoint.is_small else market_tools(markets)
    tools = tuple(replace(tool.spec, description=shortened(tool.description, 80)) for tool in offered)

    yield checker.check("streamed text", [UserMessage("Say hello.")], _wrote_text)
    if checker.is_refused:
        return
    # A server of one's own may cut a long prompt short without a word, so it gets one of the real length.
    length = endpoint.is_self_hosted * (_COMPACT_CHARACTERS if endpoint.is_small else _PROMPT_CHARACTERS)
    filler = (prompt("run_sql") * 100)[:length]
    yield checker.check(
        "tool call", [_CALL_IT], _called_the_tool, tools, system=f"{filler}\n{_SYSTEM}".strip()
    )
    if (own := checker.last_reply) and own.calls:
        answered: list[Message] = [_CALL_IT, own, *(ToolResult(call, "count = 252") for call in own.calls)]
        yield checker.check("tool result", answered, _wrote_text, tools)
    call = ToolCall("call_1", "run_query", _QUERY)
    foreign: list[Message] = [_CALL_IT, Reply(calls=(call,)), ToolResult(call, "count = 252"), Reply("252.")]
    again = UserMessage("Say that count again.")
    yield checker.check(
        "another model's turn, tools off", [*foreign, again], _wrote_text, tools, may_call_tools=False
    )
    yield checker.check("JSON reply", [_INTENT], _wrote_json, reply_schema=intent_schema())


class _Checker:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._caller = endpoint, Caller()
        self.last_reply: Reply | None = None
        self.is_refused = False

    def check(
        self,
        shape: str,
        messages: list[Message],
        judge: Callable[[Reply], str | None],
        tools: tuple[ToolSpec, ...] = (),
        reply_schema: dict | None = None,
        may_call_tools: bool = True,
        system: str = _SYSTEM,
    ) -> Finding:
        request = Request(self._endpoint.model, system, tuple(messages), tools, reply_schema, may_call_tools)
        remarks: list[str] = []
        try:
            reply = self.last_reply = self._caller.send(
                self._endpoint, request, lambda _: None, remarks.append
            )
        except ModelError as error:
            self.last_reply, self.is_refused = None, isinstance(error, NoAccess)
            return Finding(shape, str(error), tuple(remarks), Usage(unpriced_calls=int(error.maybe_billed)))
        return Finding(shape, judge(reply), tuple(remarks), reply.usage)


def _wrote_text(reply: Reply) -> str | None:
    return None if reply.text.strip() else "The request was accepted, but the model wrote no text."


def _called_the_tool(reply: Reply) -> str | None:
    if reply.stop == "done" and any(call.name == "run_query" for call in reply.calls):
        return None
    return "The request was accepted, but the model made no usable tool call. %ask needs one that does."


def _wrote_json(reply: Reply) -> str | None:
    if isinstance(json_in(reply.text), dict):
        return None
    return "The request was accepted, but the reply is not JSON. %ask --sql needs a model that writes it."
