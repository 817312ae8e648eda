"""Reading and clicking a Plotly chart the way a person does: by where things are drawn."""

import time

from playwright.sync_api import expect

from tests.browser.harness import PATIENCE


def hover(plot, point, shows, height=0.25):
    """Rest the mouse on a point, this far down the chart, until its hover label `shows` this text."""
    deadline = time.monotonic() + PATIENCE
    while True:
        _move_to(plot, point, height)
        try:
            return expect(plot.locator(".hoverlayer")).to_contain_text(shows, timeout=2000)
        except AssertionError:
            # A redraw clears the label, and Plotly brings it back only when the mouse moves again.
            if time.monotonic() > deadline:
                raise
            plot.page.mouse.move(0, 0)


def click(plot, point, shows, height=0.25):
    """Plotly reports a click only on a point that it is hovering over."""
    hover(plot, point, shows, height)
    plot.page.mouse.down()
    plot.page.mouse.up()


def drag(plot, first, last):
    _move_to(plot, first, 0.25)
    plot.page.mouse.down()
    box, place = plot.locator(".svg-container").bounding_box(), _place_of(plot, last, 0.25)
    plot.page.mouse.move(box["x"] + place["x"], box["y"] + place["y"], steps=3)
    plot.page.mouse.up()


def live_chart(outputs, number):
    """Explore's chart, once it has been drawn for the `number`th time."""
    plot = outputs.locator(f'.barb-live-chart[data-number="{number}"]')
    expect(plot).to_be_visible()
    return plot


def _move_to(plot, point, height):
    """Unlike a bare mouse move, this waits until the chart is in view and has stopped moving."""
    plot.locator(".svg-container").hover(position=_place_of(plot, point, height))


def _place_of(plot, point, height):
    return plot.evaluate(
        """({ _fullLayout: layout }, [point, height]) =>
            ({ x: layout.xaxis._offset + layout.xaxis.l2p(point), y: layout.height * height })""",
        [point, height],
    )
