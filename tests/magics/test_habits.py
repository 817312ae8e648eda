import re

import pytest

from barb_magics.advice import in_flags
from barb_magics.commands import command_for
from barb_magics.data_commands import LOAD
from barb_notebook import Market


@pytest.fixture
def utc_stamps(cells, demo):
    bars = demo.bars.iloc[-7000:]
    cells["frame"] = bars.set_axis(bars.index.tz_convert("UTC").tz_localize(None))
    return bars


def test_a_loads_advice_is_in_flags_and_can_be_pasted(cells, utc_stamps):
    shown = cells.run("%barb load frame --symbol NQ --tz America/New_York")
    assert "looks wrong" in shown and "tz=" not in shown
    advice = re.search(r"again with (--tz [\w/]+)", shown)[1]
    assert "looks wrong" not in cells.run(f"%barb load frame --symbol NQ {advice}")


def test_pythons_spelling_is_taken_too(cells, utc_stamps):
    cells.run('%barb load frame symbol="NQ", tz="UTC"')
    cells.run("%%barb last\nselect: last(timestamp)")
    assert cells["last"].value == utc_stamps.index[-1]


def test_an_errors_advice_is_in_flags(cells, tmp_path):
    (tmp_path / "A.csv").write_text("date,open,high,low,close\n01/02/2024,1,2,1,2\n03/04/2024,1,2,1,2\n")
    shown = cells.fail("%barb load A.csv --symbol A")
    assert "--dayfirst" in shown and "dayfirst=" not in shown


def test_only_the_commands_own_options_are_reworded():
    text = """Pass kind="futures", or exchange=. Use columns={"a b": "sum"}, dayfirst=False or f(x='1')."""
    expected = """Pass --kind futures, or --exchange. Use --column "a b=sum", --monthfirst or f(x='1')."""
    assert in_flags(text, LOAD) == expected


@pytest.mark.parametrize("comment", ["# Mondays\n", "\n// Mondays\n# and more\n\n"])
def test_comments_may_stand_above_the_magic(cells, comment):
    cells.run(comment + "%%barb days\nfrom: daily\nperiod: last_3\nselect: count()")
    assert cells["days"].value == 3


def test_an_interrupt_is_one_line(cells, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Market, "backtest", interrupted)
    assert cells.fail("%%barb\nstrategy:\n  entry: green()").strip() == "Interrupted."


def test_advice_with_a_number_is_in_flags_too():
    text = 'Pass expired=0, held=-2 or held={"MNQM5": 2}.'
    assert in_flags(text, command_for("journal")[0]) == "Pass --expired 0, --held -2 or --held MNQM5=2."
