"""Putting one question to many symbols: end to end in one pass, or apart and perhaps in other processes."""

from barb_notebook.script.across import (
    Offer,
    Round,
    Settled,
    Timetable,
    compares_only_in_period,
    end_to_end,
    hours_of,
    settle,
    stamps_of,
    timetable_of,
)
from barb_notebook.script.panels.bars import Panel, jumps_end_to_end
from barb_notebook.script.panels.needs import Needs, needs_of, needs_of_nodes
from barb_notebook.script.panels.running import Offers, Outcomes, run_on_panel, values_on_panel
from barb_notebook.script.partial_rows import PARTIAL
from barb_notebook.script.running.pipeline import SIZE, Pipeline
from barb_notebook.script.running.pooling import pooled_columns_read, pooled_eras, pooled_plan
from barb_notebook.script.units import units_of_plan
from barb_notebook.script.user_state import UserState
