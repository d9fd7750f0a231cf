"""A quantstats tear-sheet for one book, against the benchmark that the overview gives it."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from ...strategies.result import EQUAL_WEIGHT
from ...support.workers import WORKER_MEMORY, run_jobs, worker_count
from ..tables import RunTables, spans_years
from .curves import cash_returns
from .heading import run_subtitle
from .kit import render
from .sheets.metrics import less_cash, metrics_table
lazy from .sheets.insides import quantstats_sheet, quantstats_statistics

_FILE_NAME = re.compile(r"[a-z0-9_][a-z0-9_.\-]{0,79}")
_ROLLING = ("rolling_beta", "rolling_volatility", "rolling_sharpe", "rolling_sortino")
_BY_MONTH = ("histogram", "yearly_returns", "monthly_heatmap")
_NEED_A_MOVING_BENCHMARK = ("rolling_beta", "volatility_matched")
_BOX_PLOT = "distribution"  # it counts each week, month and year once for each of its sessions


@dataclass(frozen=True, eq=False)
class Sheet:
    """All that a worker needs to draw a tear-sheet. The series are simple daily returns on the same sessions."""

    book: str
    returns: pd.Series
    index: pd.Series | None
    """The equal-weight index, or None for a book that is measured against cash."""
    sessions_per_year: int
    subtitle: str
    labels: Mapping[str, str]
    cash: pd.Series | None = None
    """What cash earned, if anything."""
    overview: str = "index.html"
    """The page of the run folder that the sheet links back to."""


def sheet_for(run: RunTables, book: str, overview: str = "index.html") -> Sheet:
    labels = dict(run.labels)
    if not run.orders.loc[run.orders["book"] == book, "filled"].any():
        labels["Held cash"] = "This book never held a stock: its pool was empty, or no order could fill."
    against_cash = run.summary.set_index("book").loc[book, "benchmark"] == "cash"
    return Sheet(
        book,
        run.returns[book],
        None if against_cash else run.returns[EQUAL_WEIGHT],
        run.sessions_per_year,
        f"{run.description.title} · {run_subtitle(run)}",
        labels,
        cash_returns(run),
        overview,
    )


def sheet_path(book: str) -> str:
    """Where the book's sheet is in the run folder. A name that not every file system can hold is made safe."""
    if _FILE_NAME.fullmatch(book):
        return f"tearsheets/{book}.html"
    letters = re.sub(r"[^A-Za-z0-9_]+", "-", book)[:60]
    return f"tearsheets/{letters}-{hashlib.sha256(book.encode()).hexdigest()[:8]}.html"


def draw_sheet(sheet: Sheet) -> str:
    """The page. quantstats draws its figures and tables, and never sees a user's text, which it would not escape."""
    returns, year = sheet.returns.rename("Strategy"), sheet.sessions_per_year
    cash = pd.Series(0.0, returns.index) if sheet.cash is None else sheet.cash
    benchmark = cash.rename("Cash") if sheet.index is None else sheet.index.rename("Equal weight")
    with quantstats_statistics() as stats:
        metrics = metrics_table(stats, returns, benchmark, cash, year, against_cash=sheet.index is None)
    drawn = quantstats_sheet(returns, benchmark, cash, year, metrics, _figures_left_out(sheet, cash))
    return render(
        "tearsheet.html",
        title=f"Tear-sheet: {sheet.book}",
        subtitle=sheet.subtitle,
        labels=sheet.labels,
        sheet=sheet,
        drawn=Markup(drawn),
    )


@contextmanager
def sheet_workers_starting(sheets: int, jobs: int | None) -> Iterator[None]:
    """Let the workers for so many `sheets` load their libraries while the block does other work."""
    count = min(worker_count(jobs, WORKER_MEMORY), sheets)
    started = run_jobs(_load_libraries, range(count), total=count, label="Starting workers", workers=count)
    yield
    if count > 1:  # or else this process draws, and nothing was started
        list(started)


def _load_libraries(_: int) -> None:
    with quantstats_statistics():
        pass


def _figures_left_out(sheet: Sheet, cash: pd.Series) -> set[str]:
    """Those that would not be what their titles say, as on a run that is too short for them."""
    sessions, moved = len(sheet.returns), less_cash(sheet.returns, cash).std() > 0
    left_out = {_BOX_PLOT}
    if not (moved and spans_years(sessions, sheet.sessions_per_year, 0.6)):
        left_out.update(_ROLLING)
    if not (moved and spans_years(sessions, sheet.sessions_per_year, 0.25)):
        left_out.update(_BY_MONTH)
    if not moved or sheet.index is None:
        left_out.update(_NEED_A_MOVING_BENCHMARK)
    return left_out
