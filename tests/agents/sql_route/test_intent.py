import json

import pytest

from barb_notebook import BarbError
from barb_notebook.agents import ModelError
from barb_notebook.agents.sql_route.intent import read_intent
from barb_notebook.agents.sql_route.spec import Spec
from tests.agents.sql_route.samples import intent, stages

ASKS = {"needs_clarification": True, "clarification_question": "Which?"}


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"type": "chart"}, "type: Input should be"),
        ({}, "needs granularity, detailed_spec"),
        ({"granularity": "5min"}, "granularity: Input should be"),
        ({"granularity": "daily", "period": "2024"}, "period: Extra inputs"),
        ({"granularity": "daily", "period_start": "2024-02-30"}, "period_start"),
        ({"granularity": "daily", "period_start": "2024-03-15", "period_end": "2024-03-15"}, "left out"),
        ({"granularity": "daily", "period_end": "0001-01-01"}, "leaves out every date"),
        ({"granularity": "daily", "period_start": "2024-12-25", "period_end": "2024-12-26"}, "no bars"),
        ({"detailed_spec": "Count.", "period_end": "2019-01-01"}, "2023-01-03 to 2025-12-31"),
        ({"granularity": "daily", "session": "LONDON"}, "no session 'LONDON'"),
        ({"detailed_spec": "Count.", "session": "LONDON"}, "no session 'LONDON'"),
        ({"granularity": "daily", "symbol": "ES"}, "DEMO's, not ES's"),
        ({"detailed_spec": "## Analysis Type\nFORECAST"}, "must name some of FILTER"),
        ({**ASKS, "suggestions": ["One"]}, "two to four"),
        ({**ASKS, "suggestions": list("abcde")}, "two to four"),
        ({**ASKS, "suggestions": ["One", " "]}, "two to four"),
        ({"type": "concept"}, "needs the field concept"),
        ({"type": "out_of_scope", "response_text": " "}, "needs response_text"),
    ],
)
def test_an_invalid_intent_is_told_why(demo, fields, problem):
    with pytest.raises(BarbError, match=problem):
        read_intent(json.dumps({"type": "data", **fields}), demo.dataset)


@pytest.mark.parametrize("reply", ["", "Sure!", "[]", "null", '{"type": "data"', "[" * 100_000], ids=len)
def test_a_reply_that_is_no_object_is_invalid(demo, reply):
    with pytest.raises(BarbError):
        read_intent(reply, demo.dataset)


def test_fences_blanks_and_raw_line_breaks_are_forgiven(demo):
    reply = '```json\n{"type": "data", "symbol": "demo", "session": "", "suggestions": null,'
    read = read_intent(reply + '"detailed_spec": "## Task\nCount."}\n```', demo.dataset)
    assert (read.session, read.period, read.spec.section("task")) == (None, ":", "Count.")


@pytest.mark.parametrize(
    ("line", "columns"),
    [
        ("- Columns: time, frequency", ["time", "frequency"]),
        ("* **Columns:** [`day`, share (of all days, in %), n].", ["day", "share", "n"]),
        ("- Columns: date, the usual prices", ["date"]),
        ("- Rows: 2", []),
    ],
)
def test_expected_columns_are_read_from_their_section(line, columns):
    assert (
        Spec(f"## Logic\nColumns: x\n## Expected Result\n{line}\n## SQL Hints\nColumns: y").columns == columns
    )


def test_an_invalid_intent_is_retried_once(server, chat):
    server.play(intent(granularity="5min"), intent("chitchat", response_text="Hello."))
    answer = chat.ask("Hi")
    assert answer.text == "Hello." and stages(answer) == ["understander", "understander"]
    ((reply, problem),) = answer.trace.analyses[0].rejected
    assert "5min" in reply and problem in server.user_texts()[-1]


def test_a_second_invalid_intent_is_reported_and_the_next_question_works(server, chat):
    server.play("", intent(symbol="ES", granularity="daily"))
    with pytest.raises(ModelError, match=r"twice failed.*not ES's"):
        chat.ask("How is ES?")
    assert len(server.requests) == 2 and len(chat.trace.analyses[0].rejected) == 2
    assert chat.usage.output_tokens == 40

    server.play(intent("chitchat", response_text="Hello."))
    assert chat.ask("Hi").text == "Hello." and server.user_texts() == ["Hi"]
