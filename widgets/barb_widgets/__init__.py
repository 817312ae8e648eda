"""Results in, cards and figures out."""

from barb_widgets.display import bundle, show
from barb_widgets.options import CHART_KINDS, Caps

__all__ = ["CHART_KINDS", "Caps", "bundle", "show"]
