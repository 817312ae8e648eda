import pytest

from barb_notebook import BarbError
from barb_notebook.workspace import Workspace
from tests.storage.samples import days, market_of, minutes


def load_into(workspace, source, **options):
    return workspace.add(workspace.read(source, **options).dataset)


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Workspace()


def current(workspace):
    return workspace.current.dataset.instrument.symbol


def test_the_current_market(workspace, tmp_path):
    assert (current(workspace), workspace.current.dataset.simulated) == ("DEMO", True)
    assert not list(tmp_path.iterdir())
    workspace.store.add(market_of(minutes(), symbol="ES"))
    assert current(workspace) == "ES"
    workspace.store.add(market_of(minutes(), symbol="CL"))
    with pytest.raises(BarbError, match="2 symbols and none is chosen"):
        current(workspace)
    workspace.store.add(market_of(minutes(), symbol="NQ"))
    assert current(workspace) == "NQ"
    load_into(workspace, days(), symbol="aapl")
    assert current(workspace) == "AAPL"
    workspace.use("es")
    workspace.market("CL")
    with pytest.raises(BarbError, match="Did you mean 'AAPL'"):
        workspace.use("APPL")
    assert current(workspace) == "ES"
    assert workspace.current is workspace.current


def test_the_root_follows_barb_toml_unless_it_is_set(workspace, tmp_path):
    assert workspace.store.root == tmp_path / "data"
    (tmp_path / "barb.toml").write_text('[store]\nroot = "bars"')
    assert workspace.store.root == tmp_path / "bars"
    workspace.root = "other"
    assert workspace.store.root == tmp_path / "other"


def test_loaded_bars_hide_stored_ones_until_they_are_saved(workspace):
    workspace.store.add(market_of(minutes()))
    market = workspace.add(market_of(minutes("2024-02-07 09:30", 5)).dataset)
    listed = workspace.listing()[["source", "bars", "current"]].to_numpy().tolist()
    assert listed == [["memory", 5, True], ["store", 10, False]]
    workspace.save(market)
    assert len(workspace.current.bars) == 15


def test_daily_bars_join_loaded_minutes(workspace):
    workspace.add(market_of(minutes()).dataset)
    joined = load_into(workspace, days(), symbol="NQ").dataset
    assert (len(joined.intraday), len(joined.daily)) == (10, 5)
    assert "1m bars loaded earlier" in str(joined.report)
    assert load_into(workspace, days(), symbol="NQ", kind="stocks").dataset.intraday is None


def test_of_finds_stored_symbols(workspace):
    workspace.store.add(market_of(minutes() + 5, symbol="ES"))
    market = workspace.add(market_of(minutes()).dataset)
    assert market.query({"select": "mean(of('ES', close) - close)"}).value == 5


def test_demo_is_listed_while_it_is_current(workspace):
    assert workspace.listing()[["symbol", "simulated", "current"]].to_numpy().tolist() == [
        ["DEMO", True, True]
    ]
