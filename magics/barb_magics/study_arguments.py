"""A study's arguments as words on a line, in a notebook or in a shell."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

from barb_notebook.studies import Host, Study


def as_named(study: Study, words: Sequence[str]) -> Study:
    """With the further arguments of the kind, such as a report, that these words begin by naming."""
    name = " ".join(takewhile(lambda word: not word.startswith("-"), words))
    return study.of_kind(study, name) if study.of_kind and name else study


def add_study_arguments(parser: ArgumentParser, study: Study) -> None:
    for argument in study.arguments:
        is_several = argument.kind == "words" or argument.place == "many"
        options: dict[str, Any] = {
            "help": argument.about.replace("%", "%%"),
            "nargs": "+" if is_several else None,
        }
        if argument.place != "named":
            options |= {"nargs": "*"} if study.kinds else {}
            parser.add_argument(_held_as(argument.name), metavar=argument.name.upper(), **options)
        elif argument.is_typed:
            parser.add_argument(
                argument.flag, dest=_held_as(argument.name), metavar=argument.name.upper(), **options
            )


def run_study(study: Study, options: Namespace, host: Host, expand: Callable[[str], Any] = str) -> Any:
    """`expand` gives the value that a word stands for."""
    values: dict[str, Any] = {}
    for argument in study.arguments:
        if not (given := getattr(options, _held_as(argument.name), None)):
            continue
        words = given if isinstance(given, list) else [given]
        read = words if argument.kind == "result" else list(map(expand, words))
        if argument.place == "many":
            values[argument.name] = read
        else:
            values[argument.name] = read[0] if len(read) == 1 else " ".join(map(str, read))
    return study.kinds() if study.kinds and not values else study.run(values, host)


def _held_as(name: str) -> str:
    """Apart from the host's own options, since a user's report may have a parameter called `run`."""
    return f"study {name}"
