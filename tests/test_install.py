"""The tour's cells run from an installed copy, outside the checkout. Nothing is downloaded."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, require, run_cells

PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def built_wheel(folder):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, ROOT], check=True, capture_output=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    require((ROOT / ".git").exists(), "this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


def lend_kernels(site):
    """The checkout's machine code spares a compile. One whose source differs is still compiled."""
    for kernel in ROOT.glob("barb_notebook/**/*.kernel"):
        copy = site / kernel.relative_to(ROOT)
        if copy.parent.parent.is_dir():
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(kernel, copy)


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_the_tour_runs_from(source, tmp_path, monkeypatch):
    site = tmp_path / "site"
    command = [*PIP, "install", *OFFLINE, "--no-compile", "--target", site, source(tmp_path)]
    subprocess.run(command, check=True, capture_output=True)
    lend_kernels(site)
    monkeypatch.setenv("PYTHONPATH", os.fspath(site))
    tour = json.loads((ROOT / "examples/01_tour.ipynb").read_text(encoding="utf-8"))
    cells = ["".join(cell["source"]) for cell in tour["cells"] if cell["cell_type"] == "code"]
    check = (
        "for name in ('barb_magics', 'barb_notebook', 'barb_widgets'):\n"
        f"    assert __import__(name).__file__.startswith({str(site)!r})"
    )
    assert "DEMO" in run_cells([*cells, check], tmp_path)
