"""A `Run` as a folder of CSV files, JSON and pages, and back. Reading one never runs code from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path

import pandas as pd

from ..strategies.settings import TradingSettings
from ..support.errors import InputError
from ..support.files import write_text
from ..support.folders import MANIFEST, added_to_run_folder, new_run_folder, read_manifest
from ..support.tables import read_csv, write_csv
from ..support.workers import run_jobs
from .pages.overview import draw_overview
from .pages.tearsheet import draw_sheet, sheet_for, sheet_path
from .run import Run, list_books
from .statistics.listings import audit_records

_MAIN_TABLES = ("returns", "summary", "signals", "orders", "holdings", "actions", "daily")
_PATHS = {
    table.name: Path("" if table.name in _MAIN_TABLES else "evidence", f"{table.name}.csv")
    for table in fields(Run)
    if table.type is pd.DataFrame
}
_TEXT = ("book", "symbol", "side", "reason", "kind", "severity", "detail", "sector", "fate", "horizon")
_NOT_FACTS = ("verdict", "trading", "audit", "files", "clusterpick_format")


def write_run(run: Run, out: Path | str, *, config: str, jobs: int | None = None) -> None:
    """Make `out` a run folder, whole or not at all. `config` is the text of its ``config.toml``."""
    trading = run.settings.model_dump(mode="json", exclude_none=True)
    facts = {"verdict": run.verdict, **run.facts, "trading": trading, "audit": audit_records(run.audit)}
    with new_run_folder(Path(out), facts) as draft, _drawing(run, draft, _sheets_of(run, None), set(), jobs):
        write_text(draft / "config.toml", config)
        for name, path in _PATHS.items():
            write_csv(run.returns.reset_index() if name == "returns" else getattr(run, name), draft / path)


def load_run(folder: Path | str) -> Run:
    """The run that `write_run` saved in `folder`."""
    folder = Path(folder)
    manifest = read_manifest(folder)
    if "trading" not in manifest:
        raise InputError(f"{folder} is not a backtest's run folder. Name one from backtest, demo or paper status.")
    with _refusing_damage(folder):
        tables = {name: read_csv(folder / path, text=_TEXT, dates=("date", "as_of")) for name, path in _PATHS.items()}
        tables["returns"] = tables["returns"].set_index("date")
        facts = {name: value for name, value in manifest.items() if name not in _NOT_FACTS}
        return Run(manifest["verdict"], TradingSettings(**manifest["trading"]), facts, **tables)


def redraw_run(folder: Path | str, *, book: str | None = None, jobs: int | None = None) -> Run:
    """Draw the pages again from the folder alone, and return its run.

    `book` chooses the tear-sheets: a kind such as ``sell``, or one book such as ``sell_0.06``. Other sheets stay.
    """
    folder = Path(folder)
    run = load_run(folder)
    books = _sheets_of(run, book)
    drawn = {name for name in list_books(run.settings).index if (folder / sheet_path(name)).exists()}
    with added_to_run_folder(folder) as draft, _refusing_damage(folder), _drawing(run, draft, books, drawn, jobs):
        return run


def _sheets_of(run: Run, book: str | None) -> list[str]:
    books = list_books(run.settings)
    chosen = books.index[(books["kind"] == (book or run.settings.books[0])) | (books.index == book)]
    if chosen.empty:
        raise InputError(
            f"--book cannot be {book!r}: this run traded {', '.join(run.settings.books)}. "
            "Choose one of those, or run the backtest again with --books."
        )
    return list(chosen)


@contextmanager
def _drawing(run: Run, draft: Path, books: list[str], drawn: set[str], jobs: int | None) -> Iterator[None]:
    """Write the pages into `draft`. Workers draw the tear-sheets of `books` while the block runs."""
    sheets = [sheet_for(run, book) for book in books]
    pages = run_jobs(draw_sheet, sheets, total=len(sheets), label="Drawing tear-sheets", workers=jobs)
    yield
    write_text(draft / "index.html", draw_overview(run, sheets={*books, *drawn}))
    for book, page in zip(books, pages, strict=True):
        write_text(draft / sheet_path(book), page)


@contextmanager
def _refusing_damage(folder: Path) -> Iterator[None]:
    remedy = f"Make it again with: clusterpick backtest --config {folder / 'config.toml'}"
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{error.filename} is missing from the run. {remedy}") from None
    except (LookupError, ValueError, TypeError) as error:
        raise InputError(f"A table or {MANIFEST} in {folder} is damaged ({error}). {remedy}") from error
