"""Working orders and open entries, with their stops and targets."""

import math
from dataclasses import dataclass, field

from tests.backtest.reference.bars import EPSILON, TICK, Bar
from tests.backtest.reference.expressions import distance_of, value_of


def first_stop(rules, sign, bar, entry):
    loss = distance_of(rules.get("stop_loss"), bar, entry)
    stops = [None if loss is None else entry - sign * loss, value_of(rules, "stop_price", bar)]
    return on_tick(
        max((stop for stop in stops if stop is not None), key=lambda stop: sign * stop, default=None), -sign
    )


def on_tick(price, way):
    return None if price is None else way * math.ceil(way * price / TICK - 1e-6) * TICK


@dataclass
class Order:
    sign: int
    rules: dict
    signal: Bar
    index: int
    price: float
    quantity: float = 1
    moving_stop: float | None = None
    moving_target: float | None = None

    @property
    def kind(self):
        return self.rules.get("order", "market")


@dataclass
class Lot:
    sign: int
    rules: dict
    time: object
    first_bar: int
    entry: float
    quantity: float
    cost: float
    stop: tuple | None
    targets: list  # (price, reason, quantity)
    trail: float | None
    trail_after: float | None
    breakeven: float | None
    moving_stop: float | None
    moving_target: float | None
    on_path: bool
    seen: list = field(default_factory=list)

    def __post_init__(self):
        self.best, self.seen = self.entry, [self.entry]

    def gain(self, price):
        return self.sign * (price - self.entry)

    def nearest_stop(self):
        trails = self.trail is not None and self.gain(self.best) >= (self.trail_after or 0) - EPSILON
        trailing = (
            on_tick(self.best - self.sign * self.trail, -self.sign) if trails else None,
            self.moving_stop,
        )
        stops = [*filter(None, [self.stop]), *((at, "trailing_stop") for at in trailing if at is not None)]
        return max(stops, key=lambda stop: round(self.gain(stop[0]), 8), default=None)

    def nearest_target(self):
        moving = [] if self.moving_target is None else [(self.moving_target, "target", None)]
        return min(self.targets + moving, key=lambda target: round(self.gain(target[0]), 8), default=None)


def follow(holder, bar, state):
    """Move an order's or an entry's moving levels at a close. None reads the other side's entry."""
    stop, target = (
        None
        if holder.sign * state.position < 0 and "entry_price" in holder.rules.get(name, "")
        else value_of(holder.rules, name, bar, state)
        for name in ("moving_stop", "moving_target")
    )
    stop, target = on_tick(stop, -holder.sign), on_tick(target, holder.sign)
    if stop is not None and (holder.moving_stop is None or holder.sign * (stop - holder.moving_stop) > 0):
        holder.moving_stop = stop
    holder.moving_target = holder.moving_target if target is None else target
