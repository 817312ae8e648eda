"""Account histories and other exports with quirks of their own. The rows are made up, after public examples."""

# ruff: noqa: E501

TASTYTRADE = "Date,Type,Sub Type,Action,Symbol,Instrument Type,Description,Value,Quantity,Average Price,Commissions,Fees,Multiplier,Strike Price,Call or Put,Total,Currency\n"
ROBINHOOD = "Activity Date,Settle Date,Instrument,Description,Trans Code,Quantity,Price,Amount\n"
TRADINGVIEW = "Trade number,Type,Date and time,Signal,Price USD,Size (qty),Net PnL USD,Commission USD\n"
SCHWAB = "Date,Action,Symbol,Description,Quantity,Price,Fees & Comm,Amount\n"
# The text, and each trade's symbol, side, quantity, gross and costs.
HISTORIES = {
    "tastytrade": (
        TASTYTRADE + '''2025-05-20T16:00:00-0400,Receive Deliver,Assignment,,AAA   250620P00029000,Equity Option,Removal of option due to assignment,0.00,1,0.00,--,0.00,100,29,PUT,0.00,USD
2025-05-19T10:00:00-0400,Trade,Sell,SELL,/MNQM5,Future,"Sold 1 /MNQM5 @ 20,030.00",20.00,1,20.00,-0.75,-0.25,,,,19.00,USD
2025-05-16T17:00:00-0400,Money Movement,Mark to Market,,/MNQM5,Future,/MNQM5 mark to market at 20020.00,40.00,1,40.00,--,0.00,,,,40.00,USD
2025-05-16T10:00:00-0400,Trade,Buy,BUY,/MNQM5,Future,Bought 1 /MNQM5 @ 20000.00,0.00,1,0.00,-0.75,-0.25,,,,-1.00,USD
2025-05-15T11:30:00-0400,Trade,Sell to Close,SELL_TO_CLOSE,AAA   250620C00030000,Equity Option,Sold 2 @ 3.50,700.00,2,350.00,0.00,-0.32,100,30,CALL,699.68,USD
2025-05-15T10:00:00-0400,Trade,Buy to Open,BUY_TO_OPEN,AAA   250620C00030000,Equity Option,Bought 2 @ 3.00,-600.00,2,-300.00,-2.00,-0.30,100,30,CALL,-602.30,USD
2025-05-14T11:00:00-0400,Trade,Sell to Open,SELL_TO_OPEN,AAA   250620P00029000,Equity Option,Sold 1 @ 2.75,275.00,1,275.00,-1.00,-0.14,100,29,PUT,273.86,USD
2025-05-14T10:12:44-0400,Trade,Sell to Close,SELL_TO_CLOSE,AAA,Equity,Sold 100 AAA @ 32.00,"3,200.00",100,32.00,0.00,-0.10,,,,"3,199.90",USD
2025-05-14T09:35:10-0400,Trade,Buy to Open,BUY_TO_OPEN,AAA,Equity,Bought 100 AAA @ 30.00,"-3,000.00",100,-30.00,0.00,0.00,,,,"-3,000.00",USD
2025-05-13T08:00:00-0400,Money Movement,Deposit,,,,ACH DEPOSIT,"5,000.00",0,,--,0.00,,,,"5,000.00",USD''',
        [("AAA", "long", 100, 200, 0.1), ("AAA 250620C00030000", "long", 2, 100, 2.62), ("MNQ", "long", 1, 60, 2), ("AAA 250620P00029000", "short", 1, 275, 1.14)],
    ),
    "robinhood": (
        ROBINHOOD + '''6/20/2025,6/20/2025,AAA,Option Expiration for AAA 6/20/2025 Put $25.00,OEXP,3,,
6/20/2025,6/20/2025,AAA,Option Expiration for AAA 6/20/2025 Call $32.50,OEXP,1S,,
5/16/2025,5/19/2025,AAA,AAA 6/20/2025 Call $32.50,STC,1,$3.50,$349.95
5/15/2025,5/16/2025,AAA,AAA 6/20/2025 Call $32.50,BTO,2,$3.00,($600.08)
5/14/2025,5/15/2025,AAA,"Aaa
CUSIP: 000000000",Sell,1000,$0.47,$468.50
5/14/2025,5/15/2025,AAA,"Aaa
CUSIP: 000000000",Buy,1000,$0.46,($456.70)
5/13/2025,5/13/2025,,ACH Deposit,ACH,,,$500.00''',
        [("AAA", "long", 1000, 10, -1.8), ("AAA 6/20/2025 32.5 CALL", "long", 2, -250, 0.13)],
    ),
    "schwab": (
        SCHWAB + '''06/23/2025 as of 06/20/2025,Expired,AAA 06/20/2025 40.00 C,CALL AAA,2,,,
05/21/2025,Sell,AAA,AAA INC,10.5,$32.00,$0.02,$335.98
05/20/2025,Reinvest Shares,AAA,AAA INC,0.5,$30.00,,-$15.00
05/20/2025,Reinvest Dividend,AAA,AAA INC,,,,$15.00
05/19/2025,Sell to Open,AAA 06/20/2025 40.00 C,CALL AAA,2,$1.00,$1.32,$198.68
05/14/2025,Buy,AAA,AAA INC,10,$30.00,,-$300.00''',
        [("AAA", "long", 10.5, 21, 0.02), ("AAA 06/20/2025 40.00 C", "short", 2, 200, 1.32)],
    ),
    "a split's row, older shares, and a date's rows out of order": (
        SCHWAB + """06/20/2024,Buy,CCC,,5,$10.00,,-$50.00\n06/20/2024,Sell,CCC,,5,$11.00,,$55.00
06/14/2024,Sell,BBB,,7,$22.00,,$154.00\n06/13/2024,Buy,BBB,,7,$21.00,,-$147.00\n06/12/2024,Sell,BBB,,7,$20.00,,$140.00
06/11/2024,Sell,AAA,,50,$120.00,,"$6,000.00"\n06/10/2024 as of 06/07/2024,Stock Split,AAA,,45,,,
06/10/2024 as of 06/07/2024,Stock Split,DDD,,9,$5.00,,\n05/20/2024,Buy,AAA,,5,$900.00,,"-$4,500.00\"""",
        [("AAA", "long", 50, 1500, 0), ("BBB", "long", 7, 7, 0), ("CCC", "short", 5, 5, 0)],
    ),
    "webull's option that was sold to open": (
        """Symbol,Side,Status,Filled,Total Qty,Avg Price,Filled Time,Fee
AAA250620C00030000,Buy,Filled,2,2,1.00,05/15/2025 10:00:00 EDT,0\nAAA250620C00030000,Sell,Filled,2,2,1.50,05/14/2025 10:00:00 EDT,0""",
        [("AAA250620C00030000", "short", 2, 100, 0)],
    ),
    "one date of schwab's": (
        SCHWAB + "05/06/2025,Sell,AAA,AAA INC,10,$32.00,$0.02,$319.98\n05/06/2025,Buy,AAA,AAA INC,10,$30.00,,-$300.00",
        [("AAA", "long", 10, 20, 0.02)],
    ),
    "fidelity": (
        '''Run Date,Action,Symbol,Description,Type,Quantity,Price ($),Commission ($),Fees ($),Amount ($)
06/23/2025,EXPIRED CALL (S) SHORT CO JUN 20 25 $12.5 (Margin), -S250620C12.5,CALL,Margin,-2,,,,0
05/19/2025,YOU BOUGHT OPENING TRANSACTION CALL (S) SHORT CO (Margin), -S250620C12.5,CALL,Margin,2,0.5,1.3,,-101.3
05/16/2025,YOU SOLD SHORT CO (O) (Cash),O,SHORT CO,Cash,-100,52,,0.10,5199.9
05/15/2025,DIVIDEND RECEIVED SHORT CO (O) (Cash),O,SHORT CO,Cash,0.000,,,,26
05/14/2025,YOU BOUGHT SHORT CO (O) (Cash),O,SHORT CO,Cash,100,50,,,-5000
05/13/2025,ELECTRONIC FUNDS TRANSFER RECEIVED (Cash),,No Description,Cash,0.000,,,,5000.00''',
        [("O", "long", 100, 200, 0.1), ("S250620C12.5", "long", 2, -100, 1.3)],
    ),
    "fees that only the net proceeds show": (
        """T/D,Side,Symbol,Qty,Price,Exec Time,Comm,SEC,TAF,ECN Remove,ECN Add,Gross Proceeds,Net Proceeds
05/14/2025,B,AAA,100,210,09:35:10,0,0,0,0.30,0,-21000,-21000.30
05/14/2025,S,AAA,100,212,10:12:44,0,0.44,0.02,0,-0.20,21200,21199.74""",
        [("AAA", "long", 100, 200, 0.56)],
    ),
    "amounts before costs": (
        "Date,Side,Symbol,Qty,Price,Commission,Amount\n2025-05-14,Buy,AAA,1000,21,5,-21000\n2025-05-15,Sell,AAA,1000,22,5,22000",
        [("AAA", "long", 1000, 1000, 10)],
    ),
    "a total that runs on": (
        "Date,Side,Symbol,Qty,Price,Commission,Total\n2025-05-14,Buy,AAA,100,21,5,-2105\n2025-05-15,Sell,AAA,100,22,5,90",
        [("AAA", "long", 100, 100, 10)],
    ),
    "an account in another currency": (
        """Date,Time,Product,Quantity,Price,,Exchange rate,Transaction and/or third party fees,,Total,
15-05-2025,16:12,AAA,-100,25,USD,1.25,-2.00,EUR,1998.00,EUR
14-05-2025,15:35,AAA,100,24,USD,1.20,-2.00,EUR,-2002.00,EUR""",
        [("AAA", "long", 100, 100, 2 * 1.25 + 2 * 1.2)],
    ),
    "topstepx's orders": (
        """Id,ContractName,Status,Type,Size,Side,CreatedAt,FilledAt,LimitPrice,ExecutePrice,PositionDisposition
1,MNQM5,Filled,Market,2,Ask,05/14/2025 09:31:05 -04:00,05/14/2025 09:31:05 -04:00,,20020.25,Opening
2,MNQM5,Cancelled,Limit,2,Bid,05/14/2025 09:31:15 -04:00,,19000,,Undetermined
3,MNQM5,Filled,Limit,2,Bid,05/14/2025 09:31:15 -04:00,05/14/2025 09:45:05 -04:00,20001,20000.25,Closing""",
        [("MNQ", "short", 2, 80, 2.48)],
    ),
    "a log whose filled quantity runs on": (
        """ActivityType\tDateTime\tSymbol\tQuantity\tBuySell\tPrice\tOrderStatus\tFillPrice\tFilledQuantity
Fills\t2025-05-14  09:31:05.120\tMNQM25_FUT_CME\t1\tBuy\t20001\tPartially Filled\t20000\t1
Fills\t2025-05-14  09:31:06.120\tMNQM25_FUT_CME\t1\tBuy\t20001\tFilled\t20001\t2
Orders\t2025-05-14  09:31:06.120\tMNQM25_FUT_CME\t2\tBuy\t20001\tFilled\t20000.5\t2
Fills\t2025-05-14  09:45:05.120\tMNQM25_FUT_CME\t2\tSell\t\tFilled\t20020\t2""",
        [("MNQ", "long", 2, 78, 2.48)],
    ),
    "tradovate's average price, in full and as shown": (
        """B/S,Contract,avgPrice,filledQty,Fill Time,Status,Quantity,Type,Filled Qty,Avg Fill Price,decimalFillAvg,Notional Value,Currency
 Buy,NQM5,20000.0625,4,05/14/2025 09:31:05, Filled,4, Market,4,20000.06,20000.0625,"1,600,005.00",USD
 Sell,NQM5,,,, Canceled,4, Limit,,,,,USD
 Sell,NQM5,20001.0,4,05/14/2025 09:32:05, Filled,4, Stop,4,20001.00,20001.0,"1,600,080.00",USD""",
        [("NQ", "long", 4, 75, 18)],
    ),
    "an average price that is for one share, beside a value": (
        """Date,Action,Symbol,Instrument Type,Value,Quantity,Average Price,Multiplier,Fees
2025-05-14,Buy,AAA 250620C00030000,Equity Option,600,2,3,100,1\n2025-05-15,Sell,AAA 250620C00030000,Equity Option,700,2,3.5,100,1""",
        [("AAA 250620C00030000", "long", 2, 100, 2)],
    ),
    "moomoo's front month, beside a share": (
        """Date,Symbol,Qty,Price,Fee\n2025-05-14,ESmain,1,5900,1\n2025-05-14,ESmain,-1,5901,1
2025-05-15,DOMAIN,1,10,0\n2025-05-15,DOMAIN,-1,11,0""",
        [("ES", "long", 1, 50, 2), ("DOMAIN", "long", 1, 1, 0)],
    ),
    "cqg's symbols": (
        "Date/Time,Symbol,Side,Quantity,Price,Fee\n2025-05-14 10:00,EPM25,Buy,1,5900,-2\n2025-05-14 10:30,EPM25,Sell,-1,5901,-2",
        [("ES", "long", 1, 50, 4)],
    ),
    "a position's side, and a fee's coin in its own column": (
        """Time,Symbol,Direction,Price,Quantity,Fee,Fee Coin
2025-05-14 14:00:00,ETHUSDT,Open Short,3100,2,3,USDT
2025-05-14 15:00:00,ETHUSDT,Close Short,3000,2,3,USDT
2025-05-14 16:00:00,BTCUSDT,Open Long,100000,0.5,0.0005,BTC
2025-05-14 17:00:00,BTCUSDT,Close Long,101000,0.4995,50,USDT""",
        [("ETHUSDT", "short", 2, 200, 6), ("BTCUSDT", "long", 0.4995, 499.5, 100)],
    ),
    "an amount that is the quantity": (
        "Date(UTC),Market,Type,Price,Amount,Total,Fee\n2025-05-14 14:00,ETHUSDT,BUY,3000,2,6000,6\n2025-05-14 15:00,ETHUSDT,SELL,3100,2,6200,6",
        [("ETHUSDT", "long", 2, 200, 12)],
    ),
    "an instrument that is only a kind": (
        """Open Date,Close Date,Symbol,Instrument,Side,Quantity,Entry Price,Exit Price,Commission
2025-05-14,2025-05-15,CL,Stock,Long,10,90,91,1""",
        [("CL", "long", 10, 10, 1)],
    ),
    "a cancelled fill, and a contract for difference": (
        """Symbol,AssetClass,DateTime,Buy/Sell,Quantity,TradePrice,IBCommission,NetCash
AAA,STK,20250514;093500,BUY,100,50,-1,-5001\nAAA,STK,20250514;093600,BUY (Ca.),-100,50,1,5001
AAA,STK,20250514;093700,BUY,100,49,-1,-4901\nAAA,STK,20250514;103700,SELL,-100,50,-1,4999
BBB,CFD,20250514;110000,BUY,100,20,-1,-1\nBBB,CFD,20250514;120000,SELL,-100,21,-1,-1""",
        [("AAA", "long", 100, 100, 2), ("BBB", "long", 100, 100, 2)],
    ),
    "orders that did not fill, in other words": (
        """Time,Stock,Side,Qty,Price,Fee,Estado\n2025-05-14 10:00,AAA,Buy,5,10,1,Ejecutada\n2025-05-14 10:10,AAA,Buy,5,9,0,Unfilled
2025-05-14 10:20,AAA,Sell,5,15,0,Rechazada\n2025-05-14 11:00,AAA,Sell,5,12,1,COMPLETE""",
        [("AAA", "long", 5, 10, 2)],
    ),
    "ninjatrader in portuguese": (
        """Ativo;Pos mercado.;Qtd;Preço entrada;Preço saída;Hora entrada;Hora saída;Profit;Corretagem
MNQ 06-25;Short;2;20010,5;20000;14/05/2025 09:30:00;14/05/2025 09:40:00;40,00;2,00""",
        [("MNQ", "short", 2, 42, 2)],
    ),
    "thinkorswim's fees, once excel has dropped the fills' seconds": (
        """Cash Balance,,,,,,,,\nDATE,TIME,TYPE,REF #,DESCRIPTION,Misc Fees,Commissions & Fees,AMOUNT,BALANCE
5/14/2025,10:04:49,TRD,1,SOLD -100 AAA @9.65,-0.03,-1,965,1\n5/14/2025,10:16:36,TRD,2,BOT +100 AAA @9.60,,-1,-960,1
,,,,,,,,\nAccount Trade History,,,,,,,,\n,Exec Time,Spread,Side,Qty,Pos Effect,Symbol,Type,Price
,5/14/2025 10:16,STOCK,BUY,100,TO CLOSE,AAA,STOCK,9.6\n,5/14/2025 10:04,STOCK,SELL,-100,TO OPEN,AAA,STOCK,9.65""",
        [("AAA", "short", 100, 5, 2.03)],
    ),
    "a sheet with one date and two clocks": (
        """Date,Symbol,Direction,Entry Time,Exit Time,Contracts,Entry,Exit,Fees
5/14/2025,MNQ,Long,9:31 AM,9:45 AM,2,20000,20020,2\n5/14/2025,MNQ,Short,11:31 PM,12:45 AM,1,20020,20000,2""",
        [("MNQ", "long", 2, 80, 2), ("MNQ", "short", 1, 40, 2)],
    ),
    "a sheet with one date and an exit price": (
        """Date,Ticker,Side,Shares,Price,Exit Price,Commission
5/14/2025,AAA,Long,100,210,212,1\n5/14/2025,AAA,Long,50,213,212,1\n5/15/2025,AAA,Short,100,215,211,1""",
        [("AAA", "long", 100, 200, 1), ("AAA", "long", 50, -50, 1), ("AAA", "short", 100, 400, 1)],
    ),
    "a sheet of dates bought and sold": (
        "Ticker,Shares,Buy Date,Buy Price,Sell Date,Sell Price,Commission\nAAA,100,5/14/2025,210,5/20/2025,212,1",
        [("AAA", "long", 100, 200, 1)],
    ),
    "options in a sheet's own words": (
        """Entry Date,Exit Date,Ticker,Type,Side,Contracts,Entry Price,Exit Price,Commission
5/14/2025,5/15/2025,AAA,Call,Long,2,3,3.5,1\n5/14/2025,5/16/2025,AAA,Stock,Long,2,30,35,1
5/14/2025,5/19/2025,BBB 58C 6/20,,Short,2,3,3.5,1\n5/14/2025,5/20/2025,MNQ 20000 Put,,Long,1,100,150,1""",
        [("AAA CALL", "long", 2, 100, 1), ("AAA", "long", 2, 10, 1), ("BBB 58C 6/20", "short", 2, -100, 1), ("MNQ 20000 PUT", "long", 1, 100, 1)],
    ),
    "a future's month in a column of its own": (
        """Symbol,Security Type,Last Trading Day,Strike,Action,Quantity,Price,Time,Date,Commission
MNQ,FUT,202506,,BOT,2,20000,09:30:00,20250514,1\nMNQ,FUT,202509,,SLD,2,20200,09:31:00,20250514,1
MNQ,FUT,202506,,SLD,2,20020,09:40:00,20250514,1\nMNQ,FUT,202509,,BOT,2,20210,09:41:00,20250514,1""",
        [("MNQ", "long", 2, 80, 2), ("MNQ", "short", 2, -40, 2)],
    ),
    "grain in eighths": (
        "Instrument,Action,Quantity,Price,Time,Commission\nZC 07-25,Buy,1,450'2,2025-05-14 10:00,1\nZC 07-25,Sell,1,451'4,2025-05-14 10:10,1",
        [("ZC", "long", 1, 62.5, 2)],
    ),
    "ftmo": (
        "Ticket;Open;Type;Volume;Symbol;Price;Close;Price;Swap;Commissions;Profit\n2;2025-05-14 09:30:00;sell;0,1;EURUSD;1,125;2025-05-14 11:15:20;1,12;0;-0,7;50",
        [("EURUSD", "short", 0.1, 50, 0.7)],
    ),
    "lots by name": (
        """time,symbol,side,lots,price,commission
2025-05-14 09:30,EURUSD,buy,1,1.12,0\n2025-05-14 10:30,EURUSD,sell,1,1.125,0
2025-05-14 11:30,XAUUSD,buy,0.5,3200,0\n2025-05-14 12:30,XAUUSD,sell,0.5,3210,0""",
        [("EURUSD", "long", 1, 500, 0), ("XAUUSD", "long", 0.5, 500, 0)],
    ),
    "whole lots": (
        "time,symbol,side,volume,price,commission\n2025-05-14 11:30,EURUSD,buy,1,1.12,3.5\n2025-05-14 12:30,EURUSD,sell,1,1.125,3.5",
        [("EURUSD", "long", 1, 500, 7)],
    ),
    "a split as the old shares and the new": (
        TASTYTRADE + '''2024-06-20T10:00:00-0400,Trade,Sell to Close,SELL_TO_CLOSE,AAA,Equity,Sold,"12,100.00",100,121.00,0.00,0.00,,,,"12,100.00",USD
2024-06-10T06:00:00-0400,Receive Deliver,Forward Split,BUY_TO_OPEN,AAA,Equity,Forward split,"-12,000.00",100,-120.00,--,0.00,,,,"-12,000.00",USD
2024-06-10T06:00:00-0400,Receive Deliver,Forward Split,SELL_TO_CLOSE,AAA,Equity,Forward split,"12,000.00",10,"1,200.00",--,0.00,,,,"12,000.00",USD
2024-05-01T10:00:00-0400,Trade,Buy to Open,BUY_TO_OPEN,AAA,Equity,Bought,"-12,000.00",10,"-1,200.00",0.00,0.00,,,,"-12,000.00",USD''',
        [("AAA", "long", 100, 100, 0)],
    ),
    "a reverse split that leaves a fraction": (
        SCHWAB + """06/10/2025,Sell,AAA,,100,$4.00,,$400.00\n05/20/2025,Reverse Split,AAA,,100,,,
05/20/2025,Reverse Split,000000101,,"-1,004",,,\n05/01/2025,Buy,AAA,,"1,004",$0.50,,-$502.00""",
        [("AAA", "long", 100, -102, 0)],
    ),
    "a reverse split that is rounded up": (
        ROBINHOOD + "6/10/2025,,AAA,,Sell,101,$4.00,$404.00\n5/20/2025,,AAA,,SPR,101,,\n5/20/2025,,AAA,,SPR,1004S,,\n5/1/2025,,AAA,,Buy,1004,$0.50,($502.00)",
        [("AAA", "long", 101, -98, 0)],
    ),
    "a reverse split in a sheet": (
        "date,side,symbol,qty,price,fee\n2025-05-01,buy,AAA,1000,1,0\n2025-05-20,split,AAA,-500,,\n2025-06-10,sell,AAA,500,2.2,0",
        [("AAA", "long", 500, 100, 0)],
    ),
    "bills, a money market fund, a transfer and a cancelled purchase": (
        SCHWAB + """06/10/2025,Sell,AAA,,100,$4.00,,$400.00\n06/09/2025,Sell,SWVXX,,500,$1.00,,$500.00
05/22/2025,Security Transfer,BBB,,10,,,\n05/21/2025,Buy,SWVXX,,500,$1.00,,-$500.00\n05/20/2025,Buy,912797AA1,,10000,$98.50,,-$9850.00
05/05/2025 as of 05/02/2025,Cancel Buy,AAA,,40,$5.50,,$220.00\n05/02/2025,Buy,AAA,,40,$5.50,,-$220.00\n05/01/2025,Buy,AAA,,100,$5.00,,-$500.00""",
        [("AAA", "long", 100, -100, 0)],
    ),
    "a premium that was moved into the shares' profit": (
        """Symbol,AssetClass,DateTime,Quantity,TradePrice,IBCommission,FifoPnlRealized,Notes/Codes
AAA 21MAR25 50 P,OPT,20250318;110000,-1,3,-1,0,\nAAA 21MAR25 50 P,OPT,20250321;162000,1,0,0,0,A
AAA,STK,20250321;162000,100,50,0,0,A\nAAA,STK,20250328;110000,-100,52,-1,498,""",
        [("AAA 21MAR25 50 P", "short", 1, 300, 1), ("AAA", "long", 100, 200, 1)],
    ),
    "funding among the fills": (
        """Contracts,Direction,Filled Type,Filled Qty,Filled Price,Fees Paid,Transaction Time(UTC+0)
BTCUSDT,Buy,Trade,0.1,80000,4.4,2025-03-18 11:00:00\nBTCUSDT,Buy,Funding,0.1,80500,0.8,2025-03-18 16:00:00
BTCUSDT,Sell,Trade,0.1,81000,4.5,2025-03-18 17:00:00""",
        [("BTCUSDT", "long", 0.1, 100, 8.9)],
    ),
    "a coin's contracts, by their value": (
        "time,symbol,side,size,price,value,fee\n2025-03-18 11:00,XBTUSDTM,buy,100,80000,8000,4.8\n2025-03-18 12:00,XBTUSDTM,sell,100,81000,8100,4.9",
        [("XBTUSDTM", "long", 100, 100, 9.7)],
    ),
    "an Indian option, in units": (
        "time,symbol,side,qty,price,fee\n2025-05-14 11:30,NIFTY 15 MAY 24500 CALL,buy,75,100,20\n2025-05-14 12:30,NIFTY 15 MAY 24500 CALL,sell,75,110,20",
        [("NIFTY 15 MAY 24500 CALL", "long", 75, 750, 40)],
    ),
    "lots by their size, beside units and ounces": (
        """time,symbol,side,size,price,commission
2025-05-14 09:30,EURUSD,buy,0.1,1.12,0\n2025-05-14 10:30,EURUSD,sell,0.1,1.125,0
2025-05-14 10:40,GBPUSD,buy,1000.5,1.3,0\n2025-05-14 10:50,GBPUSD,sell,1000.5,1.32,0
2025-05-14 11:30,XAUUSD,buy,0.5,3200,0\n2025-05-14 12:30,XAUUSD,sell,0.5,3210,0""",
        [("EURUSD", "long", 0.1, 50, 0), ("GBPUSD", "long", 1000.5, 20.01, 0), ("XAUUSD", "long", 0.5, 5, 0)],
    ),
}  # fmt: skip
