"""How sure an answer is does not depend on whether another question was asked since."""

import numpy as np
import pytest

import barb_notebook as barb

DAYS, BARS = {"session": "RTH", "from": "daily"}, {"from": "15m"}
QUESTIONS = [
    BARS | {"select": "pct(hits_first(close + 20, close - 20))"},
    BARS | {"where": "rsi(close) < 30", "select": ["mean(forward_return(4))", "max(high)", "count()"]},
    BARS | {"period": "2024", "group_by": "hour()", "select": "pct(close > poc_of('RTH'))"},
    BARS | {"period": "2024-03", "select": ["mean(volume / sma(volume, 20, by=time()))", "mean(open)"]},
    DAYS | {"group_by": "dayname()", "select": ["mean(close)", "mean(gap())"], "sort": "mean_close desc"},
    DAYS | {"where": "rank(range()) > 0.9", "select": "pct(next(green()))"},
    DAYS | {"steps": [{"group_by": "month()", "select": "mean(volume)"}, {"select": "mean(mean_volume)"}]},
    DAYS | {"steps": [{"where": "red()"}, {"group_by": "year()", "select": "pct(prev(close) > close)"}]},
]


@pytest.mark.parametrize("question", QUESTIONS)
def test_the_intervals_are_the_same_at_once_and_later(shared, question):
    market = barb.Store(shared / "data/store").market("NQ")
    later, at_once = market.query(question), market.query(question)
    assert at_once.estimates and at_once.estimates.keys() == later.estimates.keys()
    for name, estimate in at_once.estimates.items():
        np.testing.assert_equal(vars(estimate), vars(later.estimates[name]))
    assert at_once.notes == later.notes
