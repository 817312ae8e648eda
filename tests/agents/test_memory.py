import json

import pytest

from barb_notebook.agents import memory
from tests.agents.samples import DAYS_OF_2024
from tests.agents.scripted import query


def test_the_cached_prefix_is_byte_identical_from_turn_to_turn(server, chat):
    server.play(query(DAYS_OF_2024), "252.", query(DAYS_OF_2024), "Still 252.", "Yes.")
    for question in ("How many?", "Again?", "Sure?"):
        chat.ask(question)
    settings = {
        json.dumps({name: value for name, value in body.items() if name not in ("messages", "input")})
        for body in server.requests
    }
    assert len(settings) == 1
    for number in range(1, 5):
        earlier = server.conversation(number - 1)
        assert json.dumps(server.conversation(number)[: len(earlier)]) == json.dumps(earlier)
    assert json.dumps(server.conversation()).count("Scripted thinking.") == 4


def test_claude_is_asked_to_cache(claude, demo):
    claude.play("Hello.").chat(demo).ask("Hello?")
    body = claude.requests[0]
    assert body["system"][-1]["cache_control"] == body["cache_control"] == {"type": "ephemeral"}


def test_a_later_answer_may_quote_an_earlier_result_but_not_an_earlier_invention(server, chat):
    server.play(query(DAYS_OF_2024), "252 days, 61.7% of them up.", "As I said, 252 and 61.7%.")
    chat.ask("How many?")
    assert chat.ask("Repeat that.").unverified == ["61.7%"]


def test_running_a_cell_again_replaces_its_turn_in_place(server, chat):
    server.play(*[query(DAYS_OF_2024), "Done."] * 5)
    for cell in "abc":
        chat.ask(f"Question {cell}", cell_id=cell)
    chat.ask("Question b, edited", cell_id="b")
    assert server.user_texts() == ["Question a", "Question b, edited"]
    chat.ask("Question d", cell_id="d")
    assert server.user_texts() == ["Question a", "Question b, edited", "Question c", "Question d"]


def test_new_and_forget_leave_earlier_turns_behind(server, chat):
    server.play(*["Done."] * 4)
    chat.ask("One")
    chat.ask("Two", new=True)
    chat.ask("Three")
    assert server.user_texts() == ["Two", "Three"]
    chat.forget()
    chat.ask("Four")
    assert server.user_texts() == ["Four"]


def test_old_turns_are_dropped_whole(server, chat, monkeypatch):
    for name in ("One", "Two", "Three", "Four"):
        server.play(query(DAYS_OF_2024), "Done.")
        if name == "Four":
            one_turn = sum(len(str(message)) for message in chat.dry_run(name).messages[:4]) / 3
            monkeypatch.setattr(memory, "HISTORY_TOKENS", 2.5 * one_turn)
        answer = chat.ask(name)
    assert server.user_texts() == ["Two", "Three", "Four"]
    assert len(server.tool_results()) == 3
    assert "1 of the 3" in answer.notes[0]


def test_the_model_is_told_when_the_market_changes(server, chat, nq):
    server.play(query(DAYS_OF_2024), "252.", "Let me see.")
    chat.ask("How many?")
    chat.market = nq
    chat.ask("And here?")
    _, notice, _ = server.user_texts()
    assert "from DEMO" in notice and "read NQ" in notice
    assert "Symbol: NQ" in server.system()


@pytest.mark.parametrize("order", [1, -1])
def test_a_conversation_can_move_between_providers(claude, gemini, demo, order):
    first, second = [claude, gemini][::order]
    chat = first.chat(demo)
    for server, question in ((first, "One"), (second, "Two"), (first, "Three")):
        server.play(query(DAYS_OF_2024, text="Counting."), "252.")
        chat.base_url = server.url
        assert chat.ask(question, model=server.model).model == server.model
    assert first.user_texts() == ["One", "Two", "Three"]
    assert len(first.tool_results()) == 3
    assert first.rejections == second.rejections == []


def test_a_dry_run_is_the_request_and_sends_nothing(server, chat):
    server.play("Hello.", "Fine.")
    chat.ask("Hello?")
    planned = chat.dry_run("do gaps fill?")
    assert len(server.requests) == 1
    assert planned == chat.ask("do gaps fill?").trace.calls[0].request
    assert all(text in str(planned) for text in (server.system(), "<query-rules>", "do gaps fill?"))
