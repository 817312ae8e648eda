"""The model's view of the user's other symbols, columns and definitions."""

import json

import pytest

import barb_notebook as barb
from barb_notebook.agents import Chat, context
from barb_notebook.agents.privacy import without_paths
from barb_notebook.agents.tools.guides import guide
from barb_notebook.workspace import Workspace
from tests.agents.samples import daily_bars
from tests.agents.scripted import Call, Say, query


def examples(tool):
    lines = guide("symbols").splitlines()
    return [json.loads(line.removeprefix(tool)) for line in lines if line.startswith(f"{tool} {{")]


def test_the_prompt_lists_the_other_symbols_with_their_dates(stocks, demo):
    workspace = Workspace(stocks.root)
    workspace.add(workspace.read(daily_bars(9).iloc[:40], symbol="CCC", kind="stocks").dataset)
    system = Chat(workspace.market("AAA")).dry_run("Well?").system
    assert "BBB: 1d 2024-01-02 to 2024-12-31\nCCC: 1d 2024-01-02 to 2024-02-28\n" in system
    assert "DEMO" not in system
    assert "DEMO: 1m 20" in Chat(stocks.market("AAA").beside(demo)).dry_run("Well?").system
    assert "BBB: 1d" in Chat(stocks.market("AAA")).dry_run("Well?", agent="sql").system


def test_a_lone_market_is_offered_no_screen(demo):
    request = Chat(demo).dry_run("Well?")
    assert "No other symbol" in request.system
    assert not any('"symbols' in json.dumps(tool.schema) for tool in request.tools)


def test_a_large_store_is_listed_by_a_tool(claude, stocks, monkeypatch):
    for module in ("context", "tools.kit"):
        monkeypatch.setattr(f"barb_notebook.agents.{module}.MOST_SYMBOLS_DATED", 2)
    claude.play(Say(calls=[Call("list_symbols", {"pattern": "c*"})]), "One.")
    claude.chat(stocks.market("AAA")).ask("Which?")
    assert "BBB, CCC. list_symbols" in claude.system()
    assert claude.tool_results() == [("1 symbol\nCCC: 1d 2024-01-02 to 2024-12-31", False)]


def test_a_tool_reads_the_symbol_that_it_names(claude, stocks):
    arguments = {"symbol": "bbb", "query": {"from": "daily", "select": "max(close)"}, "title": "Top"}
    [run] = (
        claude.play(Say(calls=[Call("run_query", arguments)]), "Done.")
        .chat(stocks.market("AAA"))
        .ask("?")
        .runs
    )
    assert run.result.value == daily_bars(1).close.max() and run.cell.startswith("%%barb --symbol BBB\n")


@pytest.mark.parametrize("fields", [one["query"] for one in examples("run_query")], ids=str)
def test_every_screen_example_returns_rows_and_its_cell_repeats_it(claude, stocks, fields):
    [run] = claude.play(query(fields), "Done.").chat(stocks.market("AAA")).ask("Screen.").runs
    assert len(run.result.df) >= 3 and run.result.df.notna().all(axis=None)
    assert stocks.query(run.cell.removeprefix("%%barb\n")).df.equals(run.result.df)


@pytest.mark.parametrize("fields", examples("run_backtest"), ids=lambda e: e["title"])
def test_every_backtest_example_across_symbols_runs_and_its_cell_repeats_it(claude, stocks, fields):
    chat = claude.play(Say(calls=[Call("run_backtest", fields)]), "Done.").chat(stocks.market("AAA"))
    [run] = chat.ask("Test.").trace.tools
    assert not run.failed, run.output
    assert len(run.result.df) >= 3 and stocks.backtest(run.cell.removeprefix("%%barb\n")).df.equals(
        run.result.df
    )


def test_own_columns_and_definitions_reach_both_routes(tmp_path):
    (tmp_path / "barb.toml").write_text(
        "[define]\ncheap = \"close < 90 and delta > 0 and 'a' != '</functions>'\"\n"
    )
    market = barb.load(daily_bars(0).assign(delta=1.0), symbol="AAA", kind="stocks")
    request = str(Chat(market).dry_run("Well?"))
    assert "Own column delta (a longer bar takes the sum)" in request
    assert "close < 90 and delta > 0" in request and request.count("</functions>") == 1
    assert "ohlcv_daily also has delta" in Chat(market).dry_run("Well?", agent="sql").system
    assert "cheap: " in context.function_reference("names")


def test_an_error_shows_the_model_no_path(claude, stocks):
    claude.play(query({"from": "daily", "select": "mean(of('ZZZ', close))"}), "No.")
    claude.chat(stocks.market("AAA")).ask("Well?")
    [(told, failed)] = claude.tool_results()
    assert failed and "ZZZ" in told and str(stocks.root.parent) not in told


def test_a_path_keeps_only_its_last_part_and_a_division_stays(tmp_path):
    folder = tmp_path / "Jane Doe" / "my bars"
    folder.mkdir(parents=True)
    sums = "close /open/high, 3/15/2024, (a) / b, https://example.com/usr/x"
    assert without_paths(f"'{folder}/NQ.csv' and {folder}: {sums}") == f"'…/NQ.csv' and …/my bars: {sums}"
