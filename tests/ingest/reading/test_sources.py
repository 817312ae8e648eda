import bz2
import decimal
import gzip
import io
import lzma
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from barb_notebook import BarbError, Market, Store
from barb_notebook.data.simulated import simulated_dataset
from barb_notebook.ingest.reading import times_in
from barb_notebook.ingest.reading.files import sources, unpack
from barb_notebook.journaling.sheets import read_sheets
from tests.ingest.reading.samples import assert_bars, days, lines_of, load, minutes, skipped, write

CSV = "".join(f"{line}\n" for line in lines_of(minutes())).encode()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def saved(method):
    buffer = io.BytesIO()
    getattr(minutes().tz_localize(None).reset_index(), method)(buffer)
    return buffer.getvalue()


FORMATS = {
    "gzip": lambda: gzip.compress(CSV),
    "bzip2": lambda: bz2.compress(CSV),
    "xz": lambda: lzma.compress(CSV),
    "zstd": lambda: pa.compress(CSV, "zstd", asbytes=True),
    "zip": lambda: zipped({"a.csv": CSV, "__MACOSX/._a.csv": b"\0\5", "manifest.json": "{}"}),
    "zstd in zip": lambda: zipped({"a.csv.zst": pa.compress(CSV, "zstd", asbytes=True)}),
    "parquet": lambda: saved("to_parquet"),
    "parquet in zip": lambda: zipped({"a.parquet": saved("to_parquet")}),
    "feather": lambda: saved("to_feather"),
    "xlsx": lambda: saved("to_excel"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_formats_are_known_by_content_and_a_cut_one_is_an_error(name, tmp_path):
    path, data = tmp_path / "download", FORMATS[name]()
    path.write_bytes(data)
    assert_bars(load(path), minutes())
    path.write_bytes(data[: len(data) * 3 // 4])
    with pytest.raises(BarbError, match="truncated or damaged"):
        load(path)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\r\n\r\n", "empty"),
        (CSV.splitlines()[0], "a header and no rows"),
        (np.random.default_rng(0).bytes(5000), "binary"),
        (bytes(5000), "binary"),
        (b"<!DOCTYPE html><html>Too many requests</html>", "web page"),
        (b'{"results": []}', "JSON"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old .xls"),
        (b"x" * 2**21, "line of over"),
        (zipped({}), "holds no CSV"),
        (gzip.compress(gzip.compress(gzip.compress(CSV))), "more than twice"),
    ],
    ids=range(11),
)
def test_files_that_are_not_bars(data, words, tmp_path):
    (tmp_path / "a.csv").write_bytes(data)
    with pytest.raises(BarbError, match=words):
        load(tmp_path / "a.csv")


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"a.csv": data})])
@pytest.mark.parametrize("limit", ["MOST_UNPACKED_BYTES", "ALWAYS_ALLOWED_BYTES"])
def test_an_archive_past_a_limit_is_refused(pack, limit, tmp_path, monkeypatch):
    monkeypatch.setattr(unpack, limit, 2**20)
    (tmp_path / "a").write_bytes(pack(CSV + CSV.splitlines(keepends=True)[-1] * 100_000))
    with pytest.raises(BarbError, match="too large when unpacked"):
        load(tmp_path / "a")


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 12), st.binary(max_size=4)), max_size=4))
def test_any_damage_ends_in_bars_or_a_barb_error(tmp_path, edits):
    data = CSV[: CSV.index(b"\n", 400) + 1]
    for at, length, inserted in edits:
        data = data[:at] + inserted + data[at + length :]
    (tmp_path / "a.csv").write_bytes(data)
    try:
        bars = load(tmp_path / "a.csv", bad_rows="skip").finest
    except BarbError:
        return
    assert np.isfinite(bars.columns["close"]).all()
    assert (np.diff(bars.utc) > 0).all()


def test_globs_folders_and_lists_join_in_time_order(tmp_path):
    late = write(tmp_path, lines_of(minutes()[18:]), "one [copy].csv")
    early = write(tmp_path, lines_of(minutes()[:20]), "two.csv")
    for source in (tmp_path, str(tmp_path / "*.csv"), [late, str(early)], tmp_path.glob("*.csv")):
        assert_bars(load(source), minutes())
    assert_bars(load([minutes()[:20], late]), minutes())
    assert skipped(load(tmp_path)) == {"identical repeats": (20, 21)}


def test_a_folder_of_several_timeframes_and_symbols(tmp_path):
    write(tmp_path, lines_of(minutes()), "1m/futures/NQ.csv")
    write(tmp_path, lines_of(minutes(20, "2024-03-11 10:00", "5min")), "NQ_5min.csv")
    write(tmp_path, lines_of(days()), "1d/futures/NQ.csv")
    write(tmp_path, lines_of(minutes() + 1), "1m/futures/ES.csv")
    write(tmp_path, ["Thank you for your purchase."], "readme.txt")
    dataset = load(tmp_path)
    assert_bars(dataset, minutes())
    pd.testing.assert_frame_equal(dataset.daily.to_frame(), days())
    readme, coarser = dataset.report.warnings
    assert "readme.txt" in readme
    assert "NQ_5min.csv" in coarser
    with pytest.raises(BarbError, match="symbol=: ES, NQ"):
        load(tmp_path, None)
    with pytest.raises(BarbError, match=r"no YM .* ES, NQ"):
        load(tmp_path, "YM")


def test_conflicting_rows_name_both_lines_and_the_way_on(tmp_path):
    bars = minutes(5)
    changed = bars.assign(volume=7.0)
    path = write(tmp_path, lines_of(pd.concat([bars, changed[2:3]])))
    with pytest.raises(
        BarbError, match=r'09:47: line 4 of bars.csv and line 7 of bars.csv.*duplicates="last"'
    ):
        load(path)
    assert_bars(load(path, duplicates="first"), bars)
    dataset = load(path, duplicates="last")
    assert_bars(dataset, pd.concat([bars[:2], changed[2:3], bars[3:]]))
    assert skipped(dataset) == {"conflicting repeats": (4,)}


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("barz.csv", "no file at .* Did you mean 'bars.csv'"),
        ("*.parquet", "no file at"),
        ("empty", "holds no CSV"),
        ("", "not a path"),
        ([], "nothing to load"),
        (None, "cannot load a NoneType"),
        (io.StringIO("a"), "cannot load a StringIO"),
        (pd.DataFrame(), "empty"),
        (pl.Series([1.0]), "not a table"),
        (minutes().reset_index(drop=True), "no column of dates"),
    ],
)
def test_sources_that_do_not_exist(source, words, tmp_path, monkeypatch):
    write(tmp_path, lines_of(minutes()))
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BarbError, match=words):
        load(source)


FRAMES = {
    "unnamed index": lambda bars: bars.rename_axis(None),
    "filtered rows": lambda bars: bars.reset_index().set_axis(np.arange(len(bars)) * 2 + 20_000),
    "seconds": lambda bars: bars.set_axis(bars.index.as_unit("s")),
    "alpaca": lambda bars: pd.concat({"ES": bars + 1, "NQ": bars.tz_convert("UTC")}, names=["symbol"]),
    "nullable": lambda bars: bars.convert_dtypes(),
    "arrow-backed": lambda bars: bars.reset_index().convert_dtypes(dtype_backend="pyarrow"),
    "text": lambda bars: bars.reset_index().astype(str),
    "objects": lambda bars: bars.reset_index().astype(object),
    "decimals": lambda bars: pa.Table.from_pandas(bars.map(decimal.Decimal)),
    "date and time": lambda bars: bars.assign(Date=bars.index.date, Time=bars.index.time).reset_index(
        drop=True
    ),
    "date and duration": lambda bars: bars.assign(
        date=bars.index.date, time=bars.index - bars.index.normalize()
    ).reset_index(drop=True),
    "no header": lambda bars: bars.reset_index().set_axis(range(6), axis=1),
    "polars": lambda bars: pl.from_pandas(bars.reset_index()).with_columns(
        symbol=pl.lit("NQ", pl.Categorical)
    ),
    "lazy polars": lambda bars: pl.from_pandas(bars.reset_index().astype({"timestamp": str})).lazy(),
    "arrow": lambda bars: pa.Table.from_pandas(bars.rename_axis(None)),
}


@pytest.mark.parametrize("name", FRAMES)
def test_dataframes(name):
    assert_bars(load(FRAMES[name](minutes())), minutes())


def test_a_dataframe_and_its_market_never_change_each_other():
    frame = minutes().tz_localize(None)
    dataset = load(frame)
    pd.testing.assert_frame_equal(frame, minutes().tz_localize(None))
    frame.iloc[:, :] = 0.0
    assert_bars(dataset, minutes())
    assert all(a.flags.writeable and a.flags.c_contiguous for a in dataset.finest.columns.values())


def test_a_missing_stamp_in_a_dataframe_names_its_row():
    frame = minutes().reset_index()
    frame.loc[3, "timestamp"] = pd.NaT
    with pytest.raises(BarbError, match="row 4 of the DataFrame: it has no date"):
        load(frame)


def test_excel_without_its_extra(tmp_path, monkeypatch):
    (tmp_path / "a.xlsx").write_bytes(saved("to_excel"))
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(BarbError, match=r"barb-notebook\[excel\]"):
        load(tmp_path / "a.xlsx")


def test_a_large_file_shows_progress_and_a_small_one_does_not(tmp_path, monkeypatch, capsys):
    path = write(tmp_path, lines_of(minutes()))
    load(path)
    assert "Loading" not in capsys.readouterr().err
    bars = []

    def at_once(*arguments, **options):
        from tqdm import tqdm

        bars.append(tqdm(desc=arguments[0], total=arguments[1], mininterval=0))
        return bars[0]

    monkeypatch.setattr(sources, "progress_bar", at_once)
    load(path)
    assert bars[0].n == bars[0].total == path.stat().st_size


def test_simulated_bars_stay_labelled(tmp_path):
    simulated = simulated_dataset("SIM", 1, "2024-03-11", "2024-03-12")
    Store(tmp_path).add(Market(simulated))
    assert load(tmp_path, "SIM", kind="futures").simulated
    assert load(minutes(), "DEMO").simulated
    assert not load(minutes()).simulated


def test_a_long_file_whose_spelling_changes(tmp_path):
    """Whole prices with offsets at the top; decimals, currency signs and naive stamps further down."""
    bars = minutes(9000)
    bars.iloc[:100, :4] = 15000
    lines = lines_of(bars[:100], "{u:%FT%T}Z,{o:.0f},{h:.0f},{l:.0f},{c:.0f},{v}")
    lines += lines_of(bars[100:8000], "{t:%FT%T%z},{o},{h},{l},${c},{v}", None)
    assert_bars(load(write(tmp_path, lines + lines_of(bars[8000:], header=None))), bars)


def test_a_flood_of_empty_lines_is_refused_before_it_fills_memory(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(CSV + b"\n" * 2**24))
    with pytest.raises(BarbError, match="long run of empty"):
        load(tmp_path / "a.gz")


def daily_files(folder, stamp="{t:%F %T}"):
    each = [minutes(30, f"2024-03-{day} 09:45") for day in (13, 14, 15, 18, 19)]
    return each, [
        write(folder, lines_of(bars, stamp + ",{o},{h},{l},{c},{v}"), f"NQ_{n}.csv")
        for n, bars in enumerate(each)
    ]


@pytest.mark.parametrize("stamp", ["{t:%F %T}", "{t:%d/%m/%Y %H:%M}", "{s}"])
def test_files_that_are_read_as_one_keep_their_names_and_lines(stamp, tmp_path):
    each, paths = daily_files(tmp_path, stamp)
    dataset = load(tmp_path)
    assert_bars(dataset, pd.concat(each))
    assert dataset.report.sources == [path.name for path in paths]
    with pytest.raises(BarbError, match=r"line 31 of NQ_2\.csv and row 1"):
        load([tmp_path, each[2][-1:].assign(volume=1.0)])
    paths[3].write_text(
        paths[3].read_text() + "what,1,1,1,1,1\n" + paths[3].read_text().splitlines()[1] + "\n"
    )
    with pytest.raises(BarbError, match=r"line 32 of NQ_3\.csv"):
        load(tmp_path)


def test_files_that_look_alike_may_differ_in_timeframe_or_contract(tmp_path):
    each, _ = daily_files(tmp_path)
    write(tmp_path, lines_of(minutes(30, "2024-03-20 09:45", "5min")), "NQ_9.csv")
    assert_bars(load(tmp_path), pd.concat(each))
    old = write(tmp_path / "each", lines_of(each[0]), "NQH24.csv")
    write(old.parent, lines_of(each[1] + 200), "NQM24.csv")
    assert len(load(old.parent).rolls) == 1


def test_any_source_as_rows_of_text(tmp_path):
    rows = [
        ["Fills", ""],
        ["", ""],
        ["Time", "P&L"],
        ["4/28/2025 9:40:36 AM", "($1,165.04)"],
        ["4/29/2025 1:00:00 PM", "$(2.50)"],
    ]
    write(tmp_path, map(";".join, rows), "a.csv", encoding="utf-16")
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress((tmp_path / "a.csv").read_bytes()))
    frame = pd.DataFrame(rows[3:], columns=rows[2])
    sheets = read_sheets([tmp_path, frame])
    assert [(one.name, list(map(one.row, range(len(one.columns[0]))))) for one in sheets] == [
        ("a.csv", rows),
        ("b.csv.gz", rows),
        ("DataFrame 1", rows[2:]),
    ]
    assert times_in([*frame["Time"], ""], "a.csv").strftime("%F %T").tolist()[:2] == [
        "2025-04-28 09:40:36",
        "2025-04-29 13:00:00",
    ]
    assert times_in(["05/16/2025 10:40:12 -04:00"], "a.csv")[0] == pd.Timestamp("2025-05-16 14:40:12Z")


@pytest.mark.parametrize("form", ["%m/%d/%Y %I:%M:%S %p", "%Y-%m-%dT%H:%M:%S.%f", "%d.%m.%Y %H:%M:%S +00:00"])
def test_many_times_to_the_second(form):
    times = pd.date_range("2025-01-13", periods=5000, freq="37123ms" if "%f" in form else "37s")
    assert (times_in(times.strftime(form), "a.csv").tz_localize(None) == times).all()
