"""The magics and their settings."""

from contextlib import suppress
from typing import Any

from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand
from traitlets import Unicode

from barb_magics.arguments import HelpShown
from barb_magics.cell import run_cell
from barb_magics.commands import run_command
from barb_magics.session import Session


@magics_class
class BarbMagics(Magics):
    store = Unicode("", help="The store's folder. By default the one in barb.toml, else ./data.").tag(
        config=True
    )

    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        self.session = Session(shell, self)

    @no_var_expand
    @line_cell_magic
    def barb(self, line: str, cell: str | None = None) -> None:
        """Run Barb Script, or a command.

            %%barb [name] [--symbol S] [--on df] [--sql] [--chart KIND] [--quiet]
            from: daily
            select: mean(high - low)

        `%barb` alone lists the commands, such as `%barb load FILE`.
        """
        with suppress(HelpShown):
            if cell is None:
                run_command(self.session, line)
            else:
                run_cell(self.session, line, cell)
