"""The paper commands as Python functions.

Each takes the account's folder first. Those that read prices take `prices`, `members`, `sectors` and the other data
options as keywords, which stand in for the account's own in that call and may be tables, as in `backtest`. An account
that was opened with a `broker`, `score` or `books` object of your own needs that keyword again too.
"""

import datetime
from pathlib import Path
from typing import Any, Literal

lazy import pandas as pd

from ....feeds.settings import DataSettings
from ....support.errors import InputError
from ...keywords import shows_keywords
from ...unused import check_all_used
from .settings import APPLY_AT_ONCE, DayOptions, PaperSettings, check_settings, merged, stored_form
lazy from ....feeds.files.records import read_fills, read_positions
lazy from ....feeds.symbols import normalise_symbol
lazy from ....reports.labels import make_labels
lazy from ....signals.clustering.cache import open_cache
lazy from ....strategies.paper.brokers.base import PaperBroker
lazy from ....strategies.paper.brokers.catalogue import find_broker
lazy from ....strategies.paper.changes import change_options, close_account, deposit, withdraw
lazy from ....strategies.paper.database import create_database
lazy from ....strategies.paper.evening import PaperDay
lazy from ....strategies.paper.fills import Mode, RecordedFills, record_fills
lazy from ....strategies.paper.renames import rename
lazy from ....strategies.paper.run import Sources, run_account
lazy from ....strategies.paper.statements import Reconciliation, reconcile
lazy from ....strategies.paper.status import PaperStatus, read_status
lazy from ....support.workers import on_scheduler
lazy from ...data import Data
lazy from .opening import opened
lazy from .report import write_report

# Any call may bring data of its own, and the Python objects that an account cannot store.
_NOT_FOR_ONE_CALL = PaperSettings.model_fields.keys() - {*DataSettings.model_fields, "score", "books", "broker"}
_takes_data = shows_keywords(PaperSettings, without=_NOT_FOR_ONE_CALL, takes_tables=True)


@shows_keywords(PaperSettings, without=("rebalance_on",), show_defaults=True)
def paper_init(folder: Path | str, **options: Any) -> PaperSettings:
    """Open an account in `folder`, and return its settings as they are stored. An existing account is never changed.

    The keywords are the command's options. `broker` may also be a `PaperBroker` of your own.
    """
    broker = None if isinstance(options.get("broker", ""), str) else options["broker"]
    settings = PaperSettings(**options | ({"broker": broker.name} if broker else {}))
    check_all_used("paper_init", settings, options)
    return open_new_account(Path(folder), settings, broker)


def open_new_account(folder: Path, settings: PaperSettings, given_broker: PaperBroker | None = None) -> PaperSettings:
    broker = find_broker(settings.broker, given_broker)
    check_settings(settings, broker, dict(settings))
    if settings.prices is not None:
        settings = settings.for_prices(Data(settings, {}).panel())
        check_settings(settings, broker, {})  # the prices may have decided the market
    stored = stored_form(settings)
    create_database(folder.expanduser(), stored)
    return PaperSettings(**stored)


@_takes_data
def paper_run(
    folder: Path | str,
    as_of: datetime.date | str | None = None,
    *,
    dry_run: bool = False,
    accept_gaps: bool = False,
    accept_positions: bool = False,
    **data: Any,
) -> "PaperDay":
    """Bring the account up to the last close, and place the next session's orders.

    Parameters
    ----------
    as_of : Run as after that day's close. Later prices are not used.
    dry_run : Show what would happen, and leave the account and its broker as they are.
    accept_gaps : Go on although over a third of the stocks have no price today.
    accept_positions : Take Alpaca's positions as right where they differ from the account's.
    """
    day = DayOptions(as_of=as_of).as_of  # type: ignore[arg-type]
    with opened(folder, data, copy=dry_run) as it, on_scheduler(it.settings.scheduler):
        if accept_positions and it.broker.takes_statements:
            raise InputError("--accept-positions is for Alpaca. Set this account's positions with `paper reconcile`.")
        sources = Sources(
            it.prices,
            labels=lambda panel: make_labels(panel, it.settings),
            renames=lambda: it.data.renames(),
            cache=open_cache(it.settings.cache),
        )
        return run_account(
            it.account, it.broker, sources, as_of=day, accept_gaps=accept_gaps, accept_positions=accept_positions
        )


@_takes_data
def paper_status(folder: Path | str, out: Path | str | None = None, **data: Any) -> "PaperStatus":
    """Where the account stands at its last marked close. It answers while another command is at work.

    With `out`, also write a run folder that opens on the account. Only that reads prices.
    """
    with opened(folder, data, copy=True) as it:
        status = read_status(it.account, it.broker)
        if out is not None:
            return write_report(it, status, Path(out).expanduser())
        return status


@_takes_data
def paper_fills(
    folder: Path | str,
    file: "Path | str | pd.DataFrame",
    *,
    date: datetime.date | str | None = None,
    replace: bool = False,
    add: bool = False,
    **data: Any,
) -> "RecordedFills":
    """Record the fills of a manual account, all or none, before or after the run that marks their session.

    Parameters
    ----------
    file : date, symbol, side, shares, price and fees: an edited order list, a broker's export, or a DataFrame. Rows
        that were recorded before are passed over.
    date : The day of the fills, for a file without dates.
    replace : The rows take the place of all fills of the same stocks on the same days. 0 shares removes them.
    add : The rows are further fills, even if the file looks like an edited copy of an earlier one.
    """
    if replace and add:
        raise InputError("--replace corrects fills, and --add adds to them. Give one of the two.")
    mode: Mode = "replace" if replace else "add" if add else None
    day = DayOptions(date=date).date  # type: ignore[arg-type]
    reading = _take_reading_options(data)
    with opened(folder, data) as it:
        rows = read_fills(file, it.settings.market_record, **reading)
        if day is not None:
            if rows["date"].notna().all() and len(rows):
                raise InputError("--date is for a file without dates, and every row of this one has its own. Drop it.")
            rows["date"] = pd.to_datetime(rows["date"]).fillna(pd.Timestamp(day))
        if len(undated := rows["where"][rows["date"].isna()]):
            raise InputError(f"{undated.iloc[0]} has no date, so nothing was recorded. Fill it in, or give --date.")
        name = "" if isinstance(file, pd.DataFrame) else Path(file).name
        return record_fills(it.account, it.broker, rows, name, it.prices, mode)


@_takes_data
def paper_reconcile(
    folder: Path | str,
    file: "Path | str | pd.DataFrame",
    cash: float,
    *,
    difference: Literal["profit", "transfer"] | None = None,
    **data: Any,
) -> "Reconciliation":
    """Set the positions and the cash at the last marked close to a broker's statement.

    Before the first run, this is how an account starts with holdings.

    Parameters
    ----------
    file : symbol and shares, as a file or a DataFrame. It needs a row for each position, with 0 if that is gone.
    cash : The statement's cash.
    difference : Whether the change in the account's value is `profit`, or a `transfer` that the returns leave out.
        By default it is profit up to 5% of the account.
    """
    if difference not in (None, "profit", "transfer"):
        raise InputError(f"--difference cannot be {difference!r}: choose profit or transfer.")
    reading = _take_reading_options(data)
    with opened(folder, data) as it:
        rows = read_positions(file, it.settings.chosen_market, **reading)
        return reconcile(it.account, it.broker, rows, _money(cash), it.prices, difference)


def paper_deposit(folder: Path | str, amount: float, *, broker: PaperBroker | None = None) -> PaperStatus:
    """Add cash at the last marked close. It is no gain, and the next rebalance invests it. Returns the new status."""
    with opened(folder, {"broker": broker}) as it:
        deposit(it.account, it.broker, _money(amount))
        return read_status(it.account, it.broker)


def paper_withdraw(folder: Path | str, amount: float, *, broker: PaperBroker | None = None) -> PaperStatus:
    """Take out free cash at the last marked close. It is no loss. Returns the new status."""
    with opened(folder, {"broker": broker}) as it:
        withdraw(it.account, it.broker, _money(amount))
        return read_status(it.account, it.broker)


@shows_keywords(PaperSettings, without=("rebalance_on",))
def paper_set(folder: Path | str, **options: Any) -> "PaperStatus":
    """Change options from the next rebalance on, and return the new status, whose `changes` lists them.

    Options that say where the prices come from apply at once. None brings back an option's default.
    """
    own_broker = None if isinstance(options.get("broker") or "", str) else options.pop("broker")
    if not options:
        raise InputError("Name an option to change, such as --thresholds 0.08.")
    with opened(folder, {"broker": own_broker}) as it:
        settings = PaperSettings(**merged(it.account.next_options() or it.account.options, options))
        broker = find_broker(settings.broker, own_broker)
        check_all_used("paper_set", settings, options)
        check_settings(settings, broker, options)
        if state := it.account.state():
            settings.for_prices(stock.symbol for stock in state.stocks)  # refuses a US market for A-shares
        change_options(it.account, stored_form(settings), APPLY_AT_ONCE, it.broker)
        return read_status(it.account, broker)


def paper_close(folder: Path | str, *, broker: PaperBroker | None = None) -> PaperStatus:
    """Sell everything from the next session, and take no more signals. Returns the new status.

    Go on with `paper_run` until the status is `closed`. The record stays readable.
    """
    with opened(folder, {"broker": broker}) as it:
        close_account(it.account, it.broker)
        return read_status(it.account, it.broker)


@_takes_data
def paper_rename(folder: Path | str, old: str, new: str, **data: Any) -> "PaperStatus":
    """Follow a stock from its `old` ticker to its `new` one, with its position and history. Returns the new status."""
    with opened(folder, data) as it:
        market = it.settings.market_record
        rename(it.account, normalise_symbol(old, market), normalise_symbol(new, market), it.prices)
        return read_status(it.account, it.broker)


def _take_reading_options(data: dict[str, Any]) -> dict[str, Any]:
    """Take out the keywords that are about the owner's file. The account's own are about its prices."""
    return {name: data.pop(name) for name in ("date_order", "decimal") if name in data}


def _money(amount: Any) -> float:
    try:
        return float(amount)
    except TypeError, ValueError:
        raise InputError(f"{amount!r} is not an amount of money. Write it as 5000 or 1250.40.") from None
