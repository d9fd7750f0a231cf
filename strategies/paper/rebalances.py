"""When an account rebalances, and the signal that it takes then."""

import json
import logging
from dataclasses import replace
from datetime import date

import pandas as pd

from ...feeds import calendar
from ...feeds.panel import Panel
from ...signals.books.catalogue import check_pool_sizes
from ...signals.clustering.cache import FitCache
from ...signals.clustering.settings import ModelSettings
from ...signals.ranking import Signal
from ...signals.schedule import DAY, Rebalance, schedule
from ...signals.scores.catalogue import open_score
from ...signals.scores.checks import check_signals
from ...signals.spans import longest_days
from ...signals.walk_forward import next_signal
from .account import PaperAccount
from .database import to_text
from .stored_signals import read_rebalances, read_whole_signal

_DECIDE_A_FIT = (*ModelSettings.model_fields, "train", "observe", "gap", "peers", "coverage")

log = logging.getLogger(__name__)


def due_rebalances(account: PaperAccount, sessions: pd.DatetimeIndex) -> list[Rebalance]:
    """The rebalances that the account has yet to take, among `sessions`. These begin with its first signal's."""
    anchor: str = account.database.value("SELECT anchor FROM account") or account.options["start"]
    planned = schedule(sessions, account.settings, pd.Timestamp(anchor))
    # Where a holiday was not foreseen, the same period may be planned at two closes, or two periods at one.
    taken = read_rebalances(account.database, 1)
    return [new for new in planned if all(new.first_day > old.first_day and new.as_of > old.as_of for old in taken)]


def next_rebalance(account: PaperAccount) -> date | None:
    """The close of the next signal. None before the first, once the account closes, or where the calendar ends."""
    sessions, market = account.sessions(), account.settings.market_record
    if sessions.empty or account.is_closing():
        return None
    horizon = sessions[-1] + pd.Timedelta(days=longest_days(account.settings.hold)) + calendar.LONGEST_CLOSURE / 2
    coming = calendar.sessions(market, sessions[-1] + DAY, min(horizon, calendar.last_known_day(market) or horizon))
    due = due_rebalances(account, sessions.union(coming))
    return due[0].as_of.date() if due else None


def adopt_next_options(account: PaperAccount, rebalance: Rebalance) -> Rebalance:
    """Put in force the options that waited for this rebalance. It becomes a refit if they change the clusters."""
    new, old, database = account.next_options(), account.options, account.database
    database.execute("UPDATE changes SET since = ? WHERE since IS NULL", to_text(rebalance.as_of))
    if new is None:
        return rebalance
    before = account.settings
    database.insert("earlier_options", until=to_text(rebalance.as_of), options=json.dumps(old))
    database.execute("UPDATE account SET next_options = NULL")
    account.save_options(new)
    changed = {name for name, value in account.settings if value != getattr(before, name)}
    if changed & {"hold", "refit"}:
        database.execute("UPDATE account SET anchor = ?", to_text(rebalance.first_day))
    return replace(rebalance, refit=True) if changed & {"hold", "refit", *_DECIDE_A_FIT} else rebalance


def take_signal(account: PaperAccount, panel: Panel, rebalance: Rebalance, cache: FitCache | None) -> Signal:
    """The rebalance's signal. One with nothing to rank stops the run, unless no stock at all is eligible any more."""
    settings = account.settings
    refits = read_rebalances(account.database, 1, refits=True)
    fitted = None if rebalance.refit else read_whole_signal(account, refits[0].as_of)
    signal = next_signal(panel, rebalance, settings, fitted, cache=cache)
    if signal.symbols.empty and refits:
        log.warning("No stock is eligible on %s, so the account goes to cash. Check the members.", signal.as_of.date())
    else:
        check_signals([signal], settings, open_score(settings, panel), panel.symbols)
    if not refits:
        check_pool_sizes([settings.book], [signal])
    return signal
