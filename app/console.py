"""What commands print. Users' text is never read as markup."""

import typer
lazy import pandas as pd
lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text


def show_table(table: pd.DataFrame) -> None:
    """Print a table whose cells are already formatted. A narrow terminal never splits a number."""
    grid = Table(box=box.SIMPLE_HEAD)
    for position, name in enumerate(table.columns):
        grid.add_column(Text(str(name)), justify="right" if position else "left", overflow="fold")
    for row in table.itertuples(index=False):
        grid.add_row(*(Text(str(cell)) for cell in row))
    console = Console()
    console.width = max(console.width, console.measure(grid, options=console.options.update(width=160)).maximum)
    console.print(grid)


def show_audit(findings: pd.DataFrame) -> None:
    wrong, doubtful = (int((findings["severity"] == severity).sum()) for severity in ("wrong", "doubtful"))
    if wrong or doubtful:
        say(f"Data audit: {wrong} wrong and kept out, {doubtful} doubtful and left in. `data check` lists them.")


def say(text: str) -> None:
    typer.echo(text)
