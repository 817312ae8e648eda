"""Mime bundles. A front end shows one type from each, so a live chart needs an output of its own."""

from typing import Any

from barb_notebook.results.charts import AnyChart, Heatmap
from barb_widgets import markup
from barb_widgets.cards import Card
from barb_widgets.charts.figure import CONFIG, figure
from barb_widgets.charts.svg import svg
from barb_widgets.style import room_for_chart, styles_output

PLOTLY = "application/vnd.plotly.v1+json"
Bundle = dict[str, Any]


def single_output(card: Card) -> Bundle:
    body = "".join(part if isinstance(part, str) else svg(part) for part in card.pieces)
    return {"text/html": markup.framed(body), "text/plain": card.text}


def outputs(card: Card, controls: str | None) -> list[Bundle]:
    """HTML and charts in turn. The styles come first, and the next output holds all the plain text.

    `controls` is the id of the widget under the card, if there is one.
    """
    bundles: list[Bundle] = []

    def add(html: str, classes: str = "") -> None:
        framed = markup.framed(html, styled=False, classes=classes)
        bundles.append({"text/html": framed, "text/plain": "" if bundles else card.text})

    pending = css = ""
    for part in card.pieces:
        if isinstance(part, str):
            pending += part
        else:
            chart = chart_output(part)
            if isinstance(part, Heatmap) and part.opens:
                chart[PLOTLY]["layout"]["meta"] = controls
            marker, rule = room_for_chart(chart[PLOTLY]["layout"]["height"])
            add(pending + marker)
            css += rule
            bundles.append(chart)
            pending = ""
    add(pending, "barb-before-controls" if controls else "")
    return [styles_output(css), *bundles]


def chart_output(chart: AnyChart) -> Bundle:
    """Plotly's JSON, with a static picture for viewers that drop it. GitHub would strip one inside HTML."""
    return {PLOTLY: figure(chart) | {"config": CONFIG}, "image/svg+xml": svg(chart), "text/plain": ""}
