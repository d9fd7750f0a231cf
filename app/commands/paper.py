"""``clusterpick paper init``, ``run`` and ``status``."""

import datetime
import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import Field

from ...feeds.settings import DataSettings
from ...strategies.paper.settings import AccountSettings
from ...support.errors import InputError
from ...support.folders import check_destination
from ...support.options import Options
from ..console import say, show_table
from ..settings import Day, WorkSettings, config_text, holds_path

if TYPE_CHECKING:
    import pandas as pd

    from ...feeds.panel import Panel
    from ...strategies.paper.database import Ledger
    from ...strategies.paper.run import PaperDay, PriceSource
    from ...strategies.paper.status import PaperStatus
    from ..data import Data

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The account's folder.")]


class PaperSettings(DataSettings, AccountSettings, WorkSettings):
    start: Day | None = Field(default=None, description="First day traded; else the session after the first run.")


class _RunOptions(Options):
    as_of: Day | None = None


def paper_init(folder: Path | str, **options: Any) -> PaperSettings:
    """Open an account in `folder`, with the command's options as keywords. An existing account is never changed."""
    from ...strategies.backtest import check_books
    from ...strategies.paper.database import create_ledger

    settings = PaperSettings(**options)
    check_books(settings)
    saved = settings.model_dump(mode="json", exclude_none=True)
    for name in [name for name in saved if holds_path(PaperSettings, name)]:
        path = Path(saved[name]).expanduser().absolute()  # links stay links, so one may point at each day's file
        if name not in ("store", "cache") and not path.exists():
            raise InputError(f"--{name} {path} does not exist. Check the path.")
        saved[name] = os.fspath(path)
    create_ledger(Path(folder), saved)
    return PaperSettings(**saved)


def paper_run(
    folder: Path | str,
    as_of: datetime.date | str | None = None,
    *,
    dry_run: bool = False,
    accept_positions: bool = False,
    **data: Any,
) -> "PaperDay":
    """Bring the account up to the last close by `as_of`, and place the next session's orders.

    `prices`, `members` or `sectors` stand in for the account's own in this run, and may be tables, as in `backtest`.
    """
    from ...signals.cache import open_cache
    from ...strategies.paper.database import open_ledger
    from ...strategies.paper.run import run_account
    from ...support.workers import on_scheduler

    folder, day = Path(folder), _RunOptions(as_of=as_of).as_of  # type: ignore[arg-type]
    with open_ledger(folder, copy=dry_run) as ledger:
        settings = PaperSettings(**ledger.options)
        with on_scheduler(settings.scheduler):
            return run_account(
                ledger,
                settings,
                _prices(settings, _data(settings, data)),
                None if dry_run else folder,
                as_of=day,
                cache=open_cache(settings.cache),
                accept_positions=accept_positions,
            )


def paper_status(folder: Path | str, out: Path | str | None = None, **data: Any) -> "PaperStatus":
    """Where the account stands. With `out`, also write a run folder; `data` is then as for `paper_run`."""
    from ...strategies.paper.database import open_ledger
    from ...strategies.paper.status import read_status

    with open_ledger(Path(folder), copy=True) as ledger:
        settings = PaperSettings(**ledger.options)
        if out is not None:
            _write_report(ledger, settings, _data(settings, data), Path(out))
        return read_status(ledger, settings)


def init_command(settings: PaperSettings, folder: Folder) -> None:
    """Open a paper account for one book and one threshold."""
    from ...signals.selection import book_name

    paper_init(folder, **dict(settings))
    start = settings.start or "the session after its first run"
    say(f"Opened {folder}: {book_name(settings.books[0], settings.thresholds[0])}, trading from {start}.")
    say(f"After each close, run: clusterpick paper run {folder}")


def run_command(
    folder: Folder,
    as_of: Annotated[str | None, typer.Option(metavar="DATE", help="Run as after this day's close.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the orders, and change nothing.")] = False,
    accept_positions: Annotated[
        bool, typer.Option("--accept-positions", help="Take Alpaca's positions as right where they differ.")
    ] = False,
) -> None:
    """Update prices, settle the last orders, mark the account, rebalance if it is due, and place the next orders."""
    day = paper_run(folder, as_of, dry_run=dry_run, accept_positions=accept_positions)
    if day.session is None:
        say("Nothing to do yet: the first signal is taken at the last close before --start.")
        return
    done = [f"{day.marked} new session{'s' * (day.marked > 1)}"] * bool(day.marked) + ["rebalanced"] * day.rebalanced
    say(f"{day.session}: value {day.value:,.2f}; {', '.join(done) or 'no new session'}.")
    _show_orders(day.orders)
    if day.order_list:
        say(f"Order list: {day.order_list}")
    if dry_run:
        say("Dry run: nothing was changed or sent.")


def status_command(
    folder: Folder, out: Annotated[Path | None, typer.Option(help="Also write a run folder with tear-sheets.")] = None
) -> None:
    """Show the positions, the pending orders and the return against the equal-weight index."""
    status = paper_status(folder, out)
    if status.session is None:
        say(f"{status.book}: {status.cash:,.2f} in cash, and no signal yet. Run: clusterpick paper run {folder}")
        return
    say(f"{status.book} at the close of {status.session}: value {status.value:,.2f}, cash {status.cash:,.2f}.")
    say(f"Return {status.total_return:+.2%}; equal-weight index {status.equal_weight_return:+.2%}.")
    _show("Positions", status.positions)
    _show_orders(status.orders)
    if out:
        say(f"Open {out / 'index.html'}")


def _data(settings: PaperSettings, given: dict[str, Any]) -> "Data":
    from ..data import Data, take_tables

    tables = take_tables(given)
    return Data(DataSettings(**settings.model_dump(include=set(DataSettings.model_fields)) | given), tables)


def _prices(settings: PaperSettings, data: "Data") -> "PriceSource":
    from ..data import history_start

    def load(since: "pd.Timestamp", day: "pd.Timestamp", also: Collection[str]) -> "Panel":
        return data.panel(history_start(settings, since), day, also)

    return load


def _write_report(ledger: "Ledger", settings: PaperSettings, data: "Data", out: Path) -> None:
    from ...reports import study_run, write_run
    from ...strategies.paper.status import read_history
    from ..description import describe_command
    from .backtest import BacktestSettings

    check_destination(out)
    panel, signals, result = read_history(ledger, settings, _prices(settings, data))
    shared = {name: value for name, value in settings if name in BacktestSettings.model_fields}
    backtest = BacktestSettings(**shared, end=result.returns.index[-1])
    description = describe_command("backtest", panel, backtest)
    run = study_run(panel, signals, result, backtest, seed=settings.seed, index=data.index(), description=description)
    write_run(run, out, config=config_text(backtest), jobs=settings.jobs)


def _show_orders(orders: "pd.DataFrame") -> None:
    _show("Orders for the next session", orders)


def _show(title: str, table: "pd.DataFrame") -> None:
    say(f"{title}:{' none' * table.empty}")
    if not table.empty:
        formats = {"shares": "{:,.10g}", "price": "{:,.2f}", "value": "{:,.2f}"}
        show_table(table.apply(lambda column: column.map(formats.get(str(column.name), "{}").format)))
