"""The Barb agent's way into the SQL route."""

import pytest

from barb_notebook.agents import Chat
from barb_notebook.agents.sql_route.route import MOST_ANALYSES
from tests.agents.scripted import Call, Say
from tests.agents.sql_route.samples import COUNT_DAYS, COUNT_SPEC, analyse, intent, run_sql, stages


@pytest.fixture
def chat(chat):
    chat.agent = "barb"
    return chat


def test_the_barb_agent_gets_results_but_not_the_sql_agents_words(server, chat, demo):
    server.play(analyse(), intent(detailed_spec=COUNT_SPEC), run_sql(COUNT_DAYS), "Maybe 617.", "252 or 617.")
    answer = chat.ask("Count the days.")

    assert stages(answer) == ["barb", "understander", "sql", "sql", "barb"]
    assert "How many days had 2024?" in server.user_texts(1)[-1]
    ((text, failed),) = server.tool_results()
    assert COUNT_DAYS in text and "days=252" in text and "617" not in text and not failed
    assert (answer.text, answer.unverified) == ("252 or 617.", ["617"])
    assert [result.value for result in answer.results] == [252] and answer.usage.output_tokens == 5 * 20
    assert answer.trace.analyses[0].spec == COUNT_SPEC

    again = Chat(demo).ask("Count the days.")
    assert again.replayed and again.results[0].value == 252 and len(server.requests) == 5


def test_a_template_needs_no_further_call(server, chat):
    server.play(analyse(), intent(granularity="yearly"), "By year.")
    answer = chat.ask("By year?")
    assert stages(answer) == ["barb", "understander", "barb"] and len(answer.results[0].df) == 3


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ([intent(handoff=True)], "Use your other tools"),
        ([intent("out_of_scope", response_text="No news here.")], "No news here."),
        (["Eh?", "Eh?"], "twice failed"),
        ([intent(detailed_spec=COUNT_SPEC), run_sql("SELEC"), "Done"], "syntax error"),
    ],
)
def test_what_sql_cannot_do_is_a_tool_error_and_not_a_handoff(server, chat, script, problem):
    server.play(analyse(), *script, "I could not.")
    answer = chat.ask("Well?")
    ((text, failed),) = server.tool_results()
    assert failed and problem in text and stages(answer).count("barb") == 2
    assert "handoff" not in str(answer.trace.calls[1].request)


def test_a_clarification_reaches_the_user_as_buttons(server, chat):
    asks = intent(needs_clarification=True, clarification_question="Which?", suggestions=["This", "That"])
    server.play(analyse(), asks, "Fine.")
    assert chat.ask("Well?").suggestions == ("This", "That")
    assert chat.ask("That").text == "Fine."


def test_one_question_starts_only_so_many_analyses(server, chat):
    calls = [Call("analyse_with_sql", {"question": "By year?"})] * (MOST_ANALYSES + 1)
    server.play(Say("", calls), *[intent(granularity="yearly")] * MOST_ANALYSES, "Enough.")
    chat.ask("Well?")
    assert [failed for _, failed in server.tool_results()] == [False] * MOST_ANALYSES + [True]


def test_a_period_beside_the_question_is_not_dropped(server, chat):
    server.play(Say("", [Call("analyse_with_sql", {"question": "Days?", "period": "2024"})]), "Sorry.")
    assert chat.ask("Well?").trace.analyses == [] and server.tool_results()[0][1]
