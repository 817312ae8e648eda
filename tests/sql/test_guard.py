"""Every path here is under tmp_path, and every address is a server that the test started."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest

from barb_notebook import BarbError
from barb_notebook.sql.sandbox import Sandbox, SqlError, sandbox

FORBIDDEN = [
    "SELECT * FROM read_csv('{folder}/private.csv')",
    "SELECT * FROM '{folder}/private.csv'",
    "SELECT (SELECT content FROM read_text('{folder}/private.csv'))",
    "SELECT * FROM glob('{folder}/*')",
    "SELECT * FROM query('FROM read_csv(''{folder}/private.csv'')')",
    "DESCRIBE '{folder}/private.csv'",
    """SELECT * FROM '{folder}/private.csv', (WITH "{folder}/private.csv" AS (SELECT 1) SELECT 1)""",
    "SELECT * FROM read_csv('{url}/bars.csv')",
    "COPY (SELECT 1) TO '{folder}/out.csv'",
    "SELECT 1; COPY (SELECT 1) TO '{folder}/out.csv'",
    "WITH saved AS (COPY (SELECT 1) TO '{folder}/out.csv') SELECT * FROM saved",
    "EXPORT DATABASE '{folder}/export'",
    "ATTACH '{folder}/other.duckdb'",
    "INSTALL sample FROM '{url}'",
    "INSTALL '{folder}/sample.duckdb_extension'",
    "LOAD '{folder}/sample.duckdb_extension'",
    "SET memory_limit = '100GB'",
    "SET enable_external_access = true",
    "RESET lock_configuration",
    "PRAGMA threads = 1",
]


@pytest.fixture
def site():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def aimed(tmp_path, site, monkeypatch):
    """Fills in a statement. Afterwards, checks that no file changed and that the server heard nothing."""
    files = {"private.csv": "secret\nswordfish\n", "sample.duckdb_extension": "not a library"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    # Should the guard ever fail, DuckDB looks for extensions here and nowhere else.
    nearby = [
        f"custom_extension_repository = '{site.url}'",
        f"autoinstall_extension_repository = '{site.url}'",
        f"extension_directories = ['{tmp_path}']",
    ]
    select = Sandbox.select
    monkeypatch.setattr(
        Sandbox, "select", lambda *given: select(*given[:-2], [*nearby, *given[-2]], given[-1])
    )
    assert sandbox().select("SELECT 1", {}, {}, [], []).num_rows == 1
    yield lambda sql: sql.format(folder=tmp_path, url=site.url)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files and site.seen == []


@pytest.mark.parametrize("sql", FORBIDDEN)
def test_both_fences_refuse_files_servers_extensions_and_settings(demo, aimed, sql):
    with pytest.raises(BarbError, match=r"SQL here cannot|disabled by configuration") as refusal:
        demo.sql(aimed(sql))
    assert "swordfish" not in str(refusal.value)
    with pytest.raises(SqlError, match=r"disabled|locked|requires the extension"):
        sandbox().select(aimed(sql), {}, {}, [], [])


@pytest.mark.parametrize(
    "sql",
    [
        "DROP VIEW ohlcv_daily",
        "CREATE TABLE mine AS SELECT 1",
        "UPDATE ohlcv_daily SET close = 0",
        "WITH gone AS (DELETE FROM ohlcv_daily RETURNING *) SELECT * FROM gone",
        "SELECT 1; SELECT 2",
        "EXPLAIN ANALYZE SELECT 1",
        "CALL enable_logging()",
        "SELECT * FROM enable_logging()",
        "SELECT * FROM duckdb_settings()",
        "SELECT * FROM pg_catalog.pg_settings",
        "SELECT current_setting('home_directory')",
    ],
)
def test_only_a_select_of_the_bars_runs(demo, sql):
    with pytest.raises(BarbError, match="SQL here cannot"):
        demo.sql(sql)


positions = pd.DataFrame({"size": [3]})


def test_a_python_variable_is_no_table(demo):
    with pytest.raises(BarbError, match="no table 'positions'"):
        demo.sql("SELECT * FROM positions", {"positions": positions})
    with pytest.raises(BarbError, match=r"\$positions has no value"):
        demo.sql("SELECT $positions")
    for name in ("positions", "tables", "self"):  # the last two are variables in DuckDB's own process
        with pytest.raises(SqlError, match="does not exist"):
            sandbox().select(f"SELECT * FROM {name}", {}, {}, [], [])


def test_forbidden_words_are_fine_as_text(demo):
    assert demo.sql("/* COPY */ SELECT 'drop; attach' AS load; -- read_csv('x')").value == "drop; attach"


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (" -- nothing\n;", "Write a query"),
        (None, "SQL is text"),
        ("SELECT 1\0; SELECT 2", "not text"),
        ("SELECT '\ud800'", "not text"),
        ("SELECT 1" + " " * 100_000, "the limit is 100,000"),
        ("SELECT " + "1+" * 5_000 + "1", "nested too deeply|depth limit"),
        ("SELECT 'цена',\n  1 FORM ohlcv_daily", r"LINE 2:   1 FORM ohlcv_daily\n {17}\^"),
        ("SELECT * FROM ohlcv_day", "Did you mean 'ohlcv_daily'"),
        ("SELECT clos FROM ohlcv_daily", '"clos" not found'),
        ("SHOW TABLES", "The tables are ohlcv_1min, ohlcv_daily"),
        ("PIVOT ohlcv_daily ON symbol USING max(high)", "values listed"),
        ("SELECT DATE '9999-01-01' AS far", "far holds values that pandas cannot"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_mistake_is_explained(demo, sql, message):
    with pytest.raises(BarbError, match=message):
        demo.sql(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "from pg_settings where exists(with pg_settings as (select 1) select 1)",
        "with pg_settings as (from pg_settings) from pg_settings",
        "with a as (from pg_settings), pg_settings as (select 1) from a",
        "with recursive pg_settings as (from pg_settings union all from pg_settings) from pg_settings",
        "(with pg_settings as (select 1) from pg_settings) union all select count(*) from pg_settings",
        'with "pg_catalog.pg_settings" as (select 1) from pg_catalog.pg_settings',
    ],
)
def test_a_with_name_counts_only_where_it_is_in_force(demo, sql):
    with pytest.raises(BarbError, match="There is no table"):
        demo.sql(sql)


def test_with_names_reach_later_clauses_subqueries_and_their_own_recursion(demo):
    sql = """with recursive n as (select 1 x union all select x + 1 from n where x < 4), m as (from n)
        select sum(x) from m where exists(from n)"""
    assert demo.sql(sql).value == 10
