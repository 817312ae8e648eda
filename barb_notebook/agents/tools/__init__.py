"""The Barb agent's tools. To add one, declare it in a file of its own and list it here."""

from barb_notebook.agents.tools.ask_user import ASK_USER
from barb_notebook.agents.tools.run_query import RUN_QUERY

TOOLS = (
    RUN_QUERY,
    ASK_USER,
)
