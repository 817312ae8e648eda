import pytest

from barb_magics.cli import main
from barb_notebook import Store
from barb_notebook.workspace import Workspace
from barb_widgets import Caps
from barb_widgets.cards import Card
from tests.storage.samples import assert_holds, days, market_of, minutes


@pytest.fixture
def stored_minutes(cells):
    Store().add(market_of(minutes()))
    cells["unsaved"], cells["daily"] = minutes("2024-02-07 09:30", 3), days()


def counts():
    return dict(Store().listing()[["timeframe", "bars"]].to_numpy().tolist())


@pytest.mark.parametrize("flags", ["--save", "--save --replace"])
def test_a_save_writes_only_what_its_command_read(cells, stored_minutes, flags):
    cells.run("%barb load unsaved --symbol NQ")
    shown = cells.run(f"%barb load daily --symbol NQ {flags}")
    assert counts() == {"1m": 10, "1d": 5}
    assert "The 1m bars loaded earlier (2024-02-07 to 2024-02-07) were not saved" in shown


def test_replacing_says_what_it_discarded(cells, stored_minutes):
    shown = cells.run("%barb load unsaved --symbol NQ --save --replace")
    assert counts() == {"1m": 3}
    assert "Discarded the 10 stored bars of 1m" in shown


def test_a_replace_that_loses_dates_warns_and_can_be_undone(cells, stored_minutes):
    assert "%barb undo NQ restores them" in cells.run("%barb load unsaved --symbol NQ --save --replace")
    assert "NQ now has 10 bars of 1m" in cells.run("%barb undo")
    assert cells.run("%%barb n\nselect: count()") and cells["n"].value == 10
    cells.run("%barb redo nq")
    assert counts() == {"1m": 3}


def test_a_save_in_the_wrong_zone_is_mended_as_the_error_says(cells, nq):
    cells["utc"] = (right := nq.bars["2024-02-04":"2024-02-16"]).tz_convert("UTC").tz_localize(None)
    Store().add(market_of(earlier := nq.bars["2024-01-29":"2024-02-02"]))
    cells.run("%barb load utc --symbol NQ --tz America/New_York --save")
    assert "--conflicts overwrite" in cells.fail("%barb load utc --symbol NQ --tz UTC --save")
    assert "Moved" in cells.run("%barb load utc --symbol NQ --tz UTC --save --conflicts overwrite")
    assert_holds(Store(), earlier, right)
    assert not Store().market("NQ").report.warnings


def test_unsaved_bars_hide_the_stored_ones_only_when_asked_to(cells, stored_minutes):
    cells["clashing"] = minutes(count=3) + 1
    cells.fail("%barb load clashing --symbol NQ --save")
    assert cells.run("%%barb n\nselect: count()") and cells["n"].value == 10
    cells.run("%barb load clashing --symbol NQ\n%barb use NQ --stored")
    assert cells.run("%%barb n\nselect: count()") and cells["n"].value == 10


def test_removing_the_current_symbol(cells, stored_minutes):
    cells.run("%barb use NQ")
    assert "Removed NQ's 10 bars of 1m" in cells.run("%barb remove NQ")
    assert "DEMO" in cells.run("%barb data")


@pytest.mark.parametrize("bad_name", ["AAA.csv", "1.csv"])
def test_a_folder_of_symbols_is_saved_and_then_updated(cells, tmp_path, bad_name, capsys):
    (folder := tmp_path / "prices").mkdir()
    (folder / bad_name).write_text("date,open,high,low,close\n2024-01-02,1,2,0,1\n2024-01-03,1,x,0,1\n")
    for symbol in ("AAPL", "MSFT"):
        days().to_csv(folder / f"{symbol}.csv")
    shown = cells.run("%barb load prices --save")
    assert "2 saved, 1 failed; 10 bars added" in shown and "--bad-rows" in shown
    days(count=7).to_csv(folder / "MSFT.csv")
    assert "1 saved, 1 nothing new, 1 failed; 2 bars added" in cells.run("%barb update")
    assert main(["update"]) == 1
    (folder / bad_name).unlink()
    assert "2 nothing new" in cells.run("%barb update AAPL, MSFT")
    assert main(["update", "M*"]) == 0
    assert "2024-02-13" in capsys.readouterr().out


def test_the_card_draws_the_bars_that_were_just_loaded(cells, stored_minutes):
    workspace = Workspace()
    workspace.add(workspace.read(days("2023-05-01"), symbol="NQ").dataset)
    head = Card(workspace.add(workspace.read(minutes(), symbol="NQ").dataset), None, "none", Caps()).pieces[0]
    assert "2024-02-06" in head and "2023" not in head
