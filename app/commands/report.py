"""``clusterpick report``."""

from pathlib import Path
from typing import Annotated

import typer

from ..console import say


def command(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    books: Annotated[str | None, typer.Option("--books", "--book", help="Draw this book's tear-sheets.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Workers; else one for each core.")] = None,
) -> None:
    """Draw a finished run's pages again from its folder alone, or another book's tear-sheets."""
    from ...reports import redraw_run, redraw_study
    from ...reports.study_folder import STUDIES
    from ...support.folders import read_manifest

    if read_manifest(run).get("command") in STUDIES:
        redraw_study(run)
    else:
        for book in books.split(",") if books else [None]:
            redraw_run(run, book=book, jobs=jobs)
    say(f"Open {run / 'index.html'}")
