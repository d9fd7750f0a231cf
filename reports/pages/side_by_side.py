"""The page of ``report RUN RUN``: several runs, and the settings in which they differ."""

import pandas as pd

from ...strategies.result import EQUAL_WEIGHT
from ..labels import counted
from ..tables import SideBySide, best_first
from .charts import Chart, line_chart
from .curves import INDEX
from .kit import Columns, columns_table, plain, render, table
from .overview import SUMMARY_COLUMNS

_RUNS: Columns = {
    "market": ("Market", plain),
    "start": ("From", plain),
    "end": ("To", plain),
    "verdict": ("Verdict", plain),
}
_BOOKS: Columns = {"book": ("Book", plain), **SUMMARY_COLUMNS}


def draw_side_by_side(runs: SideBySide) -> str:
    summary = runs.summary.rename(columns={"run": "Run"})
    best = pd.concat(best_first(rows).head(1) for _, rows in summary.groupby("Run", sort=False))
    by_book = summary.sort_values("book", key=lambda books: pd.Series(pd.factorize(books)[0]), kind="stable")
    growth = runs.growth.pivot(index="date", columns=["run", "book"], values="growth").sort_index()
    settings = runs.settings.set_index("setting").rename_axis("Setting")
    shared = [str(book) for book, rows in summary.groupby("book", sort=False) if len(rows) > 1]
    return render(
        "side_by_side.html",
        title=f"{counted(len(runs.runs), 'run')} side by side",
        subtitle=" · ".join(runs.runs["run"]),
        labels=runs.labels,
        runs=columns_table(runs.runs.set_index("run").rename_axis("Run"), _RUNS, index=True, csv="runs.csv"),
        same_dates=len(runs.runs.drop_duplicates(["start", "end"])) == 1,
        settings=table(settings, index=True, csv="settings.csv") if len(settings) else None,
        best=columns_table(best.set_index("Run"), _BOOKS, index=True, csv="summary.csv"),
        best_growth=_growth(growth, best, "Each run's best book: growth of 1"),
        summary=columns_table(by_book.set_index("Run"), _BOOKS, index=True, csv="summary.csv"),
        charts=[_growth(growth, summary[summary["book"] == book], f"{book}: growth of 1") for book in shared],
    )


def _growth(growth: pd.DataFrame, books: pd.DataFrame, title: str) -> Chart:
    """A line for each of `books`, and one for each different index among their runs."""
    lines = {f"{run}: {book}": growth[run, book] for run, book in zip(books["Run"], books["book"], strict=True)}
    indices: dict[str, pd.Series] = {}
    for run in books["Run"][books["benchmark"] == "index"]:
        index = growth[run, EQUAL_WEIGHT].round(9)
        if not any(index.equals(other) for other in indices.values()):
            indices[f"{INDEX} of {run}" if indices else INDEX] = index
    # Markets keep different holidays, which would otherwise break the lines.
    curves = pd.DataFrame(lines | indices).ffill(limit_area="inside")
    return line_chart(curves, title, references=list(indices), log=True)
