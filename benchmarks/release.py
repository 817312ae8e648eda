"""Backtests beside the same ones in the first release, on 6.5 million simulated minutes.

The release is unpacked from the repository's history. Each version runs in a process of its own, by turns.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from common import load, seconds, simulated_minutes, table

RELEASE = "80bd611"
BREAKOUT = "close > prev(rolling_max(high, 20))"
LEVELS = {"stop_loss": "0.3%", "take_profit": "0.5%"}
BACKTESTS: dict[str, dict[str, Any]] = {
    "breakout with a stop and a target": {"strategy": {"entry": BREAKOUT, **LEVELS}},
    "the same, with `breakeven_bars`": {"strategy": {"entry": BREAKOUT, "breakeven_bars": 3, **LEVELS}},
    "every green bar, with a stop and a target": {"strategy": {"entry": "green()", **LEVELS}},
    "every green bar, for one bar": {"strategy": {"entry": "green()", "exit_bars": 1}},
    "every green bar, until a red one": {"strategy": {"entry": "green()", "exit": "red()"}},
    "a sweep of 180 stops and targets": {
        "strategy": {"entry": "green()", "stop_loss": "$stop%", "take_profit": "$target%"},
        "sweep": {"stop": "0.2..1.16 step 0.12", "target": "0.2..1.72 step 0.08"},
    },
}


def serve() -> None:
    market = load(simulated_minutes())
    for line in sys.stdin:
        print(seconds(lambda line=line: market.backtest(json.loads(line)).df), flush=True)


def start(source: Path) -> subprocess.Popen[str]:
    settings = os.environ | {"PYTHONPATH": str(source), "TQDM_DISABLE": "1"}
    command = [sys.executable, __file__, "serve"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=settings)


def timed_in(server: Any, backtest: dict[str, Any]) -> float:
    print(json.dumps({"from": "5m", **backtest}), file=server.stdin, flush=True)
    return float(server.stdout.readline())


def compared(name: str, servers: tuple[Any, Any], backtests: tuple[Any, Any]) -> list[str]:
    turns = range(8 if "sweep" in backtests[0] else 42)
    times = [list(map(timed_in, servers, backtests)) for _ in turns][1:]
    then, now = map(statistics.median, zip(*times, strict=True))
    return [name, f"{then * 1000:,.0f}", f"{now * 1000:,.0f}", f"{now / then:.2f}"]


def main() -> None:
    from orders import ORDERS  # it imports what the first release lacks

    root, rows = Path(__file__).resolve().parent.parent, []
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", RELEASE, "barb_notebook"], cwd=root, capture_output=True)
        if archive.returncode:
            sys.exit(f"This needs commit {RELEASE}. Run it in a full clone of the repository.")
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        with start(Path(folder)) as released, start(root) as current:
            servers = released, current
            rows += [compared(name, servers, (backtest, backtest)) for name, backtest in BACKTESTS.items()]
            for name, strategy in list(ORDERS.items())[1:]:
                pair = ({"strategy": ORDERS["market order"] | LEVELS}, {"strategy": strategy | LEVELS})
                rows.append(compared(f"{name}, beside the first release's breakout", servers, pair))
    print(table(["on 5-minute bars", "first release (ms)", "now (ms)", "times as long"], rows))


if __name__ == "__main__":
    serve() if "serve" in sys.argv else main()
