"""Compiling the kernels that most questions need, before anyone asks one."""

from barb_notebook.market import demo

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


def warm_kernels() -> None:
    """Ask the simulated market some ordinary questions. Other processes find the machine code on disk."""
    market = demo()
    for question in _QUESTIONS:
        _ = market.query(question).summary
    _ = market.summary().to_dict()
    market.backtest({"from": "1h", "strategy": _STRATEGY})
