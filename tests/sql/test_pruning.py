"""A query that is given only some columns and dates answers as DuckDB does on the whole table."""

import duckdb
import pandas as pd
import pytest

import barb_notebook as barb

M, MAY = "ohlcv_1min", "trading_date BETWEEN '2024-05-06' AND '2024-05-10'"
COUNT = f"SELECT count(*), sum(close) FROM {M}"


@pytest.fixture(scope="module")
def market(demo):
    return barb.load(demo.bars["2024-03-20":"2024-06-05"], symbol="NQ")


@pytest.fixture(scope="module")
def whole(market):
    database = duckdb.connect()
    database.execute("SET TimeZone = 'America/New_York'")
    for name in (M, "ohlcv_daily"):
        database.register("given", market.sql(f"FROM {name}").df)
        types = "trading_date::DATE AS trading_date" + ", timestamp::TIMESTAMP AS timestamp" * (name == M)
        database.execute(f"CREATE TABLE {name} AS SELECT * REPLACE ({types}) FROM given")
    return database


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT count(*) FROM {M}",
        f"{COUNT} WHERE {MAY}",
        f"{COUNT} WHERE {MAY} OR volume > 900",
        f"{COUNT} WHERE NOT {MAY}",
        f"{COUNT} WHERE trading_date = '2024-05-28'",
        f"{COUNT} WHERE trading_date > '2030-01-01'",
        f"{COUNT} WHERE trading_date > '2024-05-10' AND trading_date < '2024-04-01'",
        f"{COUNT} WHERE timestamp >= '2024-05-26' AND timestamp <= '2024-05-26 23:00'",
        f"{COUNT} WHERE timestamp >= TIMESTAMPTZ '2024-05-08 00:00+14'",
        f"{COUNT} WHERE timestamp <= TIMESTAMPTZ '2024-05-07 23:59-12'",
        f"{COUNT} WHERE trading_date <= TIMESTAMPTZ '2024-05-07 23:59-12'",
        f"{COUNT} WHERE '2024-05-08' >= trading_date",
        f"{COUNT} WHERE trading_date >= DATE '2024-05-08' - 20",
        f"{COUNT} WHERE year(timestamp) = 2024",
        f"{COUNT} WHERE {MAY} AND close > (SELECT avg(close) FROM {M})",
        f"{COUNT} m JOIN (SELECT DATE '2024-05-07' AS trading_date) d ON true WHERE d.{MAY}",
        f"{COUNT} ASOF JOIN (SELECT DATE '2024-04-01' AS trading_date) USING (trading_date) WHERE {MAY}",
        f"SELECT count(*) FROM {M} JOIN ohlcv_daily USING (trading_date, high)",
        f"SELECT count(*) FROM {M} NATURAL JOIN (SELECT 100 AS volume)",
        f"SELECT count(*) FROM (SELECT trading_date + 30 AS trading_date FROM {M}) WHERE {MAY}",
        f"SELECT count(*) FROM {M} t(trading_date, b, c, d, e, f, g, h) WHERE {MAY}",
        f"WITH a AS (FROM {M}), {M} AS (SELECT trading_date + 30 AS trading_date, close FROM a) "
        f"{COUNT} WHERE {MAY}",
        f"SELECT sum(#3) FROM {M}",
        f"SELECT max(COLUMNS('^(high|low)$')) FROM {M}",
        f"SELECT len(struct_keys(t)), 1 AS t FROM {M} t LIMIT 1",
        f"SELECT count(*) FROM {M} PIVOT (sum(volume) FOR symbol IN ('NQ'))",
        f"SELECT max(HIGH - t.Low) AS size FROM {M} t GROUP BY trading_date ORDER BY size",
    ],
)
def test_the_answer_is_the_whole_tables(market, whole, sql):
    pd.testing.assert_frame_equal(market.sql(sql).df, whole.sql(sql).df(), check_dtype=False)


def test_a_slip_is_still_told_the_column_that_it_meant(market):
    with pytest.raises(barb.BarbError, match='Candidate bindings: "close"'):
        market.sql(f"SELECT clos, high FROM {M}")
