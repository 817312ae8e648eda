"""`barb mcp`."""

import os
from argparse import ArgumentParser, Namespace

from barb_notebook.errors import BarbError
from barb_notebook.runtime import optional_library
from barb_notebook.studies import file_tools


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--store", metavar="DIR", help="by default the one in barb.toml, else ./data")
    for name, study in file_tools().items():
        about = f"a file that the model may read with {study.tool}"
        parser.add_argument(f"--{name}", metavar="FILE", action="append", default=[], help=about)


def run(options: Namespace) -> int:
    optional_library("mcp", "mcp", "barb mcp")
    from barb_notebook.agents.mcp_server import serve
    from barb_notebook.store import Store
    from barb_notebook.workspace import Workspace

    # A model is not told the files' names.
    files = {
        f"{name} {place}": os.path.abspath(os.path.expanduser(path))
        for name in file_tools()
        for place, path in enumerate(getattr(options, name), 1)
    }
    root = Store(options.store).root
    if options.store:
        if not root.is_dir():
            raise BarbError(
                f"There is no folder {root}. Give --store the folder that your bars are saved in."
            )
        # A client starts its servers in any folder, and barb.toml is found from the working one upwards.
        os.chdir(root)
    serve(Workspace(root), files)
    return 0
