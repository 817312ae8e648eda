"""Reading a card back from the outputs that it writes."""

import base64
import json
from html.parser import HTMLParser

import numpy as np

from barb_widgets import Caps
from barb_widgets.cards import Card
from barb_widgets.outputs import PLOTLY, outputs


class Page(HTMLParser):
    """The tags, text and tables of some HTML."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.tables, self._texts, self._open = set(), [], [], None
        self.feed(html)
        self.text = " ".join(" ".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append("")
        if tag not in ("span", "b"):
            self._open = tag

    def handle_endtag(self, tag):
        if tag not in ("span", "b"):
            self._open = None

    def handle_data(self, data):
        if self._open in ("td", "th"):
            self.tables[-1][-1][-1] += data
        if self._open != "style":
            self._texts.append(data)


class Shown:
    def __init__(self, thing, title=None, chart="auto", **caps):
        self.card = Card(thing, title, chart, Caps(**caps))
        self.outputs = outputs(self.card, controls=None)
        # As a notebook stores it, which also proves that it is strict JSON.
        self.size = len(json.dumps(self.outputs, indent=1, allow_nan=False))
        self.page = Page(
            "".join(output.get("text/html") or output["image/svg+xml"] for output in self.outputs)
        )
        self.text = self.page.text
        self.figures = [output[PLOTLY] for output in self.outputs if PLOTLY in output]

    def column(self, name, table=0):
        head, *rows = self.page.tables[table]
        return [row[head.index(name)] for row in rows if len(row) == len(head)]

    def traces(self, kind=None, name=None, figure=0):
        data = self.figures[figure]["data"]
        return [
            trace for trace in data if kind in (None, trace["type"]) and name in (None, trace.get("name"))
        ]

    @property
    def labels(self):
        return self.figures[0]["layout"]["xaxis"]["categoryarray"]


def numbers(array):
    values = np.frombuffer(base64.b64decode(array["bdata"]), array["dtype"])
    return values.reshape([int(size) for size in array["shape"].split(",")]) if "shape" in array else values


def rth_days(demo):
    """DEMO's RTH days, worked out by pandas alone. A holiday's short session ends at 13:00, and is no day."""
    minutes = demo.bars.between_time("09:30", "16:14")
    rules = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}
    by_date = minutes.groupby(minutes.index.tz_localize(None).normalize())
    return by_date.agg(rules)[by_date.size() > 210]


def open_widgets():
    """How many widgets ipywidgets holds. Version 7 keeps them on the class."""
    from ipywidgets.widgets import widget

    return len(widget._instances if hasattr(widget, "_instances") else widget.Widget.widgets)
