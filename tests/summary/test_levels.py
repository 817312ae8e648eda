import pytest

from barb_notebook.summary.levels import merged
from tests.summary.support import market_of


def peak(bars_after):
    return market_of([100] * 20 + [110] + [100] * bars_after, spread=0)


@pytest.mark.parametrize(("bars_after", "resistance"), [(4, []), (5, [110]), (249, [110]), (250, [])])
def test_a_pivot_counts_from_its_confirmation_until_it_is_250_bars_old(bars_after, resistance):
    assert peak(bars_after).summary().to_dict()["critical_levels"]["resistance"] == resistance


def test_as_of_sees_no_pivot_that_later_bars_confirm():
    market = peak(30)
    assert market.summary("2020-01-25").resistance == []
    assert [level.price for level in market.summary("2020-01-26").resistance] == [110]


@pytest.mark.parametrize(("second", "levels"), [(101, [(100.5, 2)]), (101.001, [(100, 1), (101.001, 1)])])
def test_pivots_merge_within_reach(second, levels):
    assert [(level.price, level.touches) for level in merged([second, 100], 1.0)] == levels


def test_a_chain_of_near_pivots_does_not_become_one_wide_level():
    assert [level.price for level in merged([100, 101, 102, 103, 104, 105], 1.0)] == [100.5, 102.5, 104.5]


def test_no_level_is_invented():
    view = market_of(range(100, 200)).summary()
    assert view.support == view.resistance == []
    assert "support: no confirmed pivot" in view.prompt
