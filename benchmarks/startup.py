"""`%load_ext` and a first card on DEMO, beside `import pandas, plotly.graph_objects`.

Each timing is of a fresh Jupyter kernel, with Barb's kernels already compiled.
"""

import os
import statistics
import subprocess
import tempfile
import time

from jupyter_client.manager import run_kernel

REPEATS = 7
REFERENCE = ["import pandas, plotly.graph_objects"]
CARDS = {
    "scalar": "session: RTH\nfrom: daily\nwhere: gap() > 0\nselect: pct(low <= prev(close))",
    "groups": "session: RTH\nfrom: daily\ngroup_by: dayname()\nselect: mean(range())",
    "rows": "from: daily\nperiod: last_year\nmap: {trend: sma(close, 50), rsi: rsi(close)}",
}


def seconds(cells: list[str], folder: str) -> float:
    # An installed package has its bytecode on disk, as pandas does here.
    settings = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with run_kernel(cwd=folder, env=settings, stderr=subprocess.DEVNULL) as kernel:
        kernel.execute_interactive("pass")
        started = time.perf_counter()
        for cell in cells:
            reply = kernel.execute_interactive(cell, output_hook=lambda _: None)
            assert reply["content"]["status"] == "ok", reply["content"]
        return time.perf_counter() - started


def main() -> None:
    runs = {"reference": REFERENCE} | {
        k: ["%load_ext barb_notebook", f"%%barb\n{q}"] for k, q in CARDS.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        rounds = [{name: seconds(cells, folder) for name, cells in runs.items()} for _ in range(REPEATS + 1)]
    medians = {name: statistics.median(taken[name] for taken in rounds[1:]) for name in runs}
    print(f"`{REFERENCE[0]}` takes {medians['reference'] * 1000:.0f} ms.\n")
    print("| first card | ms | times the import |\n| --- | --- | --- |")
    for name in CARDS:
        print(f"| {name} | {medians[name] * 1000:.0f} | {medians[name] / medians['reference']:.1f} |")


if __name__ == "__main__":
    main()
