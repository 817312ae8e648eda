"""Replies that miss the schema, though what they mean is plain."""

import json

import pytest

from tests.agents.samples import DAYS_OF_2024
from tests.agents.scripted import Call, Say
from tests.agents.sql_route.samples import COUNT_DAYS, COUNT_SPEC, intent, run_sql

AS_JSON = json.dumps(DAYS_OF_2024)


def call(name, arguments):
    return Say(calls=[Call(name, arguments)])


@pytest.mark.parametrize(
    "arguments",
    [
        {"query": AS_JSON},
        {"query": f"```json\n{AS_JSON}\n```"},
        {"query": "```\nfrom: daily\nperiod: 2024\nselect: count()\n```"},
        {**DAYS_OF_2024, "title": "Days"},
        {"query": {"from": "daily", "select": '["count()"]'}, "period": "2024", "session": None},
        {"query": {**DAYS_OF_2024, "title": "Days"}},
        {"query": {**DAYS_OF_2024, "where": "", "map": {}, "steps": [], "limit": None}, "title": None},
    ],
)
def test_a_query_runs_however_it_is_wrapped(server, chat, arguments):
    server.play(call("run_query", arguments), "Done.")
    assert [result.value for result in chat.ask("How many days had 2024?").results] == [252]


@pytest.mark.parametrize("query", [DAYS_OF_2024, "from: daily\nselect: count()"])
def test_a_field_that_cannot_join_its_query_goes_back(server, chat, query):
    server.play(call("run_query", {"query": query, "period": "2023"}), "Sorry.")
    assert chat.ask("How many days?").results == []
    assert "Give period once" in server.tool_results()[0][0]


def test_a_strategy_and_suggestions_may_be_json_text(server, chat, demo):
    strategy = {"entry": "rsi(close, 2) < 15", "direction": "long", "exit_bars": 5, "commission": 0}
    server.play(
        call("run_backtest", {"strategy": json.dumps(strategy), "from": "daily"}),
        call("ask_user", {"question": "Next?", "suggestions": '["Add a stop", "Go short"]'}),
    )
    answer = chat.ask("Test it.")
    assert answer.results[0].df.equals(demo.backtest({"strategy": strategy, "from": "daily"}).df)
    assert answer.suggestions == ("Add a stop", "Go short")


@pytest.mark.parametrize(
    "reply", [run_sql(f"```sql\n{COUNT_DAYS};\n```"), f"Here:\n```sql\n{COUNT_DAYS}\n```", COUNT_DAYS]
)
def test_an_intent_and_sql_may_come_as_prose(server, chat, reply):
    server.play(f"Sure:\n```json\n{intent(detailed_spec=COUNT_SPEC).text}\n```", reply, "It had 252.")
    answer = chat.ask("How many days had 2024?", agent="sql")
    assert [result.value for result in answer.results] == [252]
    assert "days=252" in str(answer.trace.calls[-1].request)
    assert answer.text.endswith("It had 252.") and answer.notes == ()
    assert chat.ask("How many days had 2024?", agent="sql", new=True).replayed


def test_half_a_surrogate_pair_does_not_end_the_conversation(server, chat):
    server.play("Hi \ud83d.", "Still here.")
    chat.ask("Hi \ud83d?")
    assert chat.ask("And now?").text == "Still here."


def test_gemini_repeating_the_question_is_no_part_of_the_answer(gemini, demo, monkeypatch):
    events = gemini.events
    step = {"type": "user_input", "content": [{"type": "text", "text": "Hi?"}]}
    echo = ("step.start", {"event_type": "step.start", "index": 9, "step": step})
    monkeypatch.setattr(gemini, "events", lambda say, body: [echo, *events(say, body)])
    chat = gemini.play("Hello.", "Yes.").chat(demo)
    assert [chat.ask("Hi?").text, chat.ask("Ready?").text] == ["Hello.", "Yes."]
    assert gemini.user_texts() == ["Hi?", "Ready?"]
