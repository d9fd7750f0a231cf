import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clusterpick.feeds import limits, load_panel
from clusterpick.feeds.files import columnar
from clusterpick.support import InputError

REPEATS = b"date,close\n" + b"2020-01-02,10.0\n" * (40 * 2**16)


def test_ten_thousand_stocks_for_thirty_years_are_within_the_limits():
    assert limits.MAX_STOCKS > 10_000
    assert limits.MAX_BARS > 10_000 * 30 * 253
    assert limits.MAX_BYTES > 10_000 * 30 * 253 * 130


def test_a_small_file_that_unpacks_hugely(tmp_path):
    (tmp_path / "p.csv.gz").write_bytes(gzip.compress(REPEATS, 6))
    for name in ("p.zip", "p.xlsx"):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("p.csv", REPEATS)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="too large: it unpacks"):
            load_panel(path)


def test_a_sheet_with_one_far_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["CA1000000"] = "date", 1
    book.save(tmp_path / "p.xlsx")
    with pytest.raises(InputError, match="79,000,000 cells"):
        load_panel(tmp_path / "p.xlsx")


def test_a_huge_file_is_refused_by_its_size(tmp_path):
    with (tmp_path / "p.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="too large"):
        load_panel(tmp_path / "p.csv")


def test_parquet_is_refused_by_its_footer(tmp_path, monkeypatch):
    pq.write_table(pa.table({"close": [1.0] * 11}), tmp_path / "p.parquet")
    monkeypatch.setattr(columnar, "MAX_BARS", 10)
    monkeypatch.delattr(pq.ParquetFile, "read")
    with pytest.raises(InputError, match="11 rows, and the limit is 10"):
        load_panel(tmp_path / "p.parquet")


@pytest.mark.parametrize(("stocks", "unit"), [(10_001, "sessions times stocks"), (20_001, "20,001 stocks")])
def test_few_rows_that_span_a_huge_panel(stocks, unit):
    dates = np.datetime64("1960-01-01") + np.arange(stocks)
    with pytest.raises(InputError, match=unit):
        load_panel(pd.DataFrame({"date": dates, "symbol": [f"S{n}" for n in range(stocks)], "close": 1.0}))


def test_few_rows_that_would_fill_the_memory_with_blanks():
    dates = np.datetime64("1980-01-01") + np.arange(9000)
    with pytest.raises(InputError, match="9,000 rows are spread over"):
        load_panel(pd.DataFrame({"date": dates, "symbol": [f"S{n}" for n in range(9000)], "close": 1.0}))
