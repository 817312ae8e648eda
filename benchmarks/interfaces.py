"""One feature asked for in each of the four ways that users ask: Python, a cell, the command line and MCP."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from anyio.from_thread import start_blocking_portal
from common import as_installed
from IPython import InteractiveShell
from IPython.utils.capture import capture_output
from mcp import Client, StdioServerParameters

import barb_notebook as barb
from barb_notebook.script import write_fields
from barb_notebook.studies import STUDIES, Host, run_script

Run = Callable[[], Any]
_BARB = [sys.executable, "-m", "barb_magics.cli"]


@dataclass(frozen=True)
class Feature:
    """`given` is a study's Barb Script or its arguments. The study `sql` is given its `sql`."""

    study: str
    given: dict[str, Any]

    @property
    def script(self) -> str | None:
        if self.study == "sql" or STUDIES[self.study].fields is None:
            return None
        return write_fields(self.given)

    @property
    def words(self) -> list[str]:
        words = [self.study]
        for argument in STUDIES[self.study].arguments:
            if (value := self.given.get(argument.name)) is not None:
                words += [argument.flag] * (argument.place == "named")
                words += value if argument.place == "many" else [str(value)]
        return words


class Interfaces:
    """Each method gives what runs the feature, or None if that interface does not offer it."""

    def __init__(self, call_tool: Callable[[str, dict[str, Any]], Any]) -> None:
        store, self._call_tool, self._shell = barb.Store("data"), call_tool, InteractiveShell.instance()
        self._market, self._kept = store.market("NQ"), dict[str, Feature]()
        self._host = Host(lambda: self._market, lambda: store, self._shell.user_ns.__getitem__)
        self._shell.extension_manager.load_extension("barb_notebook")
        self._shell.run_line_magic("config", f"BarbMagics.store = {str(store.root.resolve())!r}")
        with capture_output():
            self._shell.run_line_magic("barb", "use NQ")

    def keep(self, name: str, feature: Feature) -> None:
        """For studies of other results. Only a notebook has them ready; the others run the scripts again."""
        self._kept[name], script = feature, feature.script or ""
        self._shell.user_ns[name] = run_script(script, {}, self._host)
        Path(name).write_text(script)

    def in_python(self, feature: Feature) -> Run:
        def run() -> Any:
            if feature.study == "sql":
                result = self._market.sql(feature.given["sql"])
            elif script := feature.script:
                result = run_script(script, {}, self._host)
            else:
                result = STUDIES[feature.study].run(feature.given, self._host)
            return getattr(result, "metrics", None), getattr(result, "df", None)

        return run

    def in_a_cell(self, feature: Feature) -> Run:
        if feature.study == "sql":
            cell = f"%%barb --sql\n{feature.given['sql']}"
        else:
            cell = f"%%barb\n{feature.script}" if feature.script else f"%barb {' '.join(feature.words)}"

        def run() -> None:
            with capture_output() as shown:
                self._shell.run_cell(cell).raise_error()
            assert shown.outputs, shown.stdout + shown.stderr

        return run

    def on_the_command_line(self, feature: Feature) -> Run | None:
        if feature.study == "sql":
            return None
        Path("cell.barb").write_text(feature.script or "")
        command = [*_BARB, *(["run", "cell.barb"] if feature.script else feature.words)]
        return partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL, env=as_installed())

    def over_mcp(self, feature: Feature) -> Run | None:
        tool, given = "run_sql" if feature.study == "sql" else STUDIES[feature.study].tool, feature.given
        arguments = {"query": given} if feature.study == "query" else given.get("discover", {}) | given
        arguments.pop("discover", None)
        if "results" in given:
            arguments["results"] = [self._kept[name].given | {"symbol": "NQ"} for name in given["results"]]
        arguments |= {} if "symbols" in given else {"symbol": "NQ"}
        if feature.study == "journal":
            arguments = {"journal": "journal 1"}

        def run() -> None:
            reply = self._call_tool(tool, arguments)
            assert not reply.is_error, reply.content[0].text

        return run if tool else None


@contextmanager
def interfaces() -> Iterator[Interfaces]:
    """To the store `data` and the journal `fills.csv` in the working folder."""
    words = [*_BARB[1:], "mcp", "--journal", "fills.csv"]
    server = StdioServerParameters(command=_BARB[0], args=words, env=as_installed())
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Interfaces(partial(portal.call, client.call_tool))
