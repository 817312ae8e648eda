"""A study's row gives its magic, its command, its tool and its completion."""

from argparse import ArgumentParser
from pathlib import Path

import pandas as pd
import pytest

import barb_notebook as barb
from barb_magics.cli import main, mcp
from barb_magics.completion import _completions
from barb_notebook.agents.markets import Markets
from barb_notebook.agents.named import NamedFile
from barb_notebook.agents.tools.kit import market_tools
from barb_notebook.studies import STUDIES, Argument, Study

DAYS = "from: daily\nperiod: 2024-0{}\nselect: count()"
JANUARY, FEBRUARY = 21, 20  # trading dates in 2024


@pytest.fixture(autouse=True)
def total(monkeypatch):
    def added(*results, times=1):
        frame = pd.DataFrame({"total": [times * sum(result.value for result in results)]})
        return barb.Result.from_frame(frame, results[0].context)

    arguments = (
        Argument("results", "those to add", "result", "many"),
        Argument("times", "a factor", "number"),
    )
    monkeypatch.setattr(barb, "added", added, raising=False)
    monkeypatch.setitem(STUDIES, "total", Study("total", "Add results.", "barb.added", arguments, "add_up"))


def test_a_new_row_is_a_magic_with_help_and_completion(cells):
    cells.run(f"%%barb first --quiet\n{DAYS.format(1)}")
    cells.run(f"%%barb second --quiet\n{DAYS.format(2)}")
    cells["factor"] = 2
    assert f"total: {2 * (JANUARY + FEBRUARY)}" in cells.run("%barb total first second --times $factor")
    assert "Add results." in cells.run("%barb") and "a factor" in cells.run("%barb total --help")
    assert "times is a number" in cells.fail("%barb total first --times two")
    session = cells.shell.magics_manager.registry["BarbMagics"].session
    for line, offered in (("tot", ["total"]), ("total f", ["first"]), ("total first --t", ["--times"])):
        assert list(_completions(session, f"%barb {line}", len(line) + 6)[1]) == offered
    assert "--minutes" in _completions(session, line := "%barb report opening_range --m", len(line))[1]


def test_a_new_row_is_a_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for month in (1, 2):
        (tmp_path / f"{month}.barb").write_text(DAYS.format(month))
    assert main(["total", "1.barb", "2.barb", "--times", "3", "-o", "total.csv"]) == 0
    assert pd.read_csv("total.csv")["total"].tolist() == [3 * (JANUARY + FEBRUARY)]
    assert main(["report", "opening", "range", "--minutes", "15", "-o", "range.html"]) == 0
    assert "first 15 minutes" in capsys.readouterr().out and "<svg" in (tmp_path / "range.html").read_text()
    assert main(["report", "openin_range"]) == 1 and "Did you mean" in capsys.readouterr().err


def test_a_new_row_is_a_tool(demo):
    tool = {tool.name: tool for tool in market_tools(Markets.around(demo))}["add_up"]
    assert tool.description == "Add results." and tool.schema["required"] == ["results", "title"]
    run = tool.call({"results": [DAYS.format(1), DAYS.format(2)], "times": 2, "title": "Both"})
    assert run.result.value == 2 * (JANUARY + FEBRUARY) and run.output == run.result.summary
    assert "needs `results`, a list" in tool.call({"results": DAYS.format(1)}).output
    assert "It takes results, times" in tool.call({"results": [], "twice": True}).output


def test_a_model_reads_a_new_rows_file_only_by_the_users_name_for_it(demo, tmp_path, monkeypatch):
    def lines(path, skip=0, owner=None) -> barb.Result:
        count = len(Path(path).read_text().splitlines()) - skip
        return barb.Result.from_frame(pd.DataFrame({"lines": [count]}), barb.Context("FILE"))

    arguments = (
        Argument("path", "a file", "file", "positional"),
        Argument("skip", "lines to leave out", "number"),
        Argument("owner", "whose it is", is_private=True),
    )
    monkeypatch.setattr(barb, "lines", lines, raising=False)
    monkeypatch.setitem(
        STUDIES, "lines", Study("lines", "Count lines.", "barb.lines", arguments, "count_lines")
    )
    (path := tmp_path / "a.txt").write_text("a\nb\nc\n")
    markets = Markets.around(demo)
    assert "count_lines" not in [tool.name for tool in market_tools(markets)]

    markets.named_by_user = {"lines 1": NamedFile(str(path))}
    tool = {tool.name: tool for tool in market_tools(markets)}["count_lines"]
    assert tool.call({"lines": "lines 1", "reading": {"skip": 1}}).result.value == 2
    assert "has not named" in tool.call({"lines": str(path)}).output
    for withheld in ("path", "owner"):
        assert "It takes skip." in tool.call({"lines": "lines 1", "reading": {withheld: str(path)}}).output
    mcp.add_arguments(parser := ArgumentParser())
    assert parser.parse_args(["--lines", "a.txt"]).lines == ["a.txt"]
