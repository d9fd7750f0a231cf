"""The ``clusterpick paper`` commands. Each calls its Python function, and prints the result."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ...console import say
from . import functions, printing
from .settings import PaperSettings

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The account's folder.")]
Amount = Annotated[float, typer.Argument(metavar="AMOUNT", help="A sum of money, such as 5000.")]
Json = Annotated[bool, typer.Option("--json", help="Print the same as one JSON object, for a script.")]
DateOrder = Annotated[str | None, typer.Option(metavar="ORDER", help="For 01/02/2020 in the file: dmy, mdy or ymd.")]
Decimal = Annotated[str | None, typer.Option(metavar="MARK", help="The file's decimal mark: point or comma.")]


def init(settings: PaperSettings, folder: Folder) -> None:
    """Open a paper account for one book."""
    settings = functions.open_new_account(folder, settings)
    start = settings.start or "the session after its first run"
    rules = f" under the rules of {settings.market_record.name}" if settings.market else ""
    say(f"Opened {folder}: {settings.book_name}{rules}, trading from {start}.")
    say(f"After each close, run: clusterpick paper run {folder}")


def run(
    folder: Folder,
    as_of: Annotated[str | None, typer.Option(metavar="DATE", help="Run as after this day's close.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the orders, and change nothing.")] = False,
    accept_gaps: Annotated[
        bool, typer.Option("--accept-gaps", help="Go on although over a third of the stocks have no price today.")
    ] = False,
    accept_positions: Annotated[
        bool, typer.Option("--accept-positions", help="Take Alpaca's positions as right where they differ.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Update prices, book the last fills, mark the account, rebalance if it is due, and place the next orders."""
    day = functions.paper_run(
        folder, as_of, dry_run=dry_run, accept_gaps=accept_gaps, accept_positions=accept_positions
    )
    if as_json:
        printing.show_json(day, dry_run=dry_run)
        return
    printing.show_day(day)
    if dry_run:
        say("Dry run: nothing was changed or sent.")


def status(
    folder: Folder,
    out: Annotated[Path | None, typer.Option(help="Also write a run folder that opens on the account.")] = None,
    as_json: Json = False,
) -> None:
    """Show the positions, the open orders and the return against the equal-weight index."""
    standing = functions.paper_status(folder, out)
    if as_json:
        printing.show_json(standing)
        return
    printing.show_status(standing, folder)
    if out:
        say(f"Open {out / 'index.html'}")


def fills(
    folder: Folder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="date, symbol, side, shares, price and fees.")],
    date: Annotated[str | None, typer.Option("--date", metavar="DATE", help="The day, if the file has none.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Correct the fills of the same stocks and days; 0 shares removes them.")
    ] = False,
    add: Annotated[bool, typer.Option("--add", help="Add to the fills of the same stocks and days.")] = False,
    date_order: DateOrder = None,
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Record the fills of a manual account: an edited order list, or a broker's export."""
    reading = {"date_order": date_order, "decimal": decimal}
    recorded = functions.paper_fills(folder, file, date=date, replace=replace, add=add, **reading)
    (printing.show_json if as_json else printing.show_fills)(recorded)


def reconcile(
    folder: Folder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="symbol and shares, for every position.")],
    cash: Annotated[float, typer.Option(metavar="AMOUNT", help="The statement's cash.")],
    difference: Annotated[
        str | None, typer.Option(metavar="KIND", help="Count the change in value as profit, or as a transfer.")
    ] = None,
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Set the positions and cash to a broker's statement, or start an account with holdings."""
    done = functions.paper_reconcile(folder, file, cash, difference=difference, decimal=decimal)
    (printing.show_json if as_json else printing.show_reconciliation)(done)


def deposit(folder: Folder, amount: Amount) -> None:
    """Add cash at the last marked close. It is not a gain."""
    standing = functions.paper_deposit(folder, amount)
    say(f"Deposited {amount:,.2f}. {printing.balance(standing)} The next rebalance invests it.")


def withdraw(folder: Folder, amount: Amount) -> None:
    """Take out cash at the last marked close. It is not a loss."""
    standing = functions.paper_withdraw(folder, amount)
    say(f"Withdrew {amount:,.2f}. {printing.balance(standing)}")


def set_options(
    changes: Annotated[dict[str, Any], PaperSettings],
    folder: Folder,
    unset: Annotated[str, typer.Option(metavar="NAMES", help="Options to put back to their defaults.")] = "",
) -> None:
    """Change options from the next rebalance on. The account records what changed, and when."""
    defaults = {name.strip().lstrip("-").replace("-", "_"): None for name in unset.split(",") if name.strip()}
    earlier = len(functions.paper_status(folder).changes)
    printing.show_changes(functions.paper_set(folder, **changes | defaults), earlier)


def close(folder: Folder) -> None:
    """Sell everything from the next session, then stop. The record stays readable."""
    standing = functions.paper_close(folder)
    if standing.closed:
        say(f"The account is closed, with {standing.cash:,.2f} in cash.")
        return
    printing.show_orders(standing.orders)
    say(f"The latest list in {folder / 'order-lists'} has these orders.")
    say(f"Go on with `clusterpick paper run {folder}` until it says that the account is closed.")


def rename(
    folder: Folder,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The symbol that the account has.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The symbol that the prices have now.")],
) -> None:
    """Follow a stock to its new ticker, where a run has not done so by itself."""
    say(printing.balance(functions.paper_rename(folder, old, new)))


COMMANDS: dict[str, Callable[..., None]] = {
    "init": init,
    "run": run,
    "status": status,
    "fills": fills,
    "reconcile": reconcile,
    "deposit": deposit,
    "withdraw": withdraw,
    "set": set_options,
    "rename": rename,
    "close": close,
}
