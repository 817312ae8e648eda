"""Barb Script: text is parsed, checked into a typed graph, then run on arrays.

These names ask questions and show the answers. Packages that build on the language also use `for_fields`,
`for_graphs` and `for_screens`.
"""

from barb_notebook.script.annotating import annotate
from barb_notebook.script.checking.plan import Plan, plan_query
from barb_notebook.script.custom import function
from barb_notebook.script.defining import define
from barb_notebook.script.habits.cells import advising
from barb_notebook.script.parsing.problems import QueryError
from barb_notebook.script.parsing.query import BAR_FIELDS, FIELDS, STEP_FIELDS, Query, parse_query
from barb_notebook.script.parsing.text import read_fields, write_fields
from barb_notebook.script.registry import (
    Function,
    all_functions,
    built_ins_first,
    find_function,
    taken_names_in,
)
from barb_notebook.script.running.answers import QueryResult, run_query
from barb_notebook.script.running.bar_views import chart_bars_sheet, chart_bars_view, with_finer_bars
from barb_notebook.script.running.chart_bars import ChartBars
from barb_notebook.script.running.parts import Parts
from barb_notebook.script.running.pipeline import Stage
from barb_notebook.script.running.trace import Explanation, Trace
