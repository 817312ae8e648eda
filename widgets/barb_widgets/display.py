"""Cards as notebook outputs. All but the buttons is ordinary output, which a saved notebook keeps."""

from collections.abc import Sequence
from typing import Any

from barb_widgets.options import DEFAULT_CAPS, Caps, chart_kind


def show(
    thing: Any,
    title: str | None = None,
    chart: str | None = None,
    caps: Caps = DEFAULT_CAPS,
    *,
    panes: Sequence[str] = (),
    shade: Sequence[str] = (),
) -> None:
    """Display the card of a result, backtest, sweep, summary, market or DataFrame, with its buttons."""
    from IPython import get_ipython
    from IPython.display import display

    from barb_notebook.results import Layout
    from barb_widgets.cards import Card
    from barb_widgets.outputs import outputs, single_output

    card = Card(thing, title, chart_kind(chart), caps, layout=Layout.read(panes, shade))
    shell = get_ipython()
    if shell is None:
        print(card.text)
    elif not hasattr(shell, "kernel"):
        display(single_output(card), raw=True)
    else:
        from barb_widgets.controls import WIDGET, controls_output

        controls = controls_output(card)
        token = controls[WIDGET]["model_id"] if controls else None
        for output in [*outputs(card, token), *filter(None, [controls])]:
            display(output, raw=True)


def bundle(
    thing: Any,
    title: str | None = None,
    chart: str | None = None,
    caps: Caps = DEFAULT_CAPS,
    *,
    panes: Sequence[str] = (),
    shade: Sequence[str] = (),
) -> dict[str, Any]:
    """The whole card as one mime bundle of HTML and text. Its charts are static, and it has no buttons."""
    from barb_notebook.results import Layout
    from barb_widgets.cards import FILE_ROWS_ON_A_PAGE, Card
    from barb_widgets.outputs import single_output

    return single_output(
        Card(thing, title, chart_kind(chart), caps, FILE_ROWS_ON_A_PAGE, Layout.read(panes, shade))
    )
