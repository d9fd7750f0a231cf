"""Reading and auditing price files."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.baselines.pandas_files import read_folder
from benchmarks.harness import Ratio, best_in_turns, best_of
from clusterpick.feeds import Panel, load_panel, simulate_market

YAHOO_LABELS = ["Date", "Open", "High", "Low", "Close", "Adj Close", "Volume"]
# The high-water mark in /proc starts afresh in a new program, whereas getrusage's is inherited.
_MEMORY_PROBE = """
import re, sys
from clusterpick.feeds import load_panel
def peak(): return int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
before = peak()
load_panel(sys.argv[1])
print(peak() - before)
"""


def measure() -> list[Ratio]:
    with tempfile.TemporaryDirectory() as scratch:
        return [_folder_of_files(Path(scratch, "stocks")), _ten_times_the_rows(Path(scratch))]


def write_folder(panel: Panel, folder: Path) -> None:
    folder.mkdir()
    for symbol, bars in _bars(panel).groupby("symbol"):
        bars.drop(columns="symbol").to_csv(folder / f"{symbol}.csv", header=YAHOO_LABELS, index=False)


def _bars(panel: Panel) -> pd.DataFrame:
    bars = panel.to_frame()
    return bars.round(dict.fromkeys(bars.columns[2:], 6)).astype({"volume": "int64"})


def _folder_of_files(folder: Path) -> Ratio:
    write_folder(simulate_market(500, "2011-01-01", "2020-12-31"), folder)
    rows = len(read_folder(folder))
    assert len(load_panel(folder).to_frame()) == rows
    return Ratio(
        "Read and audit 500 files of ten years",
        "a loop of pandas.read_csv and concat",
        *best_in_turns([lambda: load_panel(folder), lambda: read_folder(folder)], 7),
        target=2,
        note=f"{rows:,} rows",
    )


def _ten_times_the_rows(folder: Path) -> Ratio:
    small, large = folder / "small.parquet", folder / "large.parquet"
    bars = _bars(simulate_market(4000, "2011-01-01", "2020-12-31", messy=False))
    bars.to_parquet(large)
    bars[bars["symbol"] < "SIM0400"].to_parquet(small)
    note = f"{len(bars):,} rows"
    del bars
    if sys.platform == "linux":
        note += f"; {_megabytes(large):,} MB against {_megabytes(small):,} MB"
    return Ratio(
        "Read and audit ten times the rows, from Parquet",
        "twelve times a tenth of them",
        best_of(lambda: load_panel(large)),
        12 * best_of(lambda: load_panel(small)),
        target=1,
        note=note,
    )


def _megabytes(path: Path) -> int:
    return int(subprocess.check_output([sys.executable, "-c", _MEMORY_PROBE, path])) // 1024
