"""Backtests as the arguments of other tools, and micros."""

import json

import pytest

import barb_notebook as barb
from tests.agents.scripted import Call, Say

DIP = {"strategy": {"entry": "rsi(close, 2) < 15", "direction": "long", "exit_bars": 5, "stop_loss": 137}}
FADE = {"strategy": {"entry": "rsi(close, 2) > 95", "direction": "short", "exit_bars": 2}}


def call(name, /, **arguments):
    return Say(calls=[Call(name, {"title": "Scripted", **arguments})])


def test_a_model_combines_its_own_backtest_with_one_that_the_user_named(server, chat, demo):
    dip, fade = demo.backtest(DIP), demo.backtest(FADE)
    written = json.dumps(DIP | {"title": "Dip: long/only"})
    server.play(call("combine", results=[written, "@fade"]), "The stop is 137 points away.")
    answer = chat.ask("Add a dip to @fade.", about={"fade": fade})
    [both] = answer.results
    assert both.names == ["Dip long only", "fade"] and answer.unverified == []
    assert both.metrics["total_money"] == pytest.approx(
        dip.metrics["total_money"] + fade.metrics["total_money"]
    )


def test_a_comparison_names_its_results_by_their_titles(claude, demo):
    claude.play(call("compare", results=[DIP | {"title": "Dip"}, FADE]), "Done.").chat(demo).ask("Better?")
    expected = barb.compare(demo.backtest(DIP), demo.backtest(FADE), names=["Dip", "Result 2"])
    assert claude.tool_results() == [(expected.summary, False)]


def test_a_symbol_beside_the_results_is_not_ignored(claude, stocks):
    claude.play(call("combine", symbol="BBB", capital=1e5, results=[FADE, FADE | {"symbol": "CCC"}]), "Done.")
    assert claude.chat(stocks.market("AAA")).ask("Both?").results[0].context.symbol == "BBB, CCC"


def test_a_named_result_stays_within_its_conversation(claude, demo):
    about = {"dip": demo.backtest(DIP), "fade": demo.backtest(FADE)}
    chat = claude.play("Yes.", *[call("combine", results=["@dip", "@fade"]), "Done."] * 2).chat(demo)
    chat.ask("Do you see @dip and @fade?", about=about)
    assert chat.ask("And together?").runs[0].cell == "%barb combine dip fade"
    assert "has not named '@dip'" in chat.ask("Together?", new=True).trace.tools[0].output


def test_the_risk_is_that_of_the_python_call(claude, demo):
    both = barb.combine(demo.backtest(DIP), demo.backtest(FADE))
    trial = {"target": 3000, "max_drawdown": 2000}
    claude.play(
        call("estimate_risk", results=[DIP, FADE], monte_carlo={"capital": "30000", "days": 100}),
        call("estimate_risk", results=[FADE], evaluation=trial),
        call("estimate_risk", results=[FADE], monte_carlo={"paths": 5}),
        call("estimate_risk", results=[{"from": "daily"}]),
        "Done.",
    )
    ruin, passed, *refused = claude.chat(demo).ask("Is it safe?").trace.tools
    assert ruin.result.ruin == both.monte_carlo(30000, 100).ruin
    assert passed.output == demo.backtest(FADE).evaluate(**trial).summary
    assert "It takes capital, days, ruin" in refused[0].output and "not a QueryResult" in refused[1].output


def test_a_micro_trades_its_parents_bars(claude, nq):
    free = {"strategy": FADE["strategy"] | {"commission": 0}}
    [run] = claude.play(call("run_backtest", symbol="mnq", **free), "Done.").chat(nq).ask("In micros?").runs
    assert run.result.metrics["total_money"] == pytest.approx(nq.backtest(free).metrics["total_money"] / 10)
    assert run.cell.startswith("%%barb --symbol MNQ\n") and "NQ's prices" in run.output
