"""Reports: saved Barb queries with parameters, fitted to an instrument's own hours."""

from barb_notebook.reports.saved import Parameter, Report, find_report, list_reports

__all__ = ["Parameter", "Report", "find_report", "list_reports"]
