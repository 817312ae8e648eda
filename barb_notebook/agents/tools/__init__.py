"""The Barb agent's tools. To add one, declare it in a file of its own and list it here."""

from barb_notebook.agents.tools.analyse_with_sql import ANALYSE_WITH_SQL
from barb_notebook.agents.tools.ask_user import ASK_USER
from barb_notebook.agents.tools.indicator_summary import INDICATOR_SUMMARY
from barb_notebook.agents.tools.run_backtest import RUN_BACKTEST
from barb_notebook.agents.tools.run_query import RUN_QUERY

TOOLS = (
    RUN_QUERY,
    RUN_BACKTEST,
    INDICATOR_SUMMARY,
    ASK_USER,
    ANALYSE_WITH_SQL,
)
