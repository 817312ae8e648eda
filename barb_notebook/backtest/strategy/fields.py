"""Every field of a strategy, an evaluation and a portfolio.

Parsing, checking, the fill loop's records, completion and the model's tool all derive from these tables. A
new strategy field needs a row here, and the lines in `broker/` that read `side.<name>`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from barb_notebook.backtest.strategy import readers
from barb_notebook.backtest.strategy.amounts import INTRABAR, LONG, MARKET, ORDER_TYPES, SIDE_NAMES
from barb_notebook.backtest.strategy.risk import TRAILING

Slot = Literal["condition", "number", "scale_outs", "int", "float"]
# The part that a field plays in leaving a position. An `exit` needs no level to be reached.
Role = Literal["first_stop", "trailing", "breakeven", "target", "scale_out", "exit", "exit_setting"]


@dataclass(frozen=True)
class Form:
    """One way of writing a value."""

    read: readers.Reader
    slot: Slot | None  # how the fill loop holds it, if it does
    json_type: Literal["string", "number", "integer", "boolean"]  # text is allowed too, for $variables
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Field:
    name: str
    form: Form
    meaning: str
    default: Any = None
    per_side: bool = True  # it may stand under `long` or `short`
    remembers: bool = False  # it may read the strategy's own state
    role: Role | None = None


def _choice(words: Mapping[str, Any]) -> Form:
    return Form(readers.one_of(words), "int", "string", tuple(words))


def _words(*words: str) -> Form:
    """Held as the word's position."""
    return _choice({word: position for position, word in enumerate(words)})


def _table(*fields: Field) -> dict[str, Field]:
    return {field.name: field for field in fields}


def _remembering(name: str, form: Form, meaning: str, role: Role | None = None) -> Field:
    return Field(name, form, meaning, remembers=True, role=role)


def _shared(name: str, form: Form, meaning: str, default: Any = None) -> Field:
    return Field(name, form, meaning, default, per_side=False)


CONDITION = Form(readers.condition, "condition", "string")
PRICE = Form(readers.price, "number", "string")
DISTANCE = Form(readers.distance, "number", "number")
STOP_DISTANCE = Form(readers.stop_distance, "number", "number")
_COUNT = Form(readers.count, "int", "integer")
_MONEY = Form(readers.money, "float", "number")
_POSITIVE = Form(readers.positive, "float", "number")
_AS_WRITTEN = Form(readers.as_written, None, "string")
_SWITCH = ("true", "false")

_CHARGE = Form(readers.fee, None, "number")
_COSTS = (
    _shared(
        "slippage",
        Form(readers.points, None, "number"),
        "Points lost on each fill but a limit's or a target's. Naming any cost replaces all the usual ones.",
    ),
    _shared(
        "commission",
        Form(readers.commission, None, "number"),
        "Points a round trip on each unit, or a share of each fill's value, such as 0.05%. 0 alone is no "
        "costs.",
    ),
    _shared("fee", _CHARGE, "Money for each unit on each fill."),
    _shared("order_fee", _CHARGE, "Money for each fill, whatever its size."),
)
_ROLLS = _shared(
    "rolls",
    Form(readers.one_of({"keep": 0, "remove": 1}), None, "string", ("keep", "remove")),
    "keep leaves the jumps of contract rolls in, as TradingView does.",
)

STRATEGY = _table(
    _remembering("entry", CONDITION, "The condition that places an order at a bar's close."),
    _shared(
        "direction",
        _choice({name: sign for sign, name in SIDE_NAMES.items()}),
        "The side of a strategy with one entry. For both sides, use long and short blocks instead.",
        LONG,
    ),
    Field(
        "order",
        _words(*ORDER_TYPES),
        "market fills at the next open, close at the signal bar's close, and stop or limit at price. open "
        "fills at the signal bar's own open, and so reads only open, gap(), the calendar and prev(...).",
        MARKET,
    ),
    _remembering("price", PRICE, "The price of a stop or limit order, read on the signal bar."),
    Field(
        "good_for",
        Form(readers.good_for, "int", "integer", ("day", "ever")),
        "How long a stop or limit order works: a count of bars (default 1), day or ever.",
        1,
    ),
    _remembering("cancel", CONDITION, "A condition that removes the waiting order at a bar's close."),
    Field(
        "reverse",
        Form(readers.switch, "int", "boolean", _SWITCH),
        "Whether an entry closes the other side's position and opens its own. Default true.",
        True,
    ),
    Field(
        "stop_loss",
        STOP_DISTANCE,
        "A stop this far from the entry: points, 2% or 2 * atr(14).",
        role="first_stop",
    ),
    Field(
        "stop_price",
        PRICE,
        "A stop at this price. The nearer of it and stop_loss lies 1R from the entry.",
        role="first_stop",
    ),
    Field(
        "take_profit",
        DISTANCE,
        "A target this far from the entry: points, 2%, an expression or 2R.",
        role="target",
    ),
    Field("exit_target", PRICE, "A target at this price, fixed on the signal bar.", role="target"),
    Field("trailing_stop", DISTANCE, "A stop this far behind the best price so far.", role="trailing"),
    Field(
        "trail_after",
        DISTANCE,
        "The trailing stop starts once the best price has gone this far.",
        role="exit_setting",
    ),
    Field(
        "breakeven_at",
        DISTANCE,
        "Once the best price has gone this far, the stop moves to the entry.",
        role="breakeven",
    ),
    Field(
        "breakeven_bars",
        _COUNT,
        "From this bar on, a close in profit moves the stop to the entry.",
        0,
        role="breakeven",
    ),
    Field(
        "scale_out",
        Form(readers.scale_outs, "scale_outs", "string"),
        "Shares of the quantity to take off at distances: 50% at 1R, 25% at 60. It needs a size of several "
        "units.",
        (),
        role="scale_out",
    ),
    _remembering(
        "moving_stop",
        PRICE,
        "A stop at a price that is read again at every close. It never loosens.",
        role="trailing",
    ),
    _remembering(
        "moving_target",
        PRICE,
        "A target at a price that is read again at every close, such as vwap().",
        role="target",
    ),
    _remembering("exit", CONDITION, "A condition that closes the position.", role="exit"),
    Field(
        "exit_order",
        _words(*ORDER_TYPES[:3]),
        "market leaves at the open after exit is true, and close or open at that bar's own close or open.",
        MARKET,
        role="exit_setting",
    ),
    Field("exit_bars", _COUNT, "Leave at the close of this bar, the entry bar being 1.", 0, role="exit"),
    Field(
        "flat_at_close",
        Form(readers.flat_at_close, "int", "boolean", _SWITCH),
        "Leave, and remove waiting orders, at the close of the trading date's last bar.",
        False,
        role="exit",
    ),
    _remembering(
        "size",
        Form(readers.size, "number", "number"),
        "Units (2, or an expression), a share of equity (100%), or what the first stop may lose (risk 1%, "
        "risk 500). Default 1 unit, or with capital all of it, except in futures.",
    ),
    Field("pyramid", Form(readers.entries_held, "int", "integer"), "The most entries held at once.", 1),
    _shared("capital", _MONEY, "The account's starting money. A percentage in size needs it.", 0.0),
    _shared("contracts", _POSITIVE, "Scales the money figures only. Not beside size or capital.", 1.0),
    _shared("max_trades_per_day", _COUNT, "The most entries on one trading date.", 0),
    _shared(
        "max_daily_loss",
        Form(readers.daily_loss, "float", "number"),
        "Money lost since the last date's close at which to leave and stop trading for the date.",
        0.0,
    ),
    *_COSTS,
    _ROLLS,
    _shared(
        "intrabar",
        _words(*INTRABAR),
        "The order of prices within a minute: against the position first, the nearer extreme first as "
        "TradingView, or the worst or best that it allows.",
        0,
    ),
)

EVALUATION = _table(
    Field("target", _MONEY, "The profit, in money, that passes a funded-account trial."),
    Field("max_drawdown", _MONEY, "The loss, in money, that fails it."),
    Field(
        "trailing",
        _choice({word: word for word in TRAILING}),
        "What max_drawdown counts from: the start (none), the best daily close, or the best minute.",
        "none",
    ),
    Field(
        "lock",
        Form(readers.switch, None, "boolean", _SWITCH),
        "Whether the trailing limit stops rising once it reaches the starting balance.",
    ),
    Field("daily_loss", _MONEY, "The loss on one trading date that fails it."),
    Field(
        "consistency", _AS_WRITTEN, "To pass, the best day is at most this share of the profit, as in 50%."
    ),
    Field("min_days", _COUNT, "To pass, it has traded on at least this many dates."),
    Field("days", _COUNT, "The trading dates that a trial lasts. Default: until the data ends."),
)

MONTE_CARLO = _table(
    Field("capital", _MONEY, "The money that each path starts with. Default: the strategy's."),
    Field("days", _COUNT, "The trading dates in each path. Default 252."),
    Field(
        "ruin", _AS_WRITTEN, "The loss that counts as ruin: a share of the capital (default 50%), or money."
    ),
)

PORTFOLIO = _table(
    Field("capital", _MONEY, "The starting money of the account that all symbols share."),
    Field(
        "rebalance",
        _choice({word: word for word in ("daily", "weekly", "monthly", "quarterly")}),
        "How often to trade to the target weights. Default monthly.",
        "monthly",
    ),
    Field("hold", CONDITION, "Which symbols to hold, such as top(change_pct(close, 126), 5)."),
    Field("weight", PRICE, "Each held symbol's relative weight. Default 1; negative is short."),
    Field(
        "leverage",
        Form(readers.price, None, "number"),
        "What the weights' absolute values add up to. Default 1. An expression can set a volatility target.",
    ),
    Field(
        "whole_units",
        Form(readers.switch, None, "boolean", _SWITCH),
        "Whether futures and stocks trade in whole units. Default false.",
        False,
    ),
    *_COSTS,
    _ROLLS,
    Field("max_positions", _COUNT, "With a strategy: the most symbols held or ordered at once.", 0),
    Field("prefer", PRICE, "With a strategy: the greatest value of this wins when signals compete."),
)


def fields_with(*roles: Role) -> tuple[str, ...]:
    return tuple(name for name, field in STRATEGY.items() if field.role in roles)
