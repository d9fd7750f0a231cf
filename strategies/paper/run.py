"""`paper run`: bring an account up to the last close, and place the next session's orders."""

import json
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pandas as pd

from ...feeds.findings import some_of
from ...feeds.panel import Panel
from ...signals.clustering.cache import FitCache
from ...signals.schedule import DAY, Rebalance
from ...support.errors import InputError
from ..backtest import check_books
from ..engine.state import StockState
from . import checks
from .account import PaperAccount
from .brokers.base import PaperBroker, is_closed
from .database import to_text
from .entries import open_books, opening_balance
from .evening import PaperDay, describe_evening
from .fill_checks import warn_of_fill_prices
from .orders import update_order_list, write_order_list
from .rebalances import adopt_next_options, due_rebalances, take_signal
from .recorded_prices import PriceSource, known_symbols, load_prices, with_recorded_sessions, with_renames
from .renames import follow_listed_renames, follow_matching_prices
from .sessions import following_session, last_session_by, run_day
from .steps import mark, trade
from .stored_signals import add_signal, current_rebalances, read_rebalances, read_whole_signal

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sources:
    """What a run needs from outside the account."""

    prices: PriceSource
    labels: Callable[[Panel], Mapping[str, str]] = lambda _: {}
    """What a reader must be told of results from these prices."""
    renames: Callable[[], pd.DataFrame] = pd.DataFrame
    """The market's ticker changes: date, old, new."""
    cache: FitCache | None = None


@dataclass(frozen=True)
class _Evening:
    panel: Panel  # up to tonight's close
    marked: pd.Timestamp  # the account's last close or, for a new account, that of its first signal
    sessions: pd.DatetimeIndex  # from the first signal's to the one after tonight


def run_account(
    account: PaperAccount,
    broker: PaperBroker,
    sources: Sources,
    *,
    as_of: date | None = None,
    accept_gaps: bool = False,
    accept_positions: bool = False,
) -> PaperDay:
    """Run the account up to the last close by `as_of`. Each rebalance is one transaction, and so is the rest."""
    before = account.state()
    evening = None
    if not is_closed(account, broker):
        with account.database.transaction():
            evening = _prepare(account, sources, as_of, accept_gaps)
    if evening is None:
        return describe_evening(account, broker, before)
    panel = evening.panel
    with broker.connect(account, panel.dates[-1]):
        order_list = _take_rebalances(account, broker, evening, sources.cache)
        _mark_to_the_end(account, broker, panel)
        broker.check_positions(account, accept=accept_positions)
        order_list = _trade_latest_signal(account, broker, evening) or order_list
        _save_notes(account, panel, sources)
        broker.send(account, account.database.table("pending").drop(columns="waiting"))
    if broker.lists_orders_daily:
        order_list = update_order_list(account, broker, evening.sessions) or order_list
    if panel.dates[-1] > evening.marked:
        warn_of_fill_prices(account, panel, evening.marked)
        for warning in checks.warnings_about_positions(account, panel, evening.marked):
            log.warning("%s", warning)
    return describe_evening(account, broker, before, order_list)


def _prepare(account: PaperAccount, sources: Sources, as_of: date | None, accept_gaps: bool) -> _Evening | None:
    """Load and check the prices. None if the day is before the account's last close, or before its first signal."""
    if account.settings.market is None:
        _settle_the_market(account, sources.prices, as_of)
    market, state = account.settings.market_record, account.state()
    day = run_day(market, as_of)
    if state is not None and day.date() < state.session:
        return None
    follow_listed_renames(account, sources.renames())
    current = current_rebalances(account.database)
    since = current[0].as_of if current else min(pd.Timestamp(account.settings.start or day), day)
    panel = load_prices(account, sources.prices, since, day, _wanted_symbols(account, since))
    account.settings.for_prices(panel)  # refuses A-shares in a US market

    today = last_session_by(market, panel.dates, day)
    following = following_session(market, panel.dates, today)
    start = pd.Timestamp(account.settings.start or following)
    if state is None:
        if following < start:
            return None
        account.use_options(start=to_text(start))  # it is stored with the first signal
    marked = pd.Timestamp(state.session) if state else last_session_by(market, panel.dates, start - DAY)
    checks.check_sessions(market, panel.dates, marked, day)

    follow_matching_prices(account, panel.until(today))
    panel, known = with_renames(account, panel), known_symbols(account, since)
    if not accept_gaps and (state is None or today > marked):
        checks.check_gaps(panel, today, known)
    if unpriced := sorted({stock.symbol for stock in _stocks(account)}.difference(panel.symbols.tolist())):
        log.warning("The prices no longer have %s. Until they do, the last price stands.", some_of(unpriced))
    panel = with_recorded_sessions(account, panel.until(today), since, known)
    if not account.is_closing():
        checks.check_score_is_fresh(account.next_settings(), panel)
    past = account.sessions() if state else pd.DatetimeIndex([marked])
    return _Evening(panel, marked, past.union(panel.dates[panel.dates > marked]).union(pd.DatetimeIndex([following])))


def _settle_the_market(account: PaperAccount, prices: PriceSource, as_of: date | None) -> None:
    """Let the prices decide a market that was left open. It is stored with the first signal."""
    day = pd.Timestamp(as_of) if as_of else run_day(account.settings.market_record, None)
    panel = prices(min(pd.Timestamp(account.settings.start or day), day), day, ())
    settings = account.settings.for_prices(panel)
    settings.market_record.check_storable()
    check_books(settings.trading)
    account.use_options(**settings.model_dump(mode="json", include={"market"}))


def _stocks(account: PaperAccount) -> list[StockState]:
    state = account.state()
    return list(state.stocks) if state else opening_balance(account)[1]


def _wanted_symbols(account: PaperAccount, since: pd.Timestamp) -> set[str]:
    query = "SELECT symbol FROM fills WHERE NOT replaced AND date > (SELECT session FROM account)"
    filled = [symbol for (symbol,) in account.database.execute(query)]
    return {*known_symbols(account, since), *filled, *(stock.symbol for stock in _stocks(account))}


def _take_rebalances(
    account: PaperAccount, broker: PaperBroker, evening: _Evening, cache: FitCache | None
) -> Path | None:
    """Take each signal that is due, and return the last order list that this wrote."""
    due = [] if account.is_closing() else due_rebalances(account, evening.sessions)
    if len(due) > 2 and not broker.trades_missed_days and account.state() is None:
        raise InputError(
            f"The account starts on {account.settings.start}, and its broker cannot trade the past. "
            "Choose a later day with `paper set --start`."
        )
    order_list = None
    while due:
        changes_options = account.next_options() is not None
        with account.database.transaction():
            order_list = _take_rebalance(account, broker, evening, due.pop(0), cache)
        if changes_options:
            due = due_rebalances(account, evening.sessions)
    return order_list


def _take_rebalance(
    account: PaperAccount, broker: PaperBroker, evening: _Evening, rebalance: Rebalance, cache: FitCache | None
) -> Path | None:
    panel, state = evening.panel.until(rebalance.as_of), account.state()
    if state is None:
        open_books(account, panel)
    elif state.session < rebalance.as_of.date():
        mark(account, broker, panel)
    rebalance = adopt_next_options(account, rebalance)
    signal = take_signal(account, evening.panel, rebalance, cache)
    add_signal(account.database, rebalance, signal)
    if not broker.trades_missed_days:
        return None
    trade(account, broker, panel, signal)
    # Written before the commit: after a kill the rebalance is taken again, and so is this.
    return write_order_list(account, evening.sessions)


def _mark_to_the_end(account: PaperAccount, broker: PaperBroker, panel: Panel) -> None:
    """An account that is closing goes a session at a time, so that its record ends when the last share is sold."""
    unmarked = panel.dates[panel.dates > pd.Timestamp(account.started_state().session)]
    for stop in unmarked if account.is_closing() else unmarked[-1:]:
        with account.database.transaction():
            mark(account, broker, panel.until(stop))
        if is_closed(account, broker):
            return


def _trade_latest_signal(account: PaperAccount, broker: PaperBroker, evening: _Evening) -> Path | None:
    """Size a signal that has not been traded yet at tonight's close."""
    (latest,) = read_rebalances(account.database, 1)
    rebalanced = account.started_state().rebalanced
    if account.is_closing() or (rebalanced is not None and rebalanced >= latest.as_of.date()):
        return None
    with account.database.transaction():
        trade(account, broker, evening.panel, read_whole_signal(account, latest.as_of))
        return write_order_list(account, evening.sessions)


def _save_notes(account: PaperAccount, panel: Panel, sources: Sources) -> None:
    """`paper status` reads no prices, so what there is to say of them is stored."""
    notes = json.dumps({"labels": dict(sources.labels(panel)), "doubts": checks.doubts_about_orders(account, panel)})
    account.database.execute("UPDATE account SET notes = ?1 WHERE notes IS NOT ?1", notes)
