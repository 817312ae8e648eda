"""`barb.journal`."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from barb_notebook.errors import BarbError
from barb_notebook.ingest.reading import Options
from barb_notebook.instruments.catalogue import user_catalogue
from barb_notebook.journaling.ledger import JournalLedger
from barb_notebook.journaling.markets import Markets
from barb_notebook.journaling.reading import Choices, read_record
from barb_notebook.journaling.result import Journal
from barb_notebook.store import Store

_EXPIRED = 'expired is 0, or each option\'s price at expiry, as in expired={"AAA250620C30": 1.25}.'


def journal(
    *sources: Any,
    store: Any = None,
    market: Any = None,
    tz: str | None = None,
    symbol: str | None = None,
    account: str | None = None,
    currency: str | None = None,
    kind: str | None = None,
    held: Any = None,
    expired: Any = None,
    capital: float | None = None,
    dayfirst: bool | str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Journal:
    """A broker's export of fills, orders or trades: files, globs, folders or DataFrames.

    Bars come from `market`, which is one or a list, and then from `store`. They give the zone of times that
    name none; without them, `tz` does. `symbol`, `account` and `currency` keep only those trades, and the
    first also names a list that names none. `held` is the position before the first fill: `{"MNQM5": -2}`.
    `expired` is 0 if options that neither a row nor the bars value expired worthless, or has the prices of
    those that did not.
    """
    if len(sources) > 1 and store is None and isinstance(sources[-1], Store):
        sources, store = sources[:-1], sources[-1]
    if capital is not None and not (isinstance(capital, int | float | np.number) and 0 < capital < np.inf):
        raise BarbError(f"capital is the account's money at the start, not {repr(capital)[:60]}.")
    if isinstance(dayfirst, str):  # as a flag gives it
        dayfirst = {"true": True, "false": False}.get(dayfirst.lower(), dayfirst)
    options = Options.checked(symbol, tz, kind=kind, dayfirst=dayfirst, decimal=decimal, encoding=encoding)
    held = _amounts(held, 'held is the position before the first fill, as in held=-2 or held={"MNQM5": 2}.')
    expired = _amounts(expired, _EXPIRED)
    if min(expired.values(), default=0) < 0 if isinstance(expired, Mapping) else expired:
        raise BarbError(_EXPIRED)
    choices = Choices(options, held, expired, account, currency)
    with user_catalogue().in_force():
        record = read_record(sources[0] if len(sources) == 1 else sources, Markets(store, market), choices)
        return Journal(JournalLedger(record, float(capital or 0.0)))


def _amounts(given: Any, usage: str) -> Mapping[str, float] | float | None:
    if isinstance(given, str):  # as a flag gives it: 2, or MNQM5=2,ESM5=-1
        with suppress(ValueError):
            pairs = [one.rpartition("=") for one in given.split(",")]
            given = (
                {name.strip(): float(amount) for name, _, amount in pairs} if "=" in given else float(given)
            )
    amounts = given.values() if isinstance(given, Mapping) else [] if given is None else [given]
    if not all(isinstance(one, int | float | np.number) and np.isfinite(one) for one in amounts):
        raise BarbError(usage)
    return given
