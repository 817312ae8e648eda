"""How Barb's objects look when one is the last line of a cell."""

from dataclasses import replace
from typing import Any

from barb_magics.session import Session

# Named, not imported, so that loading the extension stays quick. Subclasses match too.
_WITH_CARDS = (("barb_notebook.script.result", "Result"), ("barb_notebook.summary.view", "Summary"))


def register_formatters(shell: Any, session: Session) -> None:
    def print_market(market: Any, printer: Any, cycle: bool) -> None:
        repeats = market.report and market.report.warnings and session.has_just_warned_about(market)
        printer.text(str(replace(market.report, warnings=[])) if repeats else repr(market))

    def show_answer(answer: Any) -> None:
        import barb_widgets.answer

        session.last = answer
        barb_widgets.answer.show_answer(answer, session.caps)

    formatter = shell.display_formatter
    for module, name in _WITH_CARDS:
        formatter.ipython_display_formatter.for_type_by_name(module, name, session.show)
    formatter.ipython_display_formatter.for_type_by_name("barb_notebook.agents.answer", "Answer", show_answer)
    formatter.formatters["text/plain"].for_type_by_name("barb_notebook.market", "Market", print_market)
