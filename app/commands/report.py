"""``clusterpick report``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from ...support.errors import InputError
from ..console import say
from ..settings import OutputSettings
lazy from ...reports import Run, compare_runs, read_study, redraw_run, redraw_study, write_study
lazy from ...reports.study_folder import STUDIES, Study
lazy from ...support.folders import read_manifest
lazy from ..description import show_labels


def report(
    *runs: Path | str | Run, out: Path | str | None = None, books: str | None = None, jobs: int | None = None
) -> Run | Study:
    """Draw one folder's pages again, or set several runs side by side.

    Parameters
    ----------
    runs
        One folder, whose pages are drawn again where they are. Or several backtests, as folders or `Run` objects.
    out
        The folder for the page of several runs. Without it, nothing is written for them.
    books
        For one backtest: the tear-sheets to draw, such as ``"sell"`` or ``"sell_0.06,buy_0.1"``.
    jobs
        The workers that draw tear-sheets; else one for each core.

    Returns
    -------
    What the one folder holds, or the tables of the several runs.
    """
    if len(runs) > 1:
        return _side_by_side(runs, out, books)[0]
    if not runs or not isinstance(runs[0], Path | str):
        raise InputError("report needs one run folder to draw again, or several runs to set side by side.")
    if out is not None:
        raise InputError("--out is for several runs side by side. One run's pages are drawn in its own folder.")
    return _redraw(Path(runs[0]), books, jobs)


def command(
    runs: Annotated[list[Path], typer.Argument(help="A run folder, or several to set side by side.")],
    out: Annotated[Path | None, typer.Option(help="The folder for several runs; else a new one in runs/.")] = None,
    books: Annotated[str | None, typer.Option("--books", "--book", help="Draw this book's tear-sheets.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Workers; else one for each core.")] = None,
) -> None:
    """Draw a finished run's pages again from its folder alone, or set several runs side by side."""
    drawn: Run | Study
    if len(runs) > 1:
        drawn, out = _side_by_side(runs, OutputSettings(out=out).destination("report"), books)
    else:
        drawn = report(*runs, out=out, books=books, jobs=jobs)
    show_labels(drawn.labels)
    say(f"Open {(out or runs[0]) / 'index.html'}")


def _redraw(folder: Path, books: str | None, jobs: int | None) -> Run | Study:
    made_by = read_manifest(folder).get("command")
    if made_by not in STUDIES:
        chosen: list[str | None] = [book.strip() for book in books.split(",")] if books else [None]
        drawn = [redraw_run(folder, book=book, jobs=jobs) for book in chosen]
        return drawn[-1]
    if books:
        raise InputError(f"{folder} was written by {made_by}, which has no tear-sheets. Leave out --book.")
    redraw_study(folder)
    return read_study(folder)


def _side_by_side(
    runs: Sequence[Path | str | Run], out: Path | str | None, books: str | None
) -> tuple[Study, Path | None]:
    if books:
        raise InputError("--book chooses the tear-sheets of one run. Leave it out, or name one run.")
    folders = [Path(run).resolve() for run in runs if isinstance(run, Path | str)]
    if out is not None and Path(out).resolve() in folders:
        raise InputError(f"--out {out} is one of the runs, and would be replaced. Name another folder.")
    tables = compare_runs(runs)
    return tables, None if out is None else write_study(tables, out)
