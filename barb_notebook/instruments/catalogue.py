"""Finding an instrument. Later sources change earlier ones: shipped, PostgreSQL, barb.toml, registered."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from barb_notebook.errors import BarbError
from barb_notebook.instruments.barb_toml import (
    BarbToml,
    current_barb_toml,
    errors_in,
    pinned_settings,
    table_of,
    text_of,
)
from barb_notebook.instruments.defaults import assumed_instrument, fits, shipped_instrument
from barb_notebook.instruments.definitions import check_calendar, clean_kind, clean_symbol, with_fields
from barb_notebook.instruments.instrument import AssetKind, Instrument
from barb_notebook.instruments.postgres import Rows, team_rows
from barb_notebook.instruments.rows import fields_of_row
from barb_notebook.instruments.shipped import shipped_fields

_OF_THE_CONTRACT = ("name", "currency", "tick_size", "point_value")
_registered: dict[str, Mapping[str, Any]] = {}


@dataclass(frozen=True)
class UserCatalogue:
    """All that the user has defined, in a form that can be sent to a worker."""

    settings: BarbToml
    team: Rows
    registered: Rows

    def definitions(self, symbol: str) -> list[tuple[str, Mapping[str, Any]]]:
        """Where the symbol is defined and with which fields, weakest first."""
        found: list[tuple[str, Mapping[str, Any]]] = []
        if symbol in self.team:
            with errors_in(place := f"{symbol} in the PostgreSQL catalogue"):
                found.append((place, fields_of_row(self.team[symbol])))
        if symbol in self.settings.instruments:
            found.append((f"{self.settings.path}, [instruments.{symbol}]", self.settings.instruments[symbol]))
        if symbol in self.registered:
            found.append((f"Instrument {symbol}", self.registered[symbol]))
        return found

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Use these instruments and events on this thread, whatever this process has of its own."""
        catalogue, settings = _pinned.set(self), pinned_settings.set(self.settings)
        try:
            yield
        finally:
            _pinned.reset(catalogue)
            pinned_settings.reset(settings)


_pinned: ContextVar[UserCatalogue | None] = ContextVar("pinned_catalogue", default=None)


def user_catalogue() -> UserCatalogue:
    if pinned := _pinned.get():
        return pinned
    settings = current_barb_toml()
    if settings.postgres is None:
        return UserCatalogue(settings, {}, _registered)
    with errors_in(f"{settings.path}, [postgres]"):
        team = team_rows(settings.postgres)
    return UserCatalogue(replace(settings, postgres=None), team, _registered)  # workers get no password


def find_instrument(symbol: str, kind: str | None = None, exchange: str | None = None) -> Instrument:
    """The catalogue's instrument. An unknown one is a US stock unless `kind` or `exchange` says otherwise."""
    symbol = clean_symbol(symbol)
    wanted_kind, wanted_exchange = _kind_and_exchange({"kind": kind, "exchange": exchange})
    known = customised(symbol, shipped_instrument(symbol))
    if known and fits(known, wanted_kind, wanted_exchange):
        return known
    assumed = assumed_instrument(symbol, wanted_kind, wanted_exchange)
    adjusted = customised(symbol, assumed)
    return adjusted if adjusted and fits(adjusted, wanted_kind, wanted_exchange) else assumed


def is_catalogued(symbol: str) -> bool:
    symbol = clean_symbol(symbol)
    return customised(symbol, shipped_instrument(symbol)) is not None


def parent_of(symbol: str) -> str | None:
    """The full-size future whose prices a micro or a mini follows."""
    return shipped_fields(clean_symbol(symbol)).get("parent")


def has_point_value(instrument: Instrument) -> bool:
    """False for a future whose size nobody has given. Its `point_value` of 1 is then only a stand-in."""
    if instrument.kind != "futures" or instrument.point_value != 1:
        return True
    return is_sized_by_user(instrument)


def is_sized_by_user(instrument: Instrument) -> bool:
    definitions = user_catalogue().definitions(instrument.symbol)
    return any(fields.keys() & {"point_value", "tick_value"} for _, fields in definitions)


def require_point_value(instrument: Instrument, needed_by: str) -> None:
    if not has_point_value(instrument):
        raise BarbError(
            f"{needed_by} needs to know what a point of {instrument.symbol} is worth. Give its tick_size and "
            f'point_value in barb.toml, under [instruments."{instrument.symbol}"], with kind = "futures".'
        )


@contextmanager
def stored_as(symbol: str, kind: AssetKind) -> Iterator[None]:
    """A source that is read for a stored symbol holds that kind of thing, whatever else has its name."""
    own = user_catalogue()
    if "namesake" in shipped_fields(symbol):
        own = replace(
            own, registered={**own.registered, symbol: {"kind": kind, **own.registered.get(symbol, {})}}
        )
    with own.in_force():
        yield


def register_instrument(row: Mapping[str, Any]) -> Instrument:
    """Add or change an instrument for this process, from a row shaped like the `instrument_full` view.

    Its keys are symbol, name, exchange, type, category, currency, default_session, events, notes and config,
    which holds tick_size, tick_value, point_value and sessions. Sessions are in New York time.
    """
    symbol = clean_symbol(table_of(row, "row").get("symbol"))
    with errors_in(f"Instrument {symbol}"):
        fields = fields_of_row(row)
        _define(symbol, customised(symbol, shipped_instrument(symbol)), fields)
    _registered[symbol] = copy.deepcopy(fields)
    return find_instrument(symbol)


def customised(symbol: str, base: Instrument | None) -> Instrument | None:
    """`base` with all that the user has said about this symbol."""
    if base and base.kind == "futures" and base.tick_size is None and base.point_value == 1:
        base = _with_shipped_size(base)
    for place, fields in user_catalogue().definitions(symbol):
        with errors_in(place):
            base = _define(symbol, base, fields)
    return base


def _with_shipped_size(future: Instrument) -> Instrument:
    """One that was stored before the catalogue had it. Its bars were read on its own clock, so that stays."""
    shipped = shipped_instrument(future.symbol)
    if shipped is None or shipped.kind != "futures" or future.exchange not in ("CME", shipped.exchange):
        return future
    return replace(future, **{name: getattr(shipped, name) for name in _OF_THE_CONTRACT})


def _define(symbol: str, base: Instrument | None, fields: Mapping[str, Any]) -> Instrument:
    kind, exchange = _kind_and_exchange(fields)
    if base is None or not fits(base, kind, exchange):
        category = str(fields.get("category", ""))
        try:
            base = assumed_instrument(symbol, kind, exchange, category)
        except BarbError as unknown_exchange:
            if "calendar" not in fields or "zone" not in fields:
                raise BarbError(f"{unknown_exchange} Or give the instrument a zone and a calendar.") from None
            base = assumed_instrument(symbol, kind, "24/5")
    return check_calendar(with_fields(base, fields))


def _kind_and_exchange(fields: Mapping[str, Any]) -> tuple[AssetKind | None, str | None]:
    kind, exchange = fields.get("kind"), fields.get("exchange")
    return (
        None if kind is None else clean_kind(kind),
        None if exchange is None else text_of(exchange, "exchange").upper(),
    )
