import json
from itertools import groupby

import pytest

from barb_notebook.agents import ModelError, Passage, ToolRun, routes
from barb_notebook.agents.loop import Stage, converse
from tests.agents.samples import DAYS_OF_2024, MISSPELT, Recorder
from tests.agents.scripted import Call, Say, query


def test_a_question_arrives_unchanged_and_its_query_runs_on_real_bars(server, nq):
    server.play(query(DAYS_OF_2024, "Trading days", "Counting."), "There were 252.")
    question = "do gaps fill? $ES {x} 5% it's <b> гэп"
    answer = server.chat(nq).ask(question)
    assert server.user_texts(0) == [question]
    assert [result.value for result in answer.results] == [252]
    assert server.tool_results() == [(answer.results[0].summary, False)]
    assert answer.text == "Counting.\n\nThere were 252."
    assert answer.unverified == []


def test_text_streams_around_the_tool_calls(server, chat):
    server.play(query(DAYS_OF_2024, "Days", "I will count the days."), "There were 252 of them.")
    recorder = Recorder()
    answer = chat.ask("How many?", listener=recorder)
    kinds = [kind for kind, _ in recorder.events]
    assert [kind for kind, _ in groupby(kinds)] == ["text", "started", "finished", "text"]
    assert kinds.count("text") > 4
    assert recorder.written == "I will count the days.There were 252 of them."
    assert [type(part) for part in answer.parts] == [Passage, ToolRun, Passage]


def test_a_tool_call_is_a_cell_that_gives_the_same_result(server, chat, demo):
    fields = {"session": "RTH", "from": "daily", "map": {"r": "range()"}, "sort": "r desc", "limit": 3}
    server.play(query(fields, "Widest days"), "Done.")
    [run] = chat.ask("Widest days?").runs
    magic, body = run.cell.split("\n", 1)
    assert (magic, run.title) == ("%%barb --symbol DEMO", "Widest days")
    assert demo.query(body).df.equals(run.result.df)


def test_several_calls_in_one_reply_are_all_answered_in_order(server, chat):
    calls = [
        Call("run_query", {"query": DAYS_OF_2024, "title": "Year"}),
        Call("run_query", {"query": MISSPELT, "title": "Bad"}),
        Call("place_order", {}),
        Call("run_query", {"query": DAYS_OF_2024 | {"period": "2024-11"}, "title": "Month"}),
    ]
    server.play(Say(calls=calls), "Done.")
    answer = chat.ask("Compare.")
    assert [result.value for result in answer.results] == [252, 20]
    assert [failed for _, failed in server.tool_results()] == [False, True, True, False]
    assert "no tool 'place_order'" in server.tool_results()[2][0]


def test_an_error_goes_back_to_the_model_to_repair(server, chat):
    server.play(query(MISSPELT), query(DAYS_OF_2024), "252.")
    answer = chat.ask("Oversold days?")
    [(error, failed)] = server.tool_results(1)
    assert failed and "'rsi'" in error
    assert [run.failed for run in answer.trace.tools] == [True, False]
    assert len(answer.results) == 1


def test_an_answer_after_nothing_but_errors_says_so(server, chat):
    server.play(query(MISSPELT), "There were 191 trading days.")
    answer = chat.ask("How many?")
    assert answer.unverified == ["191"]
    assert "Every tool call for this question failed" in answer.notes[0]


@pytest.mark.parametrize(
    "arguments",
    [{}, {"query": 5}, {"query": {}}, {"query": DAYS_OF_2024, "period": "2023"}, {"query": {"map": [1]}}],
)
def test_bad_arguments_are_an_error_for_the_model(server, chat, arguments):
    server.play(Say(calls=[Call("run_query", arguments)]), "Sorry.")
    assert chat.ask("Well?").results == []
    assert server.tool_results()[0][1]


def test_a_map_works_whatever_order_its_keys_arrive_in(server, chat):
    columns = {"a": "b + 1", "b": "range * 0 + 1", "range": "range()"}
    server.play(query({"from": "daily", "map": columns, "select": "max(a)", "where": None}), "Done.")
    assert chat.ask("Well?").results[0].value == 2


def test_after_five_rounds_the_model_must_answer_and_the_user_is_told(server, chat):
    server.play(*[query(DAYS_OF_2024)] * 5, "This is all I have.", "Next.")
    answer = chat.ask("Dig.")
    assert [server.tools_forbidden(number) for number in range(6)] == [False] * 5 + [True]
    assert len(answer.results) == 5
    assert "5 rounds" in answer.notes[0]
    assert chat.ask("And?").text == "Next."


def test_a_model_that_ignores_the_limit_is_stopped(server, chat):
    server.play(*[query(DAYS_OF_2024)] * 6, "Next.")
    answer = chat.ask("Dig.")
    assert len(answer.results) == 5
    assert "without writing an answer" in answer.notes[-1]
    assert chat.ask("And?").text == "Next."


def test_a_question_back_ends_the_turn_and_the_reply_continues_it(server, chat):
    suggestions = ["Range in points", "Range in percent"]
    server.play(Say(calls=[Call("ask_user", {"question": "Which unit?", "suggestions": suggestions})]))
    answer = chat.ask("How volatile?")
    assert (answer.text, list(answer.suggestions), answer.results) == ("Which unit?", suggestions, [])
    server.play("Points it is.")
    assert chat.ask(suggestions[0]).suggestions == ()
    assert server.user_texts() == ["How volatile?", "Range in points"]


def test_a_question_back_needs_two_to_four_suggestions(server, chat):
    server.play(Say(calls=[Call("ask_user", {"question": "Which?", "suggestions": ["One"]})]), "Fine.")
    assert chat.ask("Well?").suggestions == ()
    assert "at least 2 items" in server.tool_results()[0][0]


def test_a_reply_cut_at_the_length_limit_says_so(server, chat):
    server.play(Say("It began", stop="too_long"))
    assert "limit of length" in chat.ask("Well?").notes[0]


def test_a_malformed_reply_runs_no_tool_and_is_asked_again_once(server, chat):
    malformed = Say(calls=query(DAYS_OF_2024).calls, stop="malformed")
    server.play(malformed, "Second try.", malformed, malformed)
    answer = chat.ask("Well?")
    assert (answer.text, answer.trace.tools) == ("Second try.", [])
    with pytest.raises(ModelError, match="twice"):
        chat.ask("Again?")


def test_a_paused_reply_is_sent_back_and_continued(claude, demo):
    claude.play(Say("First half.", stop="paused"), "Second half.")
    recorder = Recorder()
    answer = claude.chat(demo).ask("Well?", listener=recorder)
    assert answer.text == recorder.written == "First half.\n\nSecond half."
    assert claude.conversation()[-1]["role"] == "assistant"


def test_the_trace_holds_each_call_as_it_was_sent(server, chat):
    server.play(query(DAYS_OF_2024), Say("252.", thinking="It is one number."))
    first, second = chat.ask("How many?").trace.calls
    assert first.request.system == server.system(0)
    assert [tool.description for tool in first.request.tools] == [
        tool["description"] for tool in server.requests[0]["tools"]
    ]
    assert second.request.messages[-1].text == server.tool_results()[0][0]
    assert second.reply.thinking == "It is one number."
    assert second.seconds > 0


def test_another_route_can_ask_for_json_and_shares_cost_and_replay(server, demo, monkeypatch):
    schema = {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}

    def route(turn):
        stage = Stage("pick", "Pick a word.", reply_schema=schema, shown=False)
        turn.say(json.loads(converse(turn, stage, turn.text_messages).text)["word"])

    monkeypatch.setitem(routes.ROUTES, "barb", route)
    server.play('{"word": "gap"}')
    answer = server.chat(demo).ask("Pick.")
    sent = server.requests[0].get("response_format") or server.requests[0]["output_config"]["format"]
    assert sent["schema"]["properties"] == schema["properties"]
    assert (answer.text, answer.usage.output_tokens) == ("gap", 20)
    assert server.chat(demo).ask("Pick.").replayed
