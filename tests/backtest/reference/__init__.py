"""The order and fill rules in plain Python, one minute at a time, for the strategies that `samples` draws.

It shares no code with the engine and skips nothing: every bar is closed and every minute is walked.
"""

from tests.backtest.reference.bars import POINT_VALUE, bars_of
from tests.backtest.reference.equity import deepest_fall, minute_equity
from tests.backtest.reference.expressions import EXITS, FILTERS, OPEN_EXITS
from tests.backtest.reference.simulation import Reference
