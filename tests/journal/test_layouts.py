"""Every platform's export gives the positions that its rows come to."""

# ruff: noqa: E501

import pandas as pd
import pytest

import barb_notebook as barb
from tests.journal.samples import NY, shared, written

BROKERS = (
    "ibkr_activity ninjatrader_executions ninjatrader_trades topstepx tradovate_orders tradovate_performance"
)


@pytest.fixture(scope="module")
def store():
    return barb.Store(shared("store"))


def assert_the_positions(journal, has_costs=True):
    wanted, trades = pd.read_csv(shared("brokers/positions.csv")), journal.trades
    for name in ("side", "entry_time", "exit_time"):
        assert trades[name].astype(str).tolist() == wanted[name].tolist()
    assert trades[["quantity", "gross_money"]].equals(wanted[["quantity", "gross_money"]].astype(float))
    assert trades["costs"].tolist() == pytest.approx(
        list(wanted["costs"] if has_costs else wanted["quantity"] * 2 * 0.62)
    )


@pytest.mark.parametrize("name", BROKERS.split())
def test_each_brokers_file_with_no_options(name, store):
    journal = barb.journal(shared(f"brokers/{name}.csv"), store=store)
    assert_the_positions(journal, "tradovate" not in name)
    assert ("usual fees" in journal.summary) == ("tradovate" in name)
    with pytest.raises(barb.BarbError, match=r"holds a trader's fills.*%barb journal"):
        barb.load(shared(f"brokers/{name}.csv"))


@pytest.mark.parametrize(
    "names",
    [
        ("ninjatrader_trades", "ninjatrader_executions"),
        ("tradovate_orders", "tradovate_performance"),
        ("tradovate_performance", "topstepx"),
    ],
)
def test_two_reports_of_the_same_fills(names, store):
    journal = barb.journal([shared(f"brokers/{name}.csv") for name in names], store=store)
    assert_the_positions(journal, "topstepx" in names or "ninjatrader_trades" in names)


def test_ninjatrader_in_german_with_other_columns_first(store, tmp_path):
    table = pd.read_csv(shared("brokers/ninjatrader_trades.csv"), dtype=str).iloc[:, -2::-1]
    for name in ("Entry time", "Exit time"):
        table[name] = (
            pd.to_datetime(table[name], format="%m/%d/%Y %I:%M:%S %p")
            .add(pd.Timedelta(hours=6))
            .dt.strftime("%d.%m.%Y %H:%M:%S")
        )
    for name in ("Entry price", "Exit price", "Profit", "Commission"):
        table[name] = table[name].str.replace(".", ",").str.replace(r"\(\$(.*)\)", r"-\1 $", regex=True)
    table = table.rename(columns={"Qty": "Menge", "Account": "Konto", "Entry price": "Einstiegspreis"})
    table.to_csv(tmp_path / "a.csv", sep=";", index=False, encoding="cp1252")
    assert_the_positions(barb.journal(tmp_path / "a.csv", store=store))


@pytest.mark.parametrize("name", ["bollinger", "channelbreakout", "keltnerchannel", "rsi"])
def test_tradingviews_real_lists(name):
    path = shared(f"tradingview/strategies/{name}_trades.csv")
    prices = pd.read_csv(path).groupby("Trade #")["Price USD"].agg(["first", "last"])[:-1]
    journal = barb.journal(path)
    assert journal.trades[["entry_price", "exit_price"]].to_numpy() == pytest.approx(prices.to_numpy())
    assert len(journal.still_open) == 1 and not journal.metrics["costs"]


def test_tradingviews_list_on_an_unnamed_clock(tmp_path):
    path, bars = (shared(f"tradingview/strategies/{name}.csv") for name in ("rsi_trades", "EURUSD_1h"))
    table = pd.read_csv(path).iloc[::-1]
    times = pd.to_datetime(table.pop("Date/Time"), utc=True)
    table["Date and time"] = times.dt.tz_convert("Europe/London").dt.strftime("%Y-%m-%d %H:%M")
    table.to_csv(tmp_path / "list.csv", index=False)
    journal = barb.journal(tmp_path / "list.csv", market=barb.load(bars, "EURUSD"))
    assert journal.trades["entry_time"].tolist() == barb.journal(path).trades["entry_time"].tolist()


MT5 = """Trade History Report
Account:,,,5550123 (USD)
Positions
Time,Position,Symbol,Type,Volume,Price,S / L,T / P,Time,Price,Commission,Swap,Profit
2025.01.14 10:00:00,2001,EURUSD,sell,0.5,1.03100,1.03300,1.02900,2025.01.14 11:00:00,1.03000,-3,0,50
2025.01.14 10:30:00,2002,EURUSD,buy,1,1.03050,,,2025.01.14 12:00:00,1.03000,-6,-1,-50
2025.01.15 10:00:00,2003,USDJPY.a,buy,1,157.000,,,2025.01.15 11:00:00,157.500,0,0,317.46
2025.01.16 10:00:00,2004,USDJPY.a,buy,1,155.000,,,2025.01.16 11:00:00,154.500,0,0,-323.62
2025.01.17 10:00:00,2005,US30,buy,0.2,43000.0,,,2025.01.17 11:00:00,43010.0,0,0,20
Orders
Open Time,Order,Symbol,Type,Volume,Price,S / L,T / P,Time,State,Comment
2025.01.14 10:00:00,2001,EURUSD,sell,0.5 / 0.5,market,,,2025.01.14 10:00:00,filled,
Deals
Time,Deal,Symbol,Type,Direction,Volume,Price,Order,Commission,Fee,Swap,Profit,Balance,Comment
2025.01.13 09:00:00,1,,balance,,,,,0,0,0,10000,10000,
2025.01.14 10:00:00,2,EURUSD,sell,in,0.5,1.03100,2001,-3,0,0,0,9997,
,,,,,,,,-9,0,-1,13.84,10003.84,
Results
Total Net Profit:,,,3.84"""
MT4 = """<html><body><table><tr><td colspan=2><b>Account: 5550123</b></td><td colspan=5>Name: A Trader</td></tr>
<tr><td colspan=13><b>Closed Transactions:</b></td></tr>
<tr><td>Ticket<td>Open Time<td>Type<td>Size<td>Item<td>Price<td>S / L<td>T / P<td>Close Time<td>Price<td>Commission
<td>Taxes<td>Swap<td>Profit</tr>
<tr><td>1<td>2025.01.13 09:00:00<td>balance<td colspan=10>Deposit<td>10 000.00</tr>
<tr><td>2<td>2025.01.14 10:00:00<td>buy<td>2.00<td>xauusd<td>2670.00<td>0<td>0<td>2025.01.14 11:00:00<td>2676.00
<td>-14.00<td>0.00<td>0.00<td>1 200.00</tr>
<tr><td colspan=9>&nbsp;<td>77<td colspan=4>[tp]</tr>
<tr><td>3<td>2025.01.14 10:05:00<td>buy limit<td>1.00<td>eurusd<td>1.02<td>0<td>0<td>2025.01.14 12:00:00<td>1.03
<td colspan=4>cancelled</tr>
<tr><td colspan=10>&nbsp;<td>-14.00<td>0.00<td>0.00<td>1 200.00</tr>
<tr><td colspan=12><b>Closed P/L:</b><td colspan=2>1 186.00</tr>
<tr><td colspan=14><b>Open Trades:</b></tr>
<tr><td>Ticket<td>Open Time<td>Type<td>Size<td>Item<td>Price<td>S / L<td>T / P<td>&nbsp;<td>Price<td>Commission
<td>Taxes<td>Swap<td>Profit</tr>
<tr><td>4<td>2025.01.14 10:30:00<td>sell<td>1.00<td>eurusd<td>1.03100<td>0<td>0<td>&nbsp;<td>1.03000<td>0<td>0<td>0
<td>100.00</tr></table></body></html>"""
# The text, its zone if it names none, each trade's symbol, side, quantity, gross and costs, and the first entry.
LAYOUTS = {
    "flex": (
        """ClientAccountID,Symbol,Buy/Sell,Quantity,Price,Amount,Commission,NetCash,TradeDate,SettleDate,AssetClass
U0000000,CL,BUY,100,50,5000,-1,-5001,20250114;093206,20250115,STK
U0000000,CL,SELL,-100,51,-5100,-1,5099,20250114;100000,20250115,STK""",
        NY, [("CL", "long", 100, 100, 2)], "2025-01-14 09:32:06",
    ),
    "flex with dates alone": (
        """ClientAccountID,Symbol,Buy/Sell,Quantity,Price,Commission,TradeDate,CurrencyPrimary,AssetClass
U0000000,AAA,BUY,100,50,-1,20250114,USD,STK
U0000000,AAA,SELL,-100,51,-1,20250114,USD,STK""",
        None, [("AAA", "long", 100, 100, 2)], "2025-01-14 00:00",
    ),
    "flex with a date too": (
        """Symbol,AssetClass,DateTime,TradeDate,Quantity,TradePrice,IBCommission,ClosePrice
MNQ JUN20'25 @CME,FUT,20250114;093206,20250114,1,21000,-0.5,21050
MNQM25_FUT_CME,FUT,20250114;100000,20250114,-1,21010,-0.5,21050""",
        NY, [("MNQ", "long", 1, 20, 1)], "2025-01-14 09:32:06",
    ),
    "fees by any name, their total, and a dividend": (
        """Date,Action,Symbol,Quantity,Price,Fees & Comm,Reg Fee,Total fees,Net after fees
01/21/2025,Sell,AAA,10,$230.00,$1.00,$0.06,$1.06,$2298.94
01/15/2025,Qualified Dividend,AAA,,,,,,$2.50
01/14/2025,Buy,AAA,10,$225.00,$1.00,,$1.00,-$2251.00""",
        None, [("AAA", "long", 10, 50, 2.06)], "2025-01-14 00:00",
    ),
    "a cost that is what was paid": (
        """pair,time,type,price,cost,fee,vol
ETHUSDT,2025-01-14 15:00:00,buy,3000,1500,2.4,0.5
ETHUSDT,2025-01-14 16:00:00,sell,3100,1550,2.5,0.5""",
        "UTC", [("ETHUSDT", "long", 0.5, 50, 4.9)], "2025-01-14 10:00",
    ),
    "a bond beside another future": (
        """Instrument,Action,Quantity,Price,Time,Commission
MNQ 06-25,Buy,1,19000.25,2025-04-28 09:00,1
ZN 06-25,Buy,1,110'165,2025-04-28 09:01,1
ZN 06-25,Sell,1,110'20,2025-04-28 09:02,1
MNQ 06-25,Sell,1,19001.25,2025-04-28 09:03,1""",
        NY, [("ZN", "long", 1, 109.375, 2), ("MNQ", "long", 1, 2, 2)], "2025-04-28 09:01",
    ),
    "activity": (
        """Account Information,Header,Field Name,Field Value
Account Information,Data,Account,U7654321
Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,T. Price,Proceeds,Comm/Fee,Realized P/L,Code
Trades,Data,Order,Stocks,USD,AAA,"2025-01-14, 09:40:00","1,000",50,-50000,-5,0,O
Trades,Data,Trade,Stocks,USD,AAA,"2025-01-14, 09:40:00","1,000",50,-50000,-5,0,O
Trades,Data,Order,Stocks,USD,AAA,"2025-01-14, 09:50:00","-1,000",50.5,50500,-5,490,C;P
Trades,Data,ClosedLot,Stocks,USD,AAA,2025-01-14,"1,000",50,,,490,ST
Trades,SubTotal,,Stocks,USD,AAA,,0,,500,-10,490,
Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,T. Price,Proceeds,Comm/Fee,Realized P/L,Code
Trades,Data,Order,Equity and Index Options,USD,AAA 17JAN25 50 C,"2025-01-15, 09:40:00",-2,1.5,300,-1.3,0,O
Trades,Data,Order,Equity and Index Options,USD,AAA 17JAN25 50 C,"2025-01-17, 16:20:00",2,0,0,0,298.7,C;Ep
Dividends,Header,Currency,Date,Description,Amount
Dividends,Data,USD,2025-01-15,AAA Cash Dividend,12""",
        NY, [("AAA", "long", 1000, 500, 10), ("AAA 17JAN25 50 C", "short", 2, 300, 1.3)], "2025-01-14 09:40",
    ),
    "rithmic": (
        '''Working Orders
"Account","Status","Buy/Sell","Qty To Fill","Symbol","Limit Price","Order Number","Update Time (CDT)"
"DEMO-1","Open","B","1","MNQM5","19000","9000","2025-05-01 08:00:00"

Completed Orders
"Account","Status","Buy/Sell","Qty To Fill","Symbol","Avg Fill Price","Order Number","Update Time (CDT)","Qty Filled","Commission Fill Rate"
"DEMO-1","Filled","B","2","MNQM5","20000.1250","9001","2025-05-01 08:52:19","2","0.50"
"DEMO-1","Cancelled","S","2","MNQM5","","9002","2025-05-01 08:53:00","0",""
"DEMO-1","Cancelled","S","5","MNQM5","20010","9003","2025-05-01 08:55:00","2","0.50"''',
        None, [("MNQ", "long", 2, 39.5, 2)], "2025-05-01 09:52:19",
    ),
    "thinkorswim": (
        """Account Statement for 87654321 (margin) since 1/2/25 through 1/3/25

Cash Balance
DATE,TIME,TYPE,REF #,DESCRIPTION,Misc Fees,Commissions & Fees,AMOUNT,BALANCE
1/2/25,01:00:00,BAL,,Cash balance at the start of business day,,,,"10,000.00"
1/2/25,10:04:11,TRD,="2",SOLD -100 AAA @51.00,-0.15,-1.00,"5,100.00","10,098.85"

Futures Statements
Trade Date,Exec Date,Exec Time,Type,Ref #,Description,Misc Fees,Commissions & Fees,Amount,Balance
1/3/25,1/3/25,10:00:01,TRD,="3",BOT +1 /NQH25:XCME @21000.00,-1.40,-2.25,,1.00

Account Order History
Notes,,Time Placed,Spread,Side,Qty,Pos Effect,Symbol,Exp,Strike,Type,PRICE,,TIF,Status
,,1/2/25 09:00:00,STOCK,BUY,+100,TO OPEN,AAA,,,STOCK,49.00,LMT,DAY,CANCELED

Account Trade History
,Exec Time,Spread,Side,Qty,Pos Effect,Symbol,Exp,Strike,Type,Price,Net Price,Order Type
,1/3/25 12:00:00,SINGLE,SELL,-1,TO CLOSE,AAA,17 JAN 25,50,CALL,2.00,2.00,LMT
,1/3/25 11:00:00,SINGLE,BUY,+1,TO OPEN,AAA,17 JAN 25,50,CALL,1.50,1.50,LMT
,1/3/25 10:30:00,FUTURE,SELL,-1,TO CLOSE,/NQH25,MAR 25,,FUTURE,21010.00,21010.00,LMT
,1/3/25 10:00:00,FUTURE,BUY,+1,TO OPEN,/NQH25,MAR 25,,FUTURE,21000.00,21000.00,LMT
,1/2/25 10:04:09,STOCK,SELL,-100,TO CLOSE,AAA,,,STOCK,51.00,51.00,LMT
,1/2/25 09:45:00,STOCK,BUY,+100,TO OPEN,AAA,,,STOCK,50.00,50.00,LMT

Profits and Losses
Symbol,Description,P/L Open,P/L %,P/L Day,P/L YTD
AAA,AAA INC,$0.00,0.00%,$100.00,$100.00""",
        NY, [("AAA", "long", 100, 100, 1.15), ("NQ", "long", 1, 200, 3.65), ("AAA 17 JAN 25 50 CALL", "long", 1, 50, 0)], "2025-01-02 09:45",
    ),
    "webull": (
        """Name,Symbol,Side,Status,Filled,Total Qty,Price,Avg Price,Time-in-Force,Placed Time,Filled Time
Aaa Inc,AAA,Buy,Filled,50,50,@19.10,19.11,DAY,01/02/2025 10:30:00 EST,01/02/2025 10:31:00 EST
Aaa Inc,AAA,Buy,Cancelled,0,50,@18.00,,DAY,01/02/2025 10:20:00 EST,
Aaa Inc,AAA,Short,Filled,50,50,@20.10,20.11,DAY,01/02/2025 10:16:33 EST,01/02/2025 10:16:34 EST
Aaa Inc,AAA,Sell,Filled,70,70,@20.00,20.00,DAY,01/02/2025 09:40:00 EST,01/02/2025 09:40:00 EST""",
        None, [("AAA", "short", 50, 50, 50 * 39.22 * 0.0002)], "2025-01-02 10:16:34",
    ),
    "metatrader 5": (
        MT5,
        "America/New_York+7",
        [("EURUSD", "short", 0.5, 50, 3), ("EURUSD", "long", 1, -50, 7), ("USDJPY", "long", 1, 317.46, 0), ("USDJPY", "long", 1, -323.62, 0), ("US30", "long", 0.2, 20, 0)],
        "2025-01-14 03:00",
    ),
    "metatrader 4": (MT4, "UTC+2", [("XAUUSD", "long", 2, 1200, 14)], "2025-01-14 03:00"),
    "tradingview": (
        """Trade #,Type,Date and time,Signal,Price USDT,Size (qty),Size (value),Net P&L USD,Net P&L %
1,Exit short,2025-01-14 12:00,Close,2900,2,6000,194.10,3.2
1,Entry short,2025-01-14 10:00,S,3000,2,6000,194.10,3.2""",
        NY, [("UNNAMED", "short", 2, 200, 5.9)], "2025-01-14 10:00",
    ),
    "binance": (
        """Date(UTC),Pair,Side,Price,Executed,Amount,Fee
2025-01-14 16:00:00,ETHUSDT,SELL,3100,0.4995ETH,"1,548.45USDT",1.54845USDT
2025-01-14 15:00:00,ETHUSDT,BUY,3000,0.5ETH,1500USDT,0.0005ETH""",
        None, [("ETHUSDT", "long", 0.4995, 1548.45 - 1500 + 1.5, 3.04845)], "2025-01-14 10:00",
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts_with_no_file(name, tmp_path):
    text, zone, wanted, entered = LAYOUTS[name]
    journal = barb.journal(written(tmp_path, text), tz=zone)
    found = journal.trades[["symbol", "side", "quantity", "gross_money", "costs"]].to_numpy().tolist()
    assert found == [pytest.approx(list(row)) for row in wanted]
    assert journal.trades["entry_time"][0] == pd.Timestamp(entered, tz=NY)
    assert len(journal.still_open) == (name == "metatrader 4")
    with pytest.raises(barb.BarbError):
        barb.load(tmp_path / "fills.csv")


def test_metatraders_workbook(tmp_path):
    rows = pd.Series(MT5.splitlines()).str.split(",", expand=True)
    rows.to_excel(tmp_path / "a.xlsx", header=False, index=False)
    journal = barb.journal(tmp_path / "a.xlsx", tz="UTC")
    assert journal.metrics["total_money"] == pytest.approx(3.84) and journal.accounts == {
        "Account 1": "5550123"
    }


def test_a_bond_in_32nds_and_prices_that_a_spreadsheet_rewrote(tmp_path):
    head = "Instrument;Action;Quantity;Price;Time;Commission\n"
    for symbol, paid, got, gross in (
        ("ZN 06-25", "110'165", "110'20", 3.5 * 31.25),
        ("MNQ JUN25", "19000,25", "19001", 1.5),
    ):
        rows = f"{symbol};Buy;1;{paid};4/28/2025 9:40;$0.52\n{symbol};Sell;1;{got};4/28/2025 9:45;$0.52"
        trades = barb.journal(written(tmp_path, head + rows), tz=NY).trades
        assert trades[["gross_money", "costs"]].to_numpy().tolist() == [[gross, 1.04]]
