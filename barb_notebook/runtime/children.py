"""Starting another Python process that imports what this one does, and that is spoken to over pipes."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def start_python(*arguments: str, stderr: int | None = None) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(_import_path())},
        cwd=Path(__file__).parent,  # it outlives the user's working folder
        start_new_session=True,  # Ctrl-C is for the notebook, which then decides
    )


def end_python(process: subprocess.Popen[bytes] | None) -> None:
    if process is not None:
        process.kill()
        with suppress(OSError), process:  # closes its pipes and waits for it
            pass


def _import_path() -> list[str]:
    """This process's, without the working folder, whose files may be someone else's."""
    return [path for path in map(str, sys.path) if os.path.isabs(path) and Path(path) != Path.cwd()]
