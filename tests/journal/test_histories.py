"""Each history gives its trades, or an error that names the cause."""

# ruff: noqa: E501

import pytest

import barb_notebook as barb
from tests.journal.histories import HISTORIES, ROBINHOOD, SCHWAB, TRADINGVIEW
from tests.journal.samples import NY, written


@pytest.mark.parametrize("name", HISTORIES)
def test_histories(name, tmp_path):
    text, wanted = HISTORIES[name]
    journal = barb.journal(written(tmp_path, text), tz=NY)
    found = journal.trades[["symbol", "side", "quantity", "gross_money", "costs"]].to_numpy().tolist()
    assert found == [pytest.approx(list(row)) for row in wanted]
    assert journal.still_open.empty


@pytest.mark.parametrize("name", ["tastytrade", "robinhood", "schwab"])
def test_a_history_that_was_exported_twice(name, tmp_path):
    text, wanted = HISTORIES[name]
    journal = barb.journal(written(tmp_path, text), written(tmp_path, text, "again.csv"))
    assert journal.trades["pnl_money"].tolist() == pytest.approx([row[3] - row[4] for row in wanted])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (  # an option that nothing names as one
            ROBINHOOD + "5/16/2025,,AAA,Aaa Put,STC,1,$3.50,$349.95\n5/15/2025,,AAA,Aaa Put,BTO,1,$3.00,($300.08)",
            r"line 2: the file's amount is 349.95, but its quantity and price give 3.50",
        ),
        (
            SCHWAB + "05/15/2025,Sell,AAA,,10,$32.00,,$320.00\n05/14/2025,Buy,AAA,Transferred in,10,$0.00,,$0.00",
            r"line 3: Price is '\$0.00', which is not a price",
        ),
        (
            '''Side,Symbol,Status,Fill Qty,Fill Price,Fill Time
Buy,AAA,Filled,40,210,"May 14, 2025 09:35:10"\n,,,60,210,"May 14, 2025 09:35:11"''',
            "line 3: Side is empty",
        ),
        (
            """Date,Product,Quantity,Price,,Total
2025-05-14,AAA,1,24,USD,-22\n2025-05-15,AAA,-1,25,USD,23\n2025-05-16,BBB,1,5,GBP,-6\n2025-05-19,BBB,-1,6,GBP,7""",
            "are in GBP, USD",
        ),
        ("Date,Paper,Qty,Price,Side\n2025-05-14,AAA,1,10,B\n2025-05-15,BBB,1,99,S", "If Paper holds it, rename it"),
        ("Date,Paper,Qty,Price,Side\n2025-05-14,NQ,1,10,B\n2025-05-15,NQ,1,11,S", "names no symbol"),
        ("Date,Symbol,Qty,Price,Status\n2025-05-14,AAA,1,10,Filled\n2025-05-15,AAA,-1,11,UROut", "line 3: Status is 'UROut'"),
        ("Date,Symbol,Qty,Price\n2025-05-14,AAA,1,£7\n2025-05-14,AAA,-1,£8\n2025-05-15,BBB,1,$7\n2025-05-15,BBB,-1,$8", "are in GBP, USD"),
        ("Date,Symbol,Qty,Price\n2025-05-14,ESM5-ESU5,1,50\n2025-05-15,ESM5-ESU5,-1,51", "line 2: ESM5-ESU5 is a spread"),
        ("Date,Symbol,Qty,Price\n2025-05-14,MNQ front,1,20000\n2025-05-15,MNQ front,-1,20001", "seems to be a contract of MNQ"),
        ("Date,Symbol,Qty,Price\n2024-05-14,AAA,10,900\n2024-06-14,AAA,-100,120", "line 3: AAA fell from 900 to 120"),
        ("Date,Symbol,Qty,Price\n2024-05-14,AAA,10,900\n2024-06-14,AAA,-10,120\n2024-06-17,AAA,-90,121", "seems to have split"),
        (SCHWAB + "06/10/2024,Stock Split,AAA,,990,,,\n05/20/2024,Buy,AAA,,7,$900.00,,-$6300.00", "line 2: the split makes 997 shares of the 7"),
        ("Date,Symbol,Qty,Price,Ccy\n2025-05-14,AAA,1,7,SEK\n2025-05-14,AAA,-1,8,SEK\n2025-05-15,BBB,1,7,USD\n2025-05-15,BBB,-1,8,USD", "are in SEK, USD"),
        (
            TRADINGVIEW.replace(",Commission USD", "") + "1,Exit long,2025-05-14 10:00,L,20050,1,996\n1,Entry long,2025-05-13 10:00,L,20000,1,996\n2,Exit long,2025-05-16 10:00,L,19990,1,-204\n2,Entry long,2025-05-15 10:00,L,20000,1,-204",
            "Say what was traded",
        ),
        ("Date,Symbol,Qty,Price\n2025-05-01,AAA,100,60\n2025-06-10,AAA,-150,42", "AAA fell from 60 to 42"),
        ("Date,Symbol,Qty,Price\n2025-05-01,AAA,1004,0.5\n2025-06-10,AAA,-100,4", "line 3: AAA rose from 0.5 to 4"),
        ("Date,Symbol,Qty,Price\n2025-03-18,BTC-PERPETUAL,9000,80000\n2025-03-19,BTC-PERPETUAL,-9000,81000", "is an inverse contract"),
        ("Date,Symbol,Qty,Price\n2025-03-18,ETHUSD_PERP,90,2000\n2025-03-19,ETHUSD_PERP,-90,2100", "is an inverse contract"),
        ("Date,Symbol,Qty,Price,Fee\n2025-03-18,BTCUSD,9000,80000,0.00006BTC\n2025-03-19,BTCUSD,-9000,81000,0.00006BTC", "If it is an inverse contract"),
        ("Date,Symbol,Qty,Price\n2025-03-18,BTC-USDT-SWAP,10,80000\n2025-03-19,BTC-USDT-SWAP,-10,81000", "seem to be lots or contracts"),
        ("Date,Symbol,Lots,Price\n2025-03-18,USOIL,1,62\n2025-03-19,USOIL,-1,63", r'point_value in barb.toml, under \[instruments."USOIL"'),
        (SCHWAB + "06/20/2025,Expired,AAA 06/20/2025 40.00 C,,2,,,", "began before the file"),
    ],
)  # fmt: skip
def test_histories_that_cannot_be_settled(text, message, tmp_path):
    with pytest.raises(barb.BarbError, match=message):
        barb.journal(written(tmp_path, text), tz=NY)
