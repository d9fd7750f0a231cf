"""Five tear-sheets, against five quantstats calls in a row."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor

from benchmarks.baselines.plain_quantstats import draw_sheets
from benchmarks.harness import Ratio, best_of
from clusterpick.reports.pages.tearsheet import Sheet, draw_sheet, sheet_path
from clusterpick.support.files import write_text
from clusterpick.support.workers import run_jobs


def measure() -> list[Ratio]:
    with tempfile.TemporaryDirectory() as scratch:
        return [_five_sheets(name, days, Path(scratch)) for name, days in (("1 month", 21), ("5 years", 1260))]


def _five_sheets(name: str, sessions: int, folder: Path) -> Ratio:
    moves = np.random.default_rng(sessions).normal(0.0004, 0.01, (sessions, 6))
    dates = pd.bdate_range("2014-01-02", periods=sessions)
    index = pd.Series(moves[:, 0], dates, name="Equal weight")
    books = pd.DataFrame(moves[:, :1] + 0.3 * moves[:, 1:], dates, [f"buy_{number}" for number in range(5)])

    def ours() -> None:
        sheets = [Sheet(book, books[book], index, 252, "", {}) for book in books]
        for book, page in zip(books, run_jobs(draw_sheet, sheets, total=5, label="Drawing"), strict=True):
            write_text(folder / sheet_path(book), page)

    get_reusable_executor().shutdown()  # the workers start from nothing, as they do in a command
    seconds = best_of(ours, repeats=1)
    plain = best_of(lambda: draw_sheets(books, index, folder), repeats=1)
    note = "our workers' start-up and imports included"
    return Ratio(f"Five tear-sheets, {name}", "five quantstats calls in a row", seconds, plain, 2, note)
