"""The cards' frame, with the styles that answers add."""

from functools import cache
from pathlib import Path
from typing import Any

from barb_widgets import markup


def output(body_html: str, text: str = "", classes: str = "") -> dict[str, Any]:
    return {"text/html": _style_tag() + markup.framed(body_html, classes=classes), "text/plain": text}


def has_front_end() -> bool:
    """False in a terminal, which can neither draw HTML nor replace what it has printed."""
    from IPython import get_ipython

    return hasattr(get_ipython(), "kernel")


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return "".join(c for c in text if c in "\n\t" or not (c < " " or "\x7f" <= c <= "\x9f"))


@cache
def _style_tag() -> str:
    return f"<style>{' '.join(Path(__file__).with_name('answer.css').read_text('utf-8').split())}</style>"
