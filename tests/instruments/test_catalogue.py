import numpy as np
import pandas as pd
import pytest

from barb_notebook import BarbError
from barb_notebook.instruments import parent_of
from barb_notebook.instruments.catalogue import (
    find_instrument,
    has_point_value,
    is_catalogued,
    register_instrument,
    require_point_value,
)
from barb_notebook.instruments.costs import usual_costs

GLOBEX = "18:00-17:00"
# Dollars (or euros) per tick, as the exchanges quote them.
FUTURES = [
    (GLOBEX, "09:30-16:15", {"NQ": 5, "MNQ": 0.5, "ES": 12.5, "MES": 1.25, "YM": 5, "MYM": 0.5}),
    (GLOBEX, "09:30-16:15", {"RTY": 5, "M2K": 0.5, "EMD": 10, "NKD": 25}),
    (
        GLOBEX,
        "09:00-14:30",
        {"CL": 10, "MCL": 1, "QM": 12.5, "BZ": 10, "NG": 10, "QG": 12.5, "RB": 4.2, "HO": 4.2},
    ),
    (GLOBEX, "08:20-13:30", {"GC": 10, "MGC": 1}),
    (GLOBEX, "08:25-13:25", {"SI": 25, "SIL": 5}),
    (GLOBEX, "08:10-13:00", {"HG": 12.5, "MHG": 1.25}),
    (GLOBEX, "08:20-13:05", {"PL": 5}),
    (GLOBEX, "08:30-13:00", {"PA": 50}),
    (GLOBEX, "08:20-15:00", {"6E": 6.25, "6B": 6.25, "6J": 6.25, "6A": 5, "6C": 5, "6S": 6.25, "6N": 5}),
    (GLOBEX, "08:20-15:00", {"6M": 5, "M6E": 1.25, "M6A": 1, "M6B": 0.625, "DX": 5}),
    (GLOBEX, "08:20-15:00", {"ZT": 7.8125, "ZF": 7.8125, "ZN": 15.625, "TN": 15.625, "ZB": 31.25}),
    (GLOBEX, "08:20-15:00", {"UB": 31.25, "SR3": 6.25, "ZQ": 10.4175}),
    ("20:00-14:20", "09:30-14:20", {"ZC": 12.5, "ZW": 12.5, "KE": 12.5, "ZO": 12.5, "ZS": 12.5}),
    ("20:00-14:20", "09:30-14:20", {"ZL": 6, "ZM": 10}),
    ("09:30-14:05", "09:30-14:05", {"LE": 10, "HE": 10, "GF": 12.5}),
    (GLOBEX, "09:30-16:00", {"BTC": 25, "MBT": 0.5, "MET": 0.05, "VX": 50}),
    ("20:00-18:00", "03:00-14:30", {"BRN": 10}),
    ("04:15-13:30", "04:15-13:30", {"KC": 18.75}),
    ("04:45-13:30", "04:45-13:30", {"CC": 10}),
    ("03:30-13:00", "03:30-13:00", {"SB": 11.2}),
    ("21:00-14:20", "21:00-14:20", {"CT": 5}),
    ("08:00-14:00", "08:00-14:00", {"OJ": 7.5}),
    ("01:10-22:00", "09:00-17:30", {"FDAX": 25, "FDXM": 5, "FESX": 10}),
    ("01:10-22:00", "08:00-17:15", {"FGBL": 10}),
]
ROW = {
    "symbol": "NIY",
    "name": "Nikkei",
    "exchange": "CME",
    "type": "futures",
    "category": "index",
    "currency": "USD",
    "default_session": "RTH",
    "data_start": "2008-01-02",
    "data_end": "2026-02-12",
    "events": ["macro"],
    "notes": None,
    "config": {
        "tick_size": 5,
        "tick_value": 25,
        "point_value": 5,
        "sessions": {"ETH": ["18:00", "17:00"], "RTH": ["19:00", "02:00"]},
    },
    "exchange_timezone": "CT",
    "exchange_name": "Chicago Mercantile Exchange",
}


@pytest.mark.parametrize(("eth", "rth", "tick_values"), FUTURES)
def test_shipped_futures(eth, rth, tick_values):
    for symbol, tick_value in tick_values.items():
        future = find_instrument(symbol.lower())
        assert (future.symbol, future.kind, future.default_session) == (symbol, "futures", "RTH")
        assert (future.session("eth").hours, future.session("rth").hours) == (eth, rth)
        assert future.tick_value == pytest.approx(tick_value)


@pytest.mark.parametrize(
    ("symbol", "options", "kind", "zone", "day_start"),
    [
        ("NQ", {}, "futures", "America/New_York", 18 * 60),
        ("ZC", {}, "futures", "America/New_York", 18 * 60),
        ("KC", {}, "futures", "America/New_York", 0),
        ("FDAX", {}, "futures", "Europe/Berlin", 0),
        ("AAPL", {}, "stocks", "America/New_York", 0),
        ("SOLUSDT", {"kind": "crypto", "exchange": "Binance"}, "crypto", "UTC", 0),
        ("EURNOK", {"kind": "forex"}, "forex", "America/New_York", 17 * 60),
        ("NIY", {"exchange": "cme"}, "futures", "America/New_York", 18 * 60),
        ("NIY", {"exchange": "CMES"}, "futures", "America/Chicago", 17 * 60),
        ("SBER", {"exchange": "MOEX"}, "stocks", "Europe/Moscow", 0),
        ("CL", {"kind": "stock"}, "stocks", "America/New_York", 0),
        ("ES", {"exchange": "NYSE"}, "stocks", "America/New_York", 0),
        ("BTC", {"kind": "crypto"}, "crypto", "UTC", 0),
    ],
)
def test_kind_and_exchange_decide_the_clock(symbol, options, kind, zone, day_start):
    found = find_instrument(symbol, **options)
    assert (found.kind, found.zone, found.day_start) == (kind, zone, day_start)


def test_naming_a_futures_own_exchange_keeps_its_contract_size():
    assert find_instrument("YM", "futures", "CME").point_value == 5
    assert find_instrument("BRN", exchange="ICE").point_value == 1000
    assert find_instrument("FDAX", exchange="XEUR").point_value == 25


@pytest.mark.parametrize(
    ("symbol", "kind", "currency"),
    [
        ("EURNOK", "forex", "NOK"),
        ("GBP/JPY", "forex", "JPY"),
        ("ETH/BTC", "crypto", "BTC"),
        ("SOLUSDT", "crypto", "USDT"),
        ("SOL", "crypto", ""),
    ],
)
def test_a_pair_is_priced_in_its_second_currency(symbol, kind, currency):
    assert find_instrument(symbol, kind).currency == currency


@pytest.mark.parametrize(
    ("symbol", "exchange", "currency"),
    [("VOD.L", "XLON", "GBX"), ("NPN.JO", "XJSE", "ZAC"), ("^FTSE", "XLON", "GBP")],
)
def test_some_exchanges_quote_shares_in_hundredths(symbol, exchange, currency):
    assert find_instrument(symbol, "stocks", exchange).currency == currency


def test_an_exchange_brings_its_hours_and_currency():
    stock = find_instrument("HDFCBANK", exchange="nse")
    assert (stock.session("RTH").hours, stock.currency) == ("09:15-15:30", "INR")
    assert not is_catalogued("HDFCBANK")
    assert is_catalogued("nq")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("",), "'symbol' must be text"),
        (("A\nB",), "not a symbol"),
        (("A" * 41,), "up to 40"),
        (("A", "futurs"), "Did you mean 'futures'"),
        (("A", None, "NASDAK"), "Did you mean 'NASDAQ'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(BarbError, match=message):
        find_instrument(*arguments)


def test_a_registered_row_is_in_new_york_time_whatever_its_exchange_says():
    register_instrument(ROW)
    found = find_instrument("niy")
    assert (found.zone, found.session("RTH").hours, found.tick_value) == (
        "America/New_York",
        "19:00-02:00",
        25,
    )
    assert found.event_groups == ("macro",)
    assert is_catalogued("NIY")


def test_a_row_moves_a_european_future_to_new_york_time():
    config = '{"sessions": {"ETH": "19:10-16:00", "RTH": {"start": "03:00", "end": "11:30"}}}'
    found = register_instrument({"symbol": "FDAX", "exchange": "EUREX", "config": config})
    assert (found.zone, found.day_start, found.point_value) == ("America/New_York", 19 * 60 + 10, 25)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tick_size": 1}, "'tick_size' is not a field"),
        ({"config": {"tick_size": -1}}, "above 0"),
        ({"config": {"tick_size": 5, "tick_value": 5, "point_value": 5}}, "is not tick_size 5 times"),
        ({"config": {"sessions": {"RTH": "9 to 5"}}}, "Session RTH"),
        ({"config": {"sessions": {"ETH": "09:00-02:00"}}}, "next day's"),
        ({"config": "{"}, "not valid JSON"),
        ({"default_session": "PIT"}, "'PIT' is not among"),
        ({"exchange": "NOWHERE"}, "a zone and a calendar"),
        ({"events": "macro"}, "must be a list"),
        ({"config": {"rolls_like": "SR3"}}, "whose rolls Barb knows"),
    ],
)
def test_a_bad_row_is_refused_and_changes_nothing(change, message):
    with pytest.raises(BarbError, match=message):
        register_instrument(ROW | change)
    assert not is_catalogued("NIY")


def test_rows_that_came_through_a_dataframe():
    view = pd.DataFrame(
        [
            {"symbol": "AAA", "notes": "Thin.", "events": np.array(["macro"]), "config": {"point_value": 3}},
            {"symbol": "BBB"},
        ]
    )
    first, second = map(register_instrument, view.to_dict("records"))
    assert (first.notes, first.event_groups, first.point_value) == ("Thin.", ("macro",), 3)
    assert (second.notes, second.point_value) == ("", 1)


def test_a_crypto_exchange_points_at_kind():
    with pytest.raises(BarbError, match='kind="crypto"'):
        find_instrument("SOLUSDT", exchange="Binance")


def test_a_future_has_no_point_value_or_fee_until_one_is_given(settings):
    unknown = find_instrument("ZR", "futures")
    assert not has_point_value(unknown) and not usual_costs(unknown).fee
    with pytest.raises(BarbError, match=r"A sweep needs to know.*point_value in barb.toml"):
        require_point_value(unknown, "A sweep")
    settings(
        '[instruments.ZR]\nkind = "futures"\ntick_size = 0.005\n'
        '[instruments.FDXS]\nexchange = "EUREX"\npoint_value = 1'
    )
    known = [has_point_value(find_instrument(symbol)) for symbol in ("ZR", "FDXS", "ZL", "AAPL")]
    assert known == [False, True, True, True]


def test_a_micro_is_a_fraction_of_its_parent():
    fractions = {"MNQ": 10, "MCL": 10, "SIL": 5, "MHG": 10, "M6E": 10, "MBT": 50, "FDXM": 5}
    for micro, times in fractions.items():
        assert find_instrument(parent_of(micro)).point_value == times * find_instrument(micro).point_value
    assert parent_of("NQ") is parent_of("AAPL") is None
