"""Reading and clicking a Plotly chart the way a person does: by where things are drawn."""

from playwright.sync_api import expect


def place_of(plot, point, height=0.25):
    """Where on the page a point of the x axis lies, this far down the chart."""
    plot.scroll_into_view_if_needed()
    return plot.evaluate(
        """(plot, [point, height]) => {
            const box = plot.querySelector(".main-svg").getBoundingClientRect();
            const axis = plot._fullLayout.xaxis;
            return [box.left + axis._offset + axis.l2p(point), box.top + box.height * height];
        }""",
        [point, height],
    )


def hover(plot, point, height=0.25):
    """Rest the mouse on a point, and give back the text of its hover label."""
    plot.page.mouse.move(*place_of(plot, point, height), steps=2)
    label = plot.locator(".hoverlayer")
    expect(label).not_to_be_empty()
    return label


def click(plot, point, shows, height=0.25):
    """Plotly reports a click only on the point that it is hovering over, which `shows` this text."""
    expect(hover(plot, point, height)).to_contain_text(shows)
    plot.page.mouse.down()
    plot.page.mouse.up()


def drag(plot, first, last):
    mouse = plot.page.mouse
    mouse.move(*place_of(plot, first))
    mouse.down()
    mouse.move(*place_of(plot, last), steps=3)
    mouse.up()


def live_chart(outputs, number):
    """Explore's chart, once it has been drawn for the `number`th time."""
    plot = outputs.locator(f'.barb-live-chart[data-number="{number}"]')
    expect(plot).to_be_visible()
    return plot
