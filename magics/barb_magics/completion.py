"""Tab completion in `%%barb` cells and after `%barb`."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from IPython.core.completer import CompletionContext, SimpleCompletion, context_matcher

from barb_magics import vocabulary
from barb_magics.arguments import words_of
from barb_magics.cell import PARSER
from barb_magics.commands import COMMANDS
from barb_magics.session import Session, is_market
from barb_notebook.errors import BarbError

_CELL = re.compile(r"\s*%%barb(?=\s)")
_COMMAND = re.compile(r"\s*%barb\s")
_WORD = re.compile(r"\w*\Z")
_ARGUMENT = re.compile(r"\S*\Z")


def matcher_for(session: Session) -> Any:
    @context_matcher(identifier="barb", priority=10)
    def complete(context: CompletionContext) -> Any:
        *above, line = context.full_text.split("\n")[: context.cursor_line + 1]
        line = line[: context.cursor_position]
        in_cell = _CELL.match(context.full_text)
        try:
            if in_cell and any(text.strip() for text in above):
                typed, offers = _tail(_WORD, line), _in_body(session, context.full_text, above, line)
            elif in_cell or _COMMAND.match(line):
                typed, offers = _tail(_ARGUMENT, line), _on_first_line(session, line)
            else:
                return {"completions": []}
            found = _starting_with(typed, offers)
        except BarbError:  # such as an unknown symbol, which running the cell will explain
            typed, found = "", []
        return {"completions": found, "suppress": bool(found), "matched_fragment": typed}

    return complete


def _tail(pattern: re.Pattern[str], line: str) -> str:
    return pattern.findall(line)[0]


def _starting_with(typed: str, offers: Iterable[tuple[str, str]]) -> list[SimpleCompletion]:
    kinds = {text: kind for text, kind in offers if text.lower().startswith(typed.lower())}
    return [SimpleCompletion(text, type=kind) for text, kind in kinds.items()]


def _in_body(session: Session, cell: str, above: list[str], line: str) -> Iterator[tuple[str, str]]:
    head, _, body = cell.lstrip().partition("\n")
    options, _ = PARSER.parse_known_args(
        [word for word in words_of(head)[1:] if word not in ("-h", "--help")]
    )
    if options.sql:
        return
    stem = line.removesuffix(_tail(_WORD, line))
    if stem.endswith("$"):
        yield from ((name, "instance") for name in _variables(session))
        return

    def instrument() -> Any:
        held = session.shell.user_ns.get(options.on)
        return (held if is_market(held) else session.workspace.market(options.symbol)).instrument

    yield from vocabulary.offers(body, above, stem, instrument)


def _on_first_line(session: Session, line: str) -> Iterator[tuple[str, str]]:
    magic, *words = line.removesuffix(typed := _tail(_ARGUMENT, line)).split()
    if magic == "%barb" and not words:
        yield from ((name, "keyword") for name in COMMANDS)
    elif typed.startswith("-") and (magic == "%%barb" or words[0] in COMMANDS):
        parser = PARSER if magic == "%%barb" else COMMANDS[words[0]][0]
        yield from ((flag, "param") for flag in re.findall(r"--[\w-]+", parser.format_help()))
    elif words == ["use"] or words[-1:] == ["--symbol"]:
        yield from ((symbol, "instance") for symbol in session.workspace.symbols())
    elif words == ["report"]:
        from barb_notebook.reports import list_reports

        yield from ((report.name, "instance") for report in list_reports())


def _variables(session: Session) -> list[str]:
    shell = session.shell
    return [name for name in shell.user_ns if not name.startswith("_") and name not in shell.user_ns_hidden]
