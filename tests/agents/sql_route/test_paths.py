"""Each kind of question takes its own path, on both providers. Every reply is scripted."""

import datetime

import pytest

from barb_notebook.agents import Chat
from barb_notebook.agents.sql_route.prompts import worked_examples
from tests.agents.scripted import KEY, ClaudeServer, GeminiServer, query
from tests.agents.sql_route.samples import COUNT_DAYS, COUNT_SPEC, intent, run_sql, stages, tool_names


def example(market, name):
    return worked_examples(market.dataset)[name].split("```")[1].removeprefix("sql")


def spec(types, columns):
    return f"## Task\nScripted.\n\n## Analysis Type\n{types}\n\n## Expected Result\n- Columns: {columns}"


def test_a_months_statistics_run_a_template_with_no_call_to_write_sql(server, nq):
    january = {"period_start": "2024-01-01", "period_end": "2024-02-01"}
    server.play(intent(symbol="NQ", granularity="period", **january), "Торговых дней: 21, максимум 99 999.")
    answer = server.chat(nq, agent="sql").ask("Покажи статистику NQ за январь 2024")

    assert stages(answer) == ["understander", "answer"]
    assert [tool_names(call) for call in answer.trace.calls] == [[], []]
    assert server.user_texts(0) == ["Покажи статистику NQ за январь 2024"]
    minutes, (result,) = nq.bars.loc["2024-01-01 18:00":"2024-01-31 17:00"], answer.results
    assert result.value["trading_days"] == 21 and result.context.last_date == datetime.date(2024, 1, 31)
    assert (result.value["high"], result.value["close"]) == (minutes.high.max(), minutes.close.iloc[-1])
    assert "change_pct is open to close" in server.user_texts()[0]
    assert answer.unverified == ["99 999"]


def test_a_spec_outranks_the_granularity_and_condition_sent_with_it(server, nq):
    sql = example(nq, "FILTER").replace("< -1", "< -2")
    fields = {"granularity": "daily", "search_condition": "change_pct < -2"}
    server.play(intent(**fields, detailed_spec=spec("FILTER", "change_pct")), run_sql(sql), "Вот эти дни.")
    answer = server.chat(nq, agent="sql").ask("Найди дни когда NQ упал больше 2%")

    assert stages(answer) == ["understander", "sql", "sql"]
    expected = nq.query({"from": "daily", "where": "body_pct() < -2"}).df
    assert len(expected) and list(answer.results[0].df.trading_date) == list(expected.date)


def test_the_time_of_the_high_is_two_analysis_types_at_once(server, nq):
    wanted = spec("EVENT + DISTRIBUTION", "high_time, days")
    server.play(intent(session="RTH", detailed_spec=wanted), run_sql(example(nq, "DISTRIBUTION")), "В 09:30.")
    answer = server.chat(nq, agent="sql").ask("В какое время чаще всего формируется high дня?")

    assert wanted in server.user_texts(1)[0] and "Session: RTH" in server.user_texts(1)[0]
    assert answer.results[0].df.high_time[0] == datetime.time(9, 30) and answer.unverified == []


def test_rth_against_eth_compares_rth_with_overnight(server, nq):
    wanted = spec("COMPARE", "session, mean_range")
    server.play(intent(detailed_spec=wanted), run_sql(example(nq, "COMPARE")), "RTH шире.")
    answer = server.chat(nq, agent="sql").ask("Сравни волатильность RTH и ETH")

    assert "compare RTH with OVERNIGHT" in server.system(0)
    assert list(answer.results[0].df.session) == ["OVERNIGHT", "RTH"] and answer.results[0].keys == [
        "session"
    ]


def test_an_unclear_question_gets_suggestions_and_a_reply_continues_it(server, chat):
    suggestions = ["Максимум и минимум каждого года", "Десять самых широких дней"]
    server.play(intent(needs_clarification=True, clarification_question="Какие?", suggestions=suggestions))
    asked = chat.ask("Покажи high low")
    assert (asked.text, list(asked.suggestions), asked.results) == ("Какие?", suggestions, [])

    server.play(intent(granularity="yearly"), "По годам.")
    answer = chat.ask(asked.suggestions[0])
    assert server.user_texts(1) == ["Покажи high low", suggestions[0]]
    assert suggestions[1] in answer.trace.calls[0].request.messages[1].text
    assert len(answer.results[0].df) == 3 and answer.suggestions == ()


def test_an_indicator_passes_to_the_barb_agent_and_cannot_come_back(server, nq):
    rsi = {"from": "daily", "period": "last_5", "map": {"rsi": "rsi(close)"}}
    server.play(intent(handoff=True), query(rsi), "Вот RSI.")
    answer = server.chat(nq, agent="sql").ask("Покажи RSI для NQ")

    assert stages(answer) == ["understander", "barb", "barb"] and " rsi " in server.system(0)
    offered = tool_names(answer.trace.calls[1])
    assert "run_query" in offered and "analyse_with_sql" not in offered
    assert len(answer.results[0].df.rsi) == 5 and answer.trace.analyses[0].intent["handoff"]


def test_a_concept_is_explained_with_no_query(server, chat):
    server.play(intent("concept", concept="true range"), "It takes in the gap.")
    answer = chat.ask("What is true range?")
    assert (stages(answer), answer.text) == (["understander", "concept"], "It takes in the gap.")
    assert answer.trace.tools == []


@pytest.mark.parametrize("kind", ["chitchat", "out_of_scope"])
def test_a_ready_reply_takes_one_call_and_is_checked_too(server, chat, kind):
    server.play(intent(kind, response_text="Hello. Gaps fill 71.3% of the time."))
    answer = chat.ask("Hi!")
    assert stages(answer) == ["understander"] and answer.text.startswith("Hello.")
    assert answer.unverified == ["71.3%"]


def test_the_deprecated_condition_alone_still_reaches_the_sql_agent(server, chat, demo):
    server.play(intent(granularity="daily", search_condition="down over 1%"))
    server.play(run_sql(example(demo, "FILTER")), "Those.")
    answer = chat.ask("Bad days?")
    assert stages(answer) == ["understander", "sql", "sql"] and "down over 1%" in server.user_texts()[0]


def test_one_conversation_can_switch_routes(server, demo):
    chat = server.chat(demo)
    server.play(query({"from": "daily", "select": "count()"}), "Counted.")
    chat.ask("How many days?")
    server.play(intent(detailed_spec=COUNT_SPEC), run_sql(COUNT_DAYS), "It had 252.")
    assert stages(chat.ask("And in 2024?", agent="sql"))[0] == "understander"
    assert server.user_texts(2) == ["How many days?", "And in 2024?"]

    server.play("I said 252.")
    answer = chat.ask("Say that again.")
    assert stages(answer) == ["barb"] and answer.unverified == [] and server.rejections == []
    assert any(COUNT_DAYS in text for text in server.user_texts())


def test_the_understander_takes_gemini_where_both_have_keys(demo, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    chat = Chat(demo, agent="sql")
    assert chat.dry_run("How many days?").model == GeminiServer.model
    assert chat.dry_run("How many days?", model=ClaudeServer.model).model == ClaudeServer.model
