"""What tests need from outside their own process."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"

_RUN_CELLS = """
import gc, sys
gc.set_threshold(50_000)
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
for cell in sys.stdin.read().split("\\0"):
    if not shell.run_cell(cell).success:
        sys.exit(f"This cell failed:\\n{cell}")
gc.freeze()  # so that the process ends sooner
"""


def require(present, reason):
    """Skip when something is missing, except in CI, where everything must run."""
    if present:
        return
    if os.environ.get("CI"):
        pytest.fail(f"{reason}, and CI must run this test")
    pytest.skip(reason)


@cache
def nyse():
    """The library's own calendar. Each new one works out two centuries of holidays."""
    from pandas_market_calendars import get_calendar

    return get_calendar("NYSE")


def run_cells(cells, folder):
    """Run IPython cells in a fresh process, so that what they register stays there. Gives what they print."""
    settings = os.environ | {"IPYTHONDIR": str(folder / "ipython")}
    command = [sys.executable, "-c", _RUN_CELLS]
    ran = subprocess.run(
        command, input="\0".join(cells), capture_output=True, text=True, cwd=folder, env=settings
    )
    assert ran.returncode == 0, ran.stdout[-3000:] + ran.stderr[-3000:]
    return ran.stdout
