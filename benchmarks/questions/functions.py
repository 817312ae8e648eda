"""Each built-in function and aggregate that TA-Lib or Polars has too, or can spell in one expression.

A function's question is the mean of its column, which makes every contender work out every row.
"""

from dataclasses import replace

import numpy as np
import polars as pl
import talib as ta
from polars import col

from questions.peers import Peer, Question, in_polars

# TA-Lib starts some averages differently. By this row no trace of that is left, and no peer's value is null.
WARM_UP_ROWS = 2000

o, h, lo, c, v, clock, date = map(col, ("open", "high", "low", "close", "volume", "mod", "date"))
body, span, typical, row = c - o, h - lo, (h + lo + c) / 3, pl.int_range(pl.len())
top, bottom, green, red = pl.max_horizontal(o, c), pl.min_horizontal(o, c), c > o, c < o
in_rth = clock.is_between(570, 974)
highest, lowest = h.rolling_max(14), lo.rolling_min(14)


def function(expression: str, polars: pl.Expr | None = None, talib: Peer | None = None) -> Question:
    peers, columns = {}, {}
    if polars is not None:
        peers |= in_polars(lambda p: p.select(polars.mean()))
        columns["Polars"] = lambda bars: bars.polars.select(polars.cast(pl.Float64)).collect().to_series()
    if talib is not None:
        peers["TA-Lib"] = lambda bars: talib(bars)[WARM_UP_ROWS:].mean()
        columns["TA-Lib"] = talib
    return Question(expression, {"select": f"mean({expression})"}, peers, column=expression, columns=columns)


def aggregate(expression: str, polars: pl.Expr) -> Question:
    return Question(expression, {"select": expression}, in_polars(lambda p: p.select(polars)))


def _so_far_in_rth(values: pl.Expr) -> pl.Expr:
    return values.forward_fill().over("day")


def _rth(values: pl.Expr) -> pl.Expr:
    return pl.when(in_rth).then(values)


def _keltner_width(bars) -> np.ndarray:
    return 3 * ta.ATR(bars.h, bars.l, bars.c, 10) / ta.EMA(bars.c, 20)


def _pivot(values: pl.Expr, sign: int) -> pl.Expr:
    signed = values * sign
    best, price = signed.rolling_max(5), signed.shift(5)
    return pl.when((price >= best.shift(6)) & (price > best)).then(values.shift(5))


_SCALAR = [
    function("abs(close - open)", body.abs()),
    function("log(close)", c.log(), lambda b: ta.LN(b.c)),
    function("exp(close / open)", (c / o).exp(), lambda b: ta.EXP(b.c / b.o)),
    function("sqrt(close)", c.sqrt(), lambda b: ta.SQRT(b.c)),
    function("sign(close - open)", body.sign()),
    function("round(close, 1)", c.round(1, mode="half_away_from_zero")),
    function("floor(close)", c.floor(), lambda b: ta.FLOOR(b.c)),
    function("if(close > open, high, low)", pl.when(green).then(h).otherwise(lo)),
    function("greatest(open, close)", top),
    function("least(open, close)", bottom),
    function("is_null(if(green(), close, null))", pl.when(green).then(c).is_null()),
    function("coalesce(prev(close), open)", pl.coalesce(c.shift(), o)),
    function("bucket(close, 5)", (c / 5).floor() * 5),
    function("prev(close)", c.shift()),
    function("next(close)", c.shift(-1)),
    function("forward_return(5)", 100 * (c.shift(-5) - c) / c),
]
_WINDOWS = [
    function("sma(close, 20)", c.rolling_mean(20), lambda b: ta.SMA(b.c, 20)),
    function("sma(close, 200)", c.rolling_mean(200), lambda b: ta.SMA(b.c, 200)),
    function("ema(close, 20)", c.ewm_mean(span=20, adjust=False), lambda b: ta.EMA(b.c, 20)),
    function("rma(close, 14)", c.ewm_mean(alpha=1 / 14, adjust=False), lambda b: ta.RMA(b.c, 14)),
    function("wma(close, 20)", talib=lambda b: ta.WMA(b.c, 20)),
    function("hma(close, 20)", talib=lambda b: ta.HMA(b.c, 20)),
    function("vwma(20)", (c * v).rolling_sum(20) / v.rolling_sum(20), lambda b: ta.VWMA(b.c, b.v, 20)),
    function("rolling_mean(close, 50)", c.rolling_mean(50), lambda b: ta.SMA(b.c, 50)),
    function("rolling_sum(volume, 20)", v.rolling_sum(20), lambda b: ta.SUM(b.v, 20)),
    function("rolling_max(high, 20)", h.rolling_max(20), lambda b: ta.MAX(b.h, 20)),
    function("rolling_min(low, 200)", lo.rolling_min(200), lambda b: ta.MIN(b.l, 200)),
    function("rolling_std(close, 20)", c.rolling_std(20), lambda b: ta.STDDEV(b.c, 20, (20 / 19) ** 0.5)),
    function("zscore(close, 20)", (c - c.rolling_mean(20)) / c.rolling_std(20)),
    function("rolling_count(green(), 20)", green.cast(pl.Int32).rolling_sum(20)),
    function("rolling_median(close, 20)", c.rolling_median(20), lambda b: ta.MEDIAN(b.c, 20)),
    function("percentrank(close, 100)", c.rolling_rank(101, method="max") - 1),
    function(
        "rolling_corr(close, volume, 20)",
        pl.rolling_corr(c, v, window_size=20),
        lambda b: ta.CORREL(b.c, b.v, 20),
    ),
    function("rolling_beta(close, volume, 20)", pl.rolling_cov(c, v, window_size=20) / v.rolling_var(20)),
    function("linreg_slope(close, 20)", talib=lambda b: ta.LINEARREG_SLOPE(b.c, 20)),
    function("cummax(high)", h.cum_max()),
    function("cummin(low)", lo.cum_min()),
    function("cumsum(volume)", v.cum_sum(), lambda b: ta.CUMSUM(b.v)),
    function("cumsum(volume, since='day')", v.cum_sum().over("day")),
]
_AGGREGATES = [
    aggregate("sum(volume)", v.sum()),
    aggregate("mean(close)", c.mean()),
    aggregate("min(low)", lo.min()),
    aggregate("max(high)", h.max()),
    aggregate("std(close)", c.std()),
    aggregate("median(close)", c.median()),
    aggregate("percentile(volume, 0.9)", v.quantile(0.9, "linear")),
    aggregate("pct(close > open)", green.mean()),
    aggregate("correlation(close, volume)", pl.corr(c, v)),
    aggregate("skew(close)", c.skew(bias=False)),
    aggregate("kurtosis(close)", c.kurtosis(bias=False)),
    # Over all rows these three read nothing, so they are asked of each hour.
    *(
        Question(
            f"{name} by hour",
            {"group_by": "hour()", "select": name},
            in_polars(lambda p, polars=polars: p.group_by(clock // 60).agg(polars)),
        )
        for name, polars in {"count()": pl.len(), "first(open)": o.first(), "last(close)": c.last()}.items()
    ),
]
_TIME = [
    function("year()", date.dt.year()),
    function("quarter()", date.dt.quarter()),
    function("month()", date.dt.month()),
    function("week()", date.dt.week()),
    function("day_of_month()", date.dt.day()),
    function("dayofweek()", date.dt.weekday() - 1),
    function("dayname() == 'Monday'", date.dt.weekday() == 1),
    function("monthname() == 'May'", date.dt.month() == 5),
    # Polars answers a bare test of sorted dates without reading a row, so here the test chooses some.
    Question(
        "date() >= '2020-01-01'",
        {"where": "date() >= '2020-01-01'", "select": "mean(close)"},
        in_polars(lambda p: p.filter(date >= pl.date(2020, 1, 1)).select(c.mean())),
    ),
    function("time() >= '09:30'", clock >= 570),
    function("hour()", clock // 60),
    function("minute()", clock % 60),
    function("in_session('RTH')", in_rth),
    function("session_open()", o.first().over("day")),
    function("session_high()", h.max().over("day")),
    function("session_low()", lo.min().over("day")),
    function("session_close()", c.last().over("day")),
    function("open_of('RTH')", _so_far_in_rth(pl.when(clock == 570).then(o))),
    function("high_of('RTH')", _so_far_in_rth(_rth(h).cum_max())),
    function("low_of('RTH')", _so_far_in_rth(_rth(lo).cum_min())),
    function("close_of('RTH')", _so_far_in_rth(_rth(c))),
    function("volume_of('RTH')", _so_far_in_rth(_rth(v).cum_sum())),
]
_PATTERNS = [
    function("streak(green())", row - pl.when(green).then(-1).otherwise(row).cum_max()),
    function("bars_since(green())", row - pl.when(green).then(row).forward_fill()),
    function("valuewhen(green(), close)", pl.when(green).then(c).forward_fill()),
    function("rank(close)", c.rank() / pl.len()),
    function("rising(close, 3)", (c > c.shift()) & (c.shift() > c.shift(2)) & (c.shift(2) > c.shift(3))),
    function("falling(close, 3)", (c < c.shift()) & (c.shift() < c.shift(2)) & (c.shift(2) < c.shift(3))),
    function("pivothigh(5, 5)", _pivot(h, 1)),
    function("pivotlow(5, 5)", _pivot(lo, -1)),
    function("crossover(close, open)", green & ~green.shift()),
    function("crossunder(close, open)", red & ~red.shift()),
    function("gap()", o - c.shift()),
    function("gap_pct()", 100 * (o - c.shift()) / c.shift()),
    function("change(close)", c.diff(), lambda b: ta.MOM(b.c, 1)),
    function("change_pct(close)", 100 * c.pct_change(), lambda b: ta.ROC(b.c, 1)),
    function("range()", span, lambda b: ta.SUB(b.h, b.l)),
    function("range_pct()", 100 * span / lo),
    function("midpoint()", (h + lo) / 2, lambda b: ta.MEDPRICE(b.h, b.l)),
    function("typical_price()", typical, lambda b: ta.TYPPRICE(b.h, b.l, b.c)),
    function("body()", body),
    function("body_pct()", 100 * body / o),
    function("upper_wick()", h - top),
    function("lower_wick()", bottom - lo),
    function("green()", green),
    function("red()", red),
    function("doji()", body.abs() / span < 0.1),
    function("inside_bar()", (h < h.shift()) & (lo > lo.shift())),
    function("outside_bar()", (h > h.shift()) & (lo < lo.shift())),
    function("hammer()", (span > 0) & (bottom - lo >= 2 * body.abs()) & (h - top <= 0.1 * span)),
    function("shooting_star()", (span > 0) & (h - top >= 2 * body.abs()) & (bottom - lo <= 0.1 * span)),
    function("marubozu()", (span > 0) & (body.abs() >= 0.9 * span)),
    function(
        "bullish_engulfing()", red.shift() & (o <= c.shift()) & (c >= o.shift()) & (body > -body.shift())
    ),
    function(
        "bearish_engulfing()", green.shift() & (o >= c.shift()) & (c <= o.shift()) & (-body > body.shift())
    ),
    function("bullish_harami()", (c.shift() <= o) & green & (c <= o.shift()) & (body < -body.shift())),
    function("bearish_harami()", (o.shift() <= c) & red & (o <= c.shift()) & (-body < body.shift())),
    function("piercing_line()", (o < c.shift()) & (((o + c) / 2).shift() < c) & (c < o.shift())),
    function("dark_cloud_cover()", (o > c.shift()) & (o.shift() < c) & (c < ((o + c) / 2).shift())),
    function("narrowest_range(7)", span < span.rolling_min(6).shift()),
]
_INDICATORS = [
    function("rsi(close, 14)", talib=lambda b: ta.RSI(b.c, 14)),
    function(
        "stoch_k(14)", 100 * (c - lowest) / (highest - lowest), lambda b: ta.STOCHF(b.h, b.l, b.c, 14, 1)[0]
    ),
    function("stoch_d(14)", talib=lambda b: ta.STOCHF(b.h, b.l, b.c, 14, 3)[1]),
    function("cci(20)", talib=lambda b: ta.CCI(b.h, b.l, b.c, 20)),
    function("mfi(14)", talib=lambda b: ta.MFI(b.h, b.l, b.c, b.v, 14)),
    function("williams_r(14)", talib=lambda b: ta.WILLR(b.h, b.l, b.c, 14)),
    function("roc(close, 10)", 100 * c.pct_change(10), lambda b: ta.ROC(b.c, 10)),
    function("momentum(close, 10)", c.diff(10), lambda b: ta.MOM(b.c, 10)),
    function("macd(close)", talib=lambda b: ta.MACD(b.c)[0]),
    function("macd_signal(close)", talib=lambda b: ta.MACD(b.c)[1]),
    function("macd_hist(close)", talib=lambda b: ta.MACD(b.c)[2]),
    function("adx(14)", talib=lambda b: ta.ADX(b.h, b.l, b.c, 14)),
    function("plus_di(14)", talib=lambda b: ta.PLUS_DI(b.h, b.l, b.c, 14)),
    function("minus_di(14)", talib=lambda b: ta.MINUS_DI(b.h, b.l, b.c, 14)),
    function("supertrend(10, 3)", talib=lambda b: ta.SUPERTREND(b.h, b.l, b.c, 10, 3)[0]),
    function("supertrend_dir(10, 3)", talib=lambda b: ta.SUPERTREND(b.h, b.l, b.c, 10, 3)[1]),
    # Barb follows TradingView, which tests for a reversal before it holds the stop behind the last two bars.
    replace(function("sar()", talib=lambda b: ta.SAR(b.h, b.l)), allowance=0.1),
    function("tr()", talib=lambda b: ta.TRANGE(b.h, b.l, b.c)),
    function("atr(14)", talib=lambda b: ta.ATR(b.h, b.l, b.c, 14)),
    function("natr(14)", talib=lambda b: ta.NATR(b.h, b.l, b.c, 14)),
    function("bbands_upper(close)", talib=lambda b: ta.BBANDS(b.c, 20)[0]),
    function("bbands_middle(close)", talib=lambda b: ta.SMA(b.c, 20)),
    function("bbands_lower(close)", talib=lambda b: ta.BBANDS(b.c, 20)[2]),
    function("bbands_width(close)", talib=lambda b: ta.BBW(b.c, 20, 2, 2)),
    function("bbands_pctb(close)", talib=lambda b: ta.PERCENTB(b.c, 20, 2, 2)),
    function("kc_upper()", talib=lambda b: ta.EMA(b.c, 20) + 1.5 * ta.ATR(b.h, b.l, b.c, 10)),
    function("kc_middle()", talib=lambda b: ta.EMA(b.c, 20)),
    function("kc_lower()", talib=lambda b: ta.EMA(b.c, 20) - 1.5 * ta.ATR(b.h, b.l, b.c, 10)),
    function("kc_width()", talib=_keltner_width),
    function("donchian_upper(20)", h.rolling_max(20), lambda b: ta.MAX(b.h, 20)),
    function("donchian_lower(20)", lo.rolling_min(20), lambda b: ta.MIN(b.l, 20)),
    function("obv()", talib=lambda b: ta.OBV(b.c, b.v) - b.v[0]),
    function("ad_line()", talib=lambda b: ta.AD(b.h, b.l, b.c, b.v)),
    function("vwap_day()", ((typical * v).cum_sum() / v.cum_sum()).over("day")),
    function("vwap()", ((typical * v).cum_sum() / v.cum_sum()).over("day")),
    function("volume_ratio(20)", v / v.rolling_mean(20), lambda b: b.v / ta.SMA(b.v, 20)),
    function("volume_sma(20)", v.rolling_mean(20), lambda b: ta.SMA(b.v, 20)),
]
QUESTIONS = [*_SCALAR, *_WINDOWS, *_AGGREGATES, *_TIME, *_PATTERNS, *_INDICATORS]
