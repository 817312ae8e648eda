"""One look for every card. A saved chart cannot know the theme, so each colour reads on white and black."""

import re
from functools import cache
from pathlib import Path

UP = "#12a085"
DOWN = "#e8505b"
ACCENT = "#3d84e6"
AMBER = "#d9900f"
MUTED = "#7d8590"
GRID = "rgba(125,133,144,0.18)"
PALETTE = (ACCENT, AMBER, "#9a6fe0", "#1ba5c4", "#d664a8", "#7f9f2a")
FONT = "system-ui,-apple-system,Segoe UI,Helvetica,Arial,sans-serif"


@cache
def style_tag() -> str:
    """Every card carries its own copy, because any other output may be cleared."""
    css = re.sub(r"(?s)/\*.*?\*/", "", Path(__file__).with_name("cards.css").read_text(encoding="utf-8"))
    colours = f"--up:{UP};--down:{DOWN};--accent:{ACCENT};--amber:{AMBER};--line:{GRID}"
    return f"<style>.barb,.barb-controls{{{colours}}}{' '.join(css.split())}</style>"


def room_for_chart(height: int) -> str:
    """Tells the stylesheet that the next output is a chart, and how tall."""
    row = f".jp-OutputArea-child:has(.barb-height-{height})+.jp-OutputArea-child"
    marker = f'<span class="barb-before-chart barb-height-{height}"></span>'
    return f"<style>{row}{{--barb-chart-height:{height}px}}</style>{marker}"


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:.2f})"
