import json
import subprocess
import sys


def test_every_case_passes(shared, tmp_path):
    """In one process, so that the bars are loaded once."""
    folder = shared / "conformance"
    files = sorted(folder.glob("*.json"))
    cases = sum(len(json.loads(file.read_text(encoding="utf-8"))) for file in files)
    command = [sys.executable, folder / "check.py", *files]
    checked = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    assert checked.stdout.strip().endswith(f"{cases} passed, 0 failed")
