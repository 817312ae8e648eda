"""The other tests mean something only if the servers do reject a spoilt history."""

import copy

import pytest

from tests.agents.samples import DAYS_OF_2024
from tests.agents.scripted import query
from tests.agents.scripted.server import Rejected


def second_request(server, market):
    server.play(query(DAYS_OF_2024), "Done.").chat(market).ask("How many?")
    server.check(server.requests[1])
    return copy.deepcopy(server.requests[1])


def test_an_unanswered_tool_call_is_rejected(server, demo):
    body = second_request(server, demo)
    (body.get("messages") or body["input"]).pop()
    with pytest.raises(Rejected, match="result"):
        server.check(body)


def test_a_changed_thinking_block_is_rejected(claude, demo):
    body = second_request(claude, demo)
    body["messages"][1]["content"][0]["thinking"] += "!"
    with pytest.raises(Rejected, match="cannot be modified"):
        claude.check(body)


def test_a_thinking_block_after_changed_messages_is_rejected(claude, demo):
    body = second_request(claude, demo)
    body["messages"][0]["content"][0]["text"] = "Another question"
    with pytest.raises(Rejected, match="cannot be modified"):
        claude.check(body)


def test_a_dropped_thinking_block_is_rejected(claude, demo):
    body = second_request(claude, demo)
    del body["messages"][1]["content"][0]
    with pytest.raises(Rejected, match="must start with"):
        claude.check(body)


def test_a_dropped_thought_signature_is_rejected(gemini, demo):
    body = second_request(gemini, demo)
    del body["input"][1]["signature"]
    with pytest.raises(Rejected, match="thought_signature"):
        gemini.check(body)
