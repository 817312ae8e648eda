import pandas as pd
import pytest

from barb_notebook import BarbError
from barb_notebook.ingest.reading.files.tables import read_tables
from barb_notebook.ingest.reading.options import Findings, Options
from barb_notebook.ingest.reading.rows.files import rows_of
from tests.ingest.reading.samples import assert_bars, lines_of, load, minutes, write


def test_a_whole_price_on_a_first_row_does_not_keep_files_apart(tmp_path):
    for day, first in ((12, "100"), (13, "100.25"), (14, "100")):
        rows = [
            f"2024-03-{day} 09:3{n}:00,{one},101.5,99.5,100.5,7" for n, one in enumerate((first, "100.75"))
        ]
        write(tmp_path, ["time,open,high,low,close,volume", *rows], f"NQ_{day}.csv")
    options, findings = Options.checked(), Findings()
    (joined,) = rows_of(read_tables(tmp_path, options, findings), options, findings)
    assert joined.values["open"].tolist() == [100, 100.75, 100.25, 100.75, 100, 100.75]


@pytest.mark.parametrize("fault", [',"', ",9\r", ",x"])
def test_a_fault_among_files_parsed_together_is_put_to_its_own_line(fault, tmp_path):
    each = [minutes(30, f"2024-03-{day} 09:45") for day in (13, 14, 15)]
    for n, bars in enumerate(each):
        lines = lines_of(bars)
        if n == 1:
            lines[7] = lines[7].replace(",", fault, 1)
        (tmp_path / f"NQ_{n}.csv").write_text("\n".join(lines), newline="")
    with pytest.raises(BarbError, match=r"line 8 of NQ_1\.csv"):
        load(tmp_path)
    assert_bars(load(tmp_path, bad_rows="skip"), pd.concat(each).drop(each[1].index[6]))
