"""Compiling the kernels that most questions need, before anyone asks one.

`%load_ext` imports this, so all that is slow to import is imported where it is used.
"""

import atexit
import contextlib
import gc
import hashlib
import os
import subprocess
import sys
from functools import cache

from barb_notebook.runtime.disk_cache import read_cached, write_cached

# The commonest come first, so that they are ready soonest.
_QUESTIONS = (
    "session: RTH\nfrom: daily\ngroup_by: dayofweek()\nselect: mean(range_pct()), pct(green()), sum(volume)",
    "from: daily\nmap:\n  x: abs(gap())\nwhere: x > 0 and not red() or low > sma(low, 20)\nsort: x desc",
    "from: 5m\ngroup_by: hour()\nselect: median(range()), max(high), std(close), last(open), mean(atr(14))",
    "session: RTH\nwhere: rsi(close) < 30 or streak(red()) > 2\nselect: mean(forward_return(5)), count()",
    "from: 1h\nmap:\n  a: bbands_upper(close)\n  b: stoch_k()\n  c: adx()\n  d: crossover(macd(close), 0)",
    "from: daily\nmap:\n  t: time_of_high()\n  r: round(low, 1)\n  b: bucket(low, 5)\n  c: cumsum(volume)",
    "map:\n  v: vwap_day()\n  h: high_of('RTH')\n  m: minute()\nwhere: time() > '09:30' and month() in [1]",
    "select: percentile(volume, 0.9), correlation(open, close), min(low), mean(volume)",
    "where: green() and volume > 100\nselect: max(high), sum(volume)",
    "sort: close",
)
_STRATEGY = {"entry": "close > prev(high)", "direction": "long", "stop_loss": "1%", "take_profit": "2%"}


@cache
def warm_in_background() -> None:
    """Warms the kernels in a process that ends with this one, unless this install has had them warmed."""
    if read_cached(_marker()):
        return
    quiet = subprocess.DEVNULL
    with contextlib.suppress(OSError):
        # Programs run what they find in their working folder, and the notebook's may be someone else's.
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            cwd=sys.prefix,
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            start_new_session=True,  # so that interrupting a cell does not stop it
        )
        atexit.register(child.wait)
        atexit.register(child.kill)


def warm_kernels() -> None:
    """Ask the simulated market some ordinary questions. Other processes find the machine code on disk."""
    _warm_the_interpreter()
    from barb_notebook.backtest import compile_around_fills
    from barb_notebook.market import demo

    # A first cell may be compiling the fill loop, which takes longest, so the rest of a backtest is first.
    market, strategy = demo(), {"from": "1h", "strategy": _STRATEGY}
    compile_around_fills(market.dataset, strategy)
    _ = market.backtest(strategy).summary
    for question in _QUESTIONS:
        _ = market.query(question).summary
    _ = market.summary().to_dict()
    _warm_reading()
    write_cached(_marker(), b"warm")


def _warm_the_interpreter() -> None:
    """What nearly every question needs. It takes no bars, so it is ready while a first cell loads its own."""
    import numpy as np

    from barb_notebook.engine.blocks.selection import Selection
    from barb_notebook.engine.blocks.streams import stream_of
    from barb_notebook.engine.kernels.comparisons import compare
    from barb_notebook.engine.kernels.elementwise import subtract
    from barb_notebook.engine.kernels.groups import Groups

    numbers = stream_of(np.arange(4.0))
    change = subtract(numbers, 1)
    Groups([], 4).mean(change)
    kept = Selection(slice(0, 4), compare(">", change, 0))
    Groups([numbers], 4, kept).mean(change)
    kept.gather([change])


def _warm_reading() -> None:
    """A journal of invented fills on DEMO also reads written times, as a load does."""
    import pandas as pd

    from barb_notebook.journaling import journal
    from barb_notebook.market import demo

    bars = demo().bars[-3000:]
    fills = {
        "time": bars.index.strftime("%m/%d/%Y %H:%M"),
        "side": ["buy", "sell"] * 1500,
        "price": bars["close"].to_numpy(),
    }
    _ = journal(pd.DataFrame(fills).assign(symbol="DEMO", quantity=1), market=demo()).summary


def _marker() -> str:
    install = sys.executable, __file__, os.stat(__file__).st_mtime_ns, os.environ.get("NUMBA_CACHE_DIR")
    return f"warmed-{hashlib.sha256(repr(install).encode()).hexdigest()[:16]}"


if __name__ == "__main__":
    gc.set_threshold(100_000)  # a first cell may be waiting, and collecting slows the imports
    warm_kernels()
