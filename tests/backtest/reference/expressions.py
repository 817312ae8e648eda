"""Each expression that a drawn strategy may hold, beside its meaning in Python."""

from tests.backtest.reference.bars import EPSILON

EXPRESSIONS = {
    "close - low": lambda bar: bar.close - bar.low,
    "high": lambda bar: bar.high,
    "low": lambda bar: bar.low,
    "high + 0.6": lambda bar: bar.high + 0.6,
    "low - 0.6": lambda bar: bar.low - 0.6,
    "high + 3": lambda bar: bar.high + 3,
    "low - 3": lambda bar: bar.low - 3,
    "if(volume % 4 == 0, null, high + 2)": lambda bar: None if bar.volume % 4 == 0 else bar.high + 2,
    "if(volume % 4 == 0, null, low - 2)": lambda bar: None if bar.volume % 4 == 0 else bar.low - 2,
    "volume % 4": lambda bar: bar.volume % 4,
    "volume % 3 != 0": lambda bar: bar.volume % 3 != 0,
    "volume % 4 == 1": lambda bar: bar.volume % 4 == 1,
    "volume % 5 == 1": lambda bar: bar.volume % 5 == 1,
    "volume % 7 == 2": lambda bar: bar.volume % 7 == 2,
    # These can be read at the open.
    "gap() >= 0": lambda bar: bar.before and bar.open >= bar.before.close,
    "open * 4 % 3 != 0": lambda bar: bar.open * 4 % 3 != 0,
    "prev(volume) % 4 == 1": lambda bar: bar.before and bar.before.volume % 4 == 1,
    "open + 3": lambda bar: bar.open + 3,
    "open - 3": lambda bar: bar.open - 3,
}
# Those that read the state take it too. A null is NaN there, or None for the whole expression.
EXITS = {
    "volume % 5 == 1": lambda bar, s: bar.volume % 5 == 1,
    "open_pnl > 0": lambda bar, s: s.open_pnl > EPSILON,
    "bars_held >= 3 and not close > entry_price": lambda bar, s: (
        s.bars_held >= 3 and not bar.close > s.entry_price + EPSILON
    ),
    "abs(close - entry_price) > 2 * range() or -open_pnl / bars_held >= 1.5": lambda bar, s: (
        abs(bar.close - s.entry_price) > 2 * (bar.high - bar.low) + EPSILON
        or (s.bars_held > 0 and -s.open_pnl / s.bars_held >= 1.5 - EPSILON)
    ),
    "volume % 3 != 0 and (pnl_today < -40 or abs(position) > 2)": lambda bar, s: (
        bar.volume % 3 != 0 and (s.pnl_today < -40 - 1e-7 or abs(s.position) > 2)
    ),
}
OPEN_EXITS = {
    "gap() >= 0": lambda bar, s: bar.open >= bar.before.close,
    "bars_held >= 2 and open_pnl > 0": lambda bar, s: s.bars_held >= 2 and s.open_pnl > EPSILON,
}
FILTERS = {
    "position == 0": lambda s: s.position == 0,
    "losses_today < 2": lambda s: s.losses_today < 2,
    "trades_today < 3": lambda s: s.trades_today < 3,
    "pnl_today > -50": lambda s: s.pnl_today > -50 + 1e-7,
    "coalesce(bars_since_exit, 9) >= 2": lambda s: not s.bars_since_exit < 2,
    "(loss_streak < 2 or bars_since_exit > 4)": lambda s: s.loss_streak < 2 or s.bars_since_exit > 4,
    "(coalesce(last_pnl, 0) <= 30 or bars_since_exit > 1)": lambda s: (
        not s.last_pnl > 30 + 1e-7 or s.bars_since_exit > 1
    ),
    "(position == 0 or open_pnl > 0)": lambda s: s.position == 0 or s.open_pnl > EPSILON,
}
REMEMBERING = {
    **EXITS,
    **OPEN_EXITS,
    "true": lambda bar, s: True,
    "coalesce(last_entry_price + 1, high)": lambda bar, s: s.last_entry_price + 1 if s.position else bar.high,
    "coalesce(last_entry_price - 1, low)": lambda bar, s: s.last_entry_price - 1 if s.position else bar.low,
    "entry_price + 4 - bars_held / 2": lambda bar, s: (
        s.entry_price + 4 - s.bars_held / 2 if s.position else None
    ),
    "entry_price - 4 + bars_held / 2": lambda bar, s: (
        s.entry_price - 4 + s.bars_held / 2 if s.position else None
    ),
    "if(loss_streak >= 2, 1, 4)": lambda bar, s: 1 if s.loss_streak >= 2 else 4,
    "1 + equity // 700 % 3": lambda bar, s: 1 + round(s.equity, 6) // 700 % 3,
    "position != 0": lambda bar, s: s.position != 0,
}


def value_of(rules, name, bar, state=None):
    """An entry may end with one of the `FILTERS`."""
    if not isinstance(text := rules.get(name), str):
        return text
    if name == "entry" and " and " in text:
        signal, condition = text.split(" and ", 1)
        return value_of({name: signal}, name, bar, state) and FILTERS[condition](state)
    return EXPRESSIONS[text](bar) if text in EXPRESSIONS else REMEMBERING[text](bar, state)


def distance_of(text, bar, entry, risk=None):
    if not isinstance(text, str):
        return text
    if text.endswith("%"):
        return entry * float(text[:-1]) / 100
    if text.endswith("R"):
        return risk * float(text[:-1])
    return EXPRESSIONS[text](bar) if text in EXPRESSIONS else float(text)
