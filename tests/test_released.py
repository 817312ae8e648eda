"""A user's program and stored files from each release must keep giving what they gave."""

import shutil
import subprocess
import sys
from pathlib import Path

import barb_notebook as barb


def test_each_released_program_prints_the_same(shared):
    programs = sorted(shared.glob("released/*/program.py"))
    assert programs
    for program in programs:
        ran = subprocess.run([sys.executable, program], capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        assert ran.stdout.strip().endswith("differing: none")


def test_a_released_answer_warns_only_if_its_figure_has_changed(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(
        shutil.copytree(shared / "released/80bd611", tmp_path / "copy", copy_function=shutil.copyfile)
    )
    for folder in filter(Path.is_dir, [Path(), *Path().rglob("*")]):
        folder.chmod(0o755)
    market, question = barb.Store().market("NKD"), "What is the mean RTH range?"
    answer = barb.Chat(market).ask(question)
    assert answer.replayed and not answer.notes
    other = market.query("session: RTH\nfrom: daily\nselect: max(close)")
    monkeypatch.setattr(type(market), "query", lambda self, fields: other)
    assert [one.code for one in barb.Chat(market).ask(question).notes] == ["results_changed"]


def test_every_exported_name_is_there():
    assert [name for name in barb.__all__ if getattr(barb, name).__name__ != name] == []
