import html
import json
import re

import pandas as pd
import pytest
import talib

import barb_notebook as barb
from barb_notebook.script import all_functions, registry
from barb_widgets.inspector import open_inspector
from tests.agents.scripted import Call, ClaudeServer, Fail, Say, query

OVERSOLD = {"map": {"r": "rsi(close, 14)"}, "where": "r < 45 and close > open"}


@pytest.fixture(scope="module")
def days(demo):
    """DEMO's days as a market of daily bars, with TA-Lib's RSI."""
    frame = demo.query("from: daily").df.set_index("date")
    frame["rsi"] = talib.RSI(frame["close"].to_numpy(), 14)
    return frame


@pytest.fixture(scope="module")
def market(days):
    return barb.load(days.drop(columns="rsi"), symbol="NQ")


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ClaudeServer() as scripted:
        yield scripted


def text_of(inspector):
    page = re.sub(r"<style>.*?</style>", "", inspector.html)
    return html.unescape(re.sub(r"<[^>]*>", "", page))


def press(inspector, label):
    """Use the first button or row whose text holds `label`."""
    controls = re.findall(
        r'<(button|tr)[^>]*data-act="(\w+)" data-value="([^"]*)"[^>]*>(.*?)</\1>', inspector.html
    )
    _, action, value, _ = next(c for c in controls if label in html.unescape(re.sub(r"<[^>]*>", "", c[3])))
    inspector.act(action, html.unescape(value))
    return text_of(inspector)


def figure_after(label, inspector):
    return float(re.search(re.escape(label) + r" (-?[\d.]+)", text_of(inspector))[1])


def test_it_opens_on_the_last_bar_that_passed_and_steps_between_them(market, days):
    passed = days[(days["rsi"] < 45) & (days["close"] > days["open"])]
    inspector = open_inspector(market.query(OVERSOLD))
    assert f"True on {len(passed)} of {len(days)} rows" in text_of(inspector)
    assert f"{passed.index[-1].date()} passed" in text_of(inspector)
    assert f"{passed.index[-2].date()} passed" in press(inspector, "Previous true")
    assert figure_after("r: rsi(close, 14)", inspector) == pytest.approx(passed["rsi"].iloc[-2], abs=1e-4)
    failed = days.index[(days.index > passed.index[-2]) & ~days.index.isin(passed.index)]
    assert f"{failed[0].date()} failed" in press(inspector, "Next false")


def test_a_failed_bar_shows_which_clause_failed(market, days):
    day = days[(days["rsi"] < 45) & (days["close"] < days["open"])].index[0].date()
    inspector = open_inspector(market.query(OVERSOLD))
    inspector.act("find", str(day))
    assert all(said in text_of(inspector) for said in (f"{day} failed", "r < 45 true", "close > open false"))
    inspector.act("find", str(days[days["close"] > days["open"]].index[0].date()))
    assert "the condition is null" in text_of(inspector)


def test_a_date_with_no_bar_or_no_meaning_says_so_and_keeps_the_page(market):
    inspector = open_inspector(market.query(OVERSOLD))
    inspector.act("find", "2024-03-09")
    assert "No bar holds 2024-03-09" in text_of(inspector) and 'value="2024-03-11"' in inspector.html
    inspector.act("find", "03/04/2024")
    assert "Write a date as" in text_of(inspector) and 'value="2024-03-11"' in inspector.html


def test_a_minute_is_found_on_the_instruments_clock_and_only_its_neighbours_are_sent(demo):
    inspector = open_inspector(demo.query("where: close > sma(close, 20)"))
    inspector.act("find", "2024-07-01 09:31")
    close = demo.bars.loc[pd.Timestamp("2024-07-01 09:31", tz="America/New_York"), "close"]
    assert figure_after("close", inspector) == close
    assert len(inspector.html) < 100_000


def test_expressions_are_added_removed_and_explained(market, days):
    inspector = open_inspector(market.query(OVERSOLD | {"select": "mean(high - low)"}))
    inspector.act("add", "high - low")
    assert "high - low ×" in text_of(inspector)
    assert "high - low ×" not in press(inspector, "high - low ×")
    inspector.act("subject", "high - low")
    inspector.act("row", "3")
    assert figure_after("high - low", inspector) == days["high"].iloc[3] - days["low"].iloc[3]


def test_compared_values_share_a_panel_with_their_threshold(market):
    inspector = open_inspector(market.query("where: close > sma(close, 50) and rsi(close) < 37"))
    legends = [
        re.findall(r"<tspan[^>]*>(.*?)<", line) for line in re.findall(r"<text.*?</text>", inspector.html)
    ]
    assert [names for names in legends if names] == [["close", "sma(close, 50)"], ["rsi(close)"]]
    assert ">37</text>" in inspector.html


def test_stages_count_rows_and_variables_show_their_values(market, days):
    inspector = open_inspector(market.query("where: close > $level\nselect: count()", {"level": 15000}))
    kept = (days["close"] > 15000).sum()
    assert f"close > $level{len(days)}{kept}" in press(inspector, "stages")
    assert "$level = 15000" in text_of(inspector)


@pytest.mark.parametrize(
    "source",
    [
        "select: count()",
        "where: true",
        "period: 2024-03-05\nwhere: close > sma(close, 5000)",
        "steps:\n  - where: close < 0\n  - where: open > 0",
        "steps:\n  - group_by: dayname()\n    select: {n: count()}\n  - where: n > 150",
        "map:\n  `<script>`: if(close > open, '<script>', 'x')\nwhere: `<script>` == '<script>'",
    ],
)
def test_every_page_of_an_odd_query_opens(market, source):
    result = market.query(source)
    inspector = open_inspector(result)
    for label in ("What the model sees", "stages", "Values"):
        press(inspector, label)
        assert 'role="alert"' not in inspector.html and "<script" not in inspector.html
    inspector.act("step", str(result.trace.step_count))
    assert 'role="alert"' not in inspector.html


def test_a_backtest_says_what_became_of_a_signal(market):
    run = market.backtest({"strategy": {"entry": "close > 0", "direction": "long", "exit_bars": 5}})
    inspector = open_inspector(run)
    inspector.act("row", "0")
    assert "entered at the next bar's open" in text_of(inspector)
    inspector.act("move", "1")
    assert "a trade was open" in text_of(inspector)
    assert re.search(rf"next bar's open ?{len(run.trades)}", press(inspector, "Signals"))


def test_a_sweep_says_which_run_is_shown(market):
    strategy = {"entry": "close > open", "direction": "long", "exit_bars": "$n"}
    sweep = market.backtest({"strategy": strategy, "sweep": {"n": [1, 2]}})
    assert f"best combination (n = {sweep.best_params['n']})" in text_of(open_inspector(sweep))


def test_a_summarys_field_leads_to_its_inputs_and_series(market, days):
    view = market.summary()
    inspector = open_inspector(view)
    assert "rsi(close, 14)" in press(inspector, "rsi_current")
    inspector.act("find", "2024-03-15")
    assert figure_after("rsi(close, 14)", inspector) == pytest.approx(days.loc["2024-03-15", "rsi"], abs=1e-4)
    for field in view.trace.fields:
        press(inspector, "All fields")
        assert view.trace[field].formula in press(inspector, field)
    assert view.prompt in press(inspector, "What the model sees")


def test_an_answer_shows_word_for_word_what_the_server_received(market, server):
    server.play(
        query(OVERSOLD, "<script>Oversold"), Say("Done.", thinking="<b>Hmm.", tokens=(7, 200, 3000, 45))
    )
    inspector = open_inspector(server.chat(market).ask("<script>when?"))
    assert "<script" not in inspector.html
    page, sent = press(inspector, "2. barb"), server.requests[1]
    ((given, _),) = server.tool_results()
    expected = [sent["system"][0]["text"], *(tool["description"] for tool in sent["tools"]), given]
    assert all(text in page for text in [*expected, "<script>when?", "<b>Hmm.", "Done.", "3,207", "45"])
    assert "<script" not in inspector.html and "<b>Hmm" not in inspector.html
    press(inspector, "Oversold")
    assert given in press(inspector, "What the model saw") and "<table" in inspector.html


def test_the_sql_route_shows_its_intent_spec_and_attempts(market, server):
    def attempt(sql):
        return Say("", [Call("run_sql", {"sql": sql, "title": "Days"})])

    intent = json.dumps({"type": "data", "detailed_spec": "## Task\nCount the days."})
    server.play("Eh?", intent, attempt("SELEC 1"), attempt("SELECT count(*) FROM ohlcv_daily"), "Done.")
    answer = server.chat(market, agent="sql").ask("How many?")
    page = press(open_inspector(answer), "Understander")
    for said in ("rejected", '"type": "data"', "Count the days.", "1: failed", "SELEC 1", "2: 1 row"):
        assert said in page
    assert "1 row from ohlcv_daily" in text_of(open_inspector(answer.results[0]))


def test_a_failed_question_can_be_inspected(market, server):
    chat = server.play(Fail(404)).chat(market)
    with pytest.raises(barb.BarbError) as raised:
        chat.ask("Well?")
    assert str(raised.value) in press(open_inspector(chat.trace), "Prompts")


def test_a_time_inside_a_bar_opens_that_bar(demo):
    inspector = open_inspector(demo.query("from: 5m\nperiod: 2024-03\nwhere: green()"))
    inspector.act("find", "2024-03-15 10:02")
    assert 'value="2024-03-15 10:00"' in inspector.html and "No bar" not in text_of(inspector)


def every_subject(inspector):
    """The text of the page for each expression that can be explained."""
    menu = re.search(r'data-act="subject".*?</select>', inspector.html)[0]
    pages = {}
    for subject in map(html.unescape, re.findall(r'<option value="([^"]*)"', menu)):
        inspector.act("subject", subject)
        assert 'role="alert"' not in inspector.html, text_of(inspector)[:300]
        pages[subject] = text_of(inspector)
    return pages


def test_the_example_of_every_function_opens(demo):
    examples = {f"_{f.name}": f.example for f in all_functions() if f.example and f.form != "across"}
    examples = {name: re.sub("'(ES|VIX)'", "'DEMO'", text) for name, text in examples.items()}
    result = demo.beside(demo).query({"from": "1h", "period": "2023-01", "warmup": False, "map": examples})
    assert list(every_subject(open_inspector(result))) == list(examples)


def test_a_definition_opens_to_what_it_is_made_of(market, days, monkeypatch):
    monkeypatch.setattr(registry, "_declared", dict(registry._declared))
    barb.define("stretch(n=3): sma(close, n) - close")
    inspector = open_inspector(market.query("where: stretch(5) > 0"))
    inspector.act("find", "2024-03-15")
    mean = days.close.rolling(5).mean()["2024-03-15"]
    assert figure_after("sma(close, 5)", inspector) == pytest.approx(mean, abs=0.01)


def test_each_expression_of_a_strategy_with_orders_opens(demo):
    strategy = {
        "order": "stop",
        "long": {
            "entry": "time() == '09:40'",
            "price": "hi + 0.25",
            "stop_price": "lo",
            "cancel": "close < lo",
        },
        "short": {"entry": "time() == '09:40'", "price": "lo - 0.25", "stop_price": "hi"},
        "moving_stop": "vwap_day()",
        "exit": "bars_held > 20 and open_pnl > 0",
        "scale_out": "50% at 1R",
        "size": 2,
    }
    levels = {"hi": "high_of('09:30-09:45')", "lo": "low_of('09:30-09:45')"}
    run = demo.backtest(
        {"session": "RTH", "from": "5m", "period": "2023-01", "map": levels, "strategy": strategy}
    )
    inspector = open_inspector(run)
    pages = every_subject(inspector)
    assert {"entry", "hi", "long.price", "short.stop_price", "long.cancel", "moving_stop"} <= set(pages)
    assert "short" in press(inspector, "Signals")
