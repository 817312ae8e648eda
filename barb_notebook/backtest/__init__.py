"""Backtests and sweeps: strategies in Barb Script, filled minute by minute."""

from barb_notebook.backtest.accounts import Account
from barb_notebook.backtest.charts import position_view
from barb_notebook.backtest.combination import Combination, combine
from barb_notebook.backtest.daily import Minutes, moments_of
from barb_notebook.backtest.evaluation import Trials
from barb_notebook.backtest.luck import Luck, luck_of
from barb_notebook.backtest.metrics import METRICS, RANKINGS, Scorecard
from barb_notebook.backtest.monte_carlo import MonteCarlo
from barb_notebook.backtest.overfitting import SweepLuck
from barb_notebook.backtest.plan import plan_backtest
from barb_notebook.backtest.portfolio.members import Member, member_of
from barb_notebook.backtest.portfolio.result import Portfolio
from barb_notebook.backtest.portfolio.running import run_portfolio
from barb_notebook.backtest.positions import Positions, Weights
from barb_notebook.backtest.records import EXIT_REASONS, TRADE
from barb_notebook.backtest.replay import Replayer
from barb_notebook.backtest.result import Backtest
from barb_notebook.backtest.running import compile_around_fills, run_backtest
from barb_notebook.backtest.showing import UNITS, breakdown, metric_sheet, rules
from barb_notebook.backtest.simulator import compile_fill_loop
from barb_notebook.backtest.standing.tables import Standing
from barb_notebook.backtest.strategy.fields import EVALUATION, MONTE_CARLO, PORTFOLIO, STRATEGY, Field
from barb_notebook.backtest.strategy.query import FIELDS, STRATEGY_FIELDS, BacktestQuery, parse_backtest
from barb_notebook.backtest.strategy.state import STATE_NAMES
from barb_notebook.backtest.sweep import Sweep
from barb_notebook.backtest.trace import BacktestTrace
from barb_notebook.backtest.trading import Trading
