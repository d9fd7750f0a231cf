"""What commands print. Users' text is never read as markup."""

from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    import pandas as pd


def show_table(table: "pd.DataFrame") -> None:
    """Print a table whose cells are already formatted. A narrow terminal never splits a number."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD)
    for position, name in enumerate(table.columns):
        grid.add_column(Text(str(name)), justify="right" if position else "left", overflow="fold")
    for row in table.itertuples(index=False):
        grid.add_row(*(Text(str(cell)) for cell in row))
    console = Console()
    console.width = max(console.width, console.measure(grid, options=console.options.update(width=160)).maximum)
    console.print(grid)


def show_audit(findings: "pd.DataFrame") -> None:
    wrong, doubtful = (int((findings["severity"] == severity).sum()) for severity in ("wrong", "doubtful"))
    if wrong or doubtful:
        say(f"Data audit: {wrong} wrong and kept out, {doubtful} doubtful and left in. `data check` lists them.")


def say(text: str) -> None:
    typer.echo(text)
