"""A `Run` as a folder of CSV files, JSON and pages, and back. Reading one never runs code from it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..strategies.settings import TradingSettings
from ..support.errors import InputError
from ..support.files import write_text
from ..support.folders import added_to_run_folder, new_run_folder, read_manifest
from ..support.tables import read_csv, write_csv
from ..support.workers import run_jobs
from .account_folder import AccountReport, load_account, write_account
from .damage import refusing_damage
from .description import Description
from .format_1 import is_format_1, upgrade_run
from .labels import numbered
from .pages.account import OVERVIEW, draw_account
from .pages.overview import draw_overview
from .pages.tearsheet import draw_sheet, sheet_for, sheet_path
from .run import Run
from .statistics.listings import audit_records
from .studies.side_by_side import side_by_side
from .tables import NEW_IN_FORMAT_2, UNNAMED_INDEX, SideBySide, table_names, table_path

_TEXT = (
    *("book", "symbol", "side", "reason", "kind", "severity", "detail", "sector", "fate", "horizon"),
    *("level", "factor", "grouping", "sentence", "name", "centre"),
)
_FIGURES = ("verdict", "outcome", "sessions_per_year", "null_draws", "index_name")


def write_run(
    run: Run, out: Path | str, *, config: str = "", jobs: int | None = None, account: AccountReport | None = None
) -> Path:
    """Make `out` a run folder, whole or not at all, and return it; or one beside it, if a file in `out` is in use.

    `config` is the text of its ``config.toml``, and `jobs` limits the workers that draw the tear-sheets. With the
    `account` that made the run, the folder opens on that, and the overview is a second page.
    """
    manifest = {name: getattr(run, name) for name in _FIGURES} | run.description.to_manifest()
    manifest["trading"] = run.settings.model_dump(mode="json", exclude_none=True)
    manifest["audit"] = audit_records(run.audit)
    with (
        new_run_folder(Path(out), manifest) as new,
        _drawing(run, new.draft, _sheets_of(run, None), set(), jobs, account),
    ):
        if account is not None:
            write_account(account, new.draft)
        write_text(new.draft / "config.toml", config)
        for name in table_names(Run):
            table = run.returns.reset_index() if name == "returns" else getattr(run, name)
            write_csv(table, new.draft / table_path(name))
    return new.folder


def load_run(folder: Path | str) -> Run:
    """The run that `write_run` saved in `folder`. In a folder of format 1, the tables that came later are empty."""
    folder = Path(folder).expanduser()
    manifest = read_manifest(folder)
    if "trading" not in manifest:
        raise InputError(f"{folder} is not a backtest's run folder. Name one from backtest, demo or paper status.")
    is_old = is_format_1(manifest)
    saved = [name for name in table_names(Run) if not (is_old and name in NEW_IN_FORMAT_2)]
    with refusing_damage(folder, "backtest"):
        tables: dict[str, Any] = {
            name: read_csv(folder / table_path(name), text=_TEXT, dates=("date", "as_of")) for name in saved
        }
        tables["returns"] = tables["returns"].set_index("date")
        if is_old:
            tables = upgrade_run(tables, manifest["trading"]["direction"])
            manifest["index_name"] = UNNAMED_INDEX
        return Run(
            settings=TradingSettings(**manifest["trading"]),
            description=Description.from_manifest(manifest),
            **{name: manifest[name] for name in _FIGURES},
            **tables,
        )


def redraw_run(folder: Path | str, *, book: str | None = None, jobs: int | None = None) -> Run:
    """Draw the pages again from the folder alone, and return its run.

    `book` chooses the tear-sheets: a kind such as ``sell``, or one book such as ``sell_0.06``. Other sheets stay.
    """
    folder = Path(folder).expanduser()
    run = load_run(folder)
    with refusing_damage(folder, "backtest"):
        books, account = _sheets_of(run, book), load_account(folder)
    drawn = {name for name in run.summary["book"] if (folder / sheet_path(name)).exists()}
    with (
        added_to_run_folder(folder) as draft,
        refusing_damage(folder, "backtest"),
        _drawing(run, draft, books, drawn, jobs, account),
    ):
        return run


def compare_runs(runs: Iterable[Run | Path | str] | Mapping[str, Run | Path | str]) -> SideBySide:
    """Set finished runs, or their folders, side by side. `write_study` saves the result with its page.

    A dict names the runs. Otherwise a folder goes by its own name, and a `Run` by its number.
    """
    if isinstance(runs, Mapping):
        names, given = [str(name) for name in runs], list(runs.values())
    else:
        given = list(runs)
        names = numbered(["run" if isinstance(run, Run) else Path(run).resolve().name for run in given])
    loaded = [run if isinstance(run, Run) else load_run(run) for run in given]
    return side_by_side(dict(zip(names, loaded, strict=True)))


def _sheets_of(run: Run, book: str | None) -> list[str]:
    books = run.summary.set_index("book")
    kinds = books["kind"].unique()
    chosen = books.index[(books["kind"] == (book or kinds[0])) | (books.index == book)]
    if chosen.empty:
        raise InputError(
            f"--book cannot be {book!r}: this run traded {', '.join(kinds)}. "
            "Choose one of those, or run the backtest again with --books."
        )
    return list(chosen)


@contextmanager
def _drawing(
    run: Run, draft: Path, books: list[str], drawn: set[str], jobs: int | None, account: AccountReport | None
) -> Iterator[None]:
    """Write the pages into `draft`. Workers draw the tear-sheets of `books` while the block runs."""
    overview = "index.html" if account is None else OVERVIEW
    sheets = [sheet_for(run, book, overview) for book in books]
    pages = run_jobs(draw_sheet, sheets, total=len(sheets), label="Drawing tear-sheets", workers=jobs)
    yield
    write_text(draft / overview, draw_overview(run, sheets={*books, *drawn}))
    if account is not None:
        write_text(draft / "index.html", draw_account(account, run.description, run.verdict))
    for book, page in zip(books, pages, strict=True):
        write_text(draft / sheet_path(book), page)
