"""The day's run: bring an account up to the last close, and place the next session's orders."""

import logging
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Protocol

import pandas as pd

from ...feeds.findings import some_of
from ...feeds.panel import Panel
from ...signals.cache import FitCache
from ...signals.ranking import Signal
from ...signals.schedule import DAY, Rebalance, schedule
from ...signals.walk_forward import next_signal
from ...support.errors import ClusterpickError, InputError
from ..engine.state import BrokerState
from .database import Ledger
from .prices import covering, symbols_of
from .sessions import check_complete, following_session, last_session_by, run_day
from .settings import AccountSettings
from .steps import Stepper

log = logging.getLogger(__name__)


class PriceSource(Protocol):
    def __call__(self, since: pd.Timestamp, day: pd.Timestamp, also: Collection[str]) -> Panel:
        """Prices up to `day` at least, enough for a signal on `since`, with the stocks in `also` if they have any."""


@dataclass(frozen=True, eq=False)
class PaperDay:
    """What one run did, or in a dry run would do."""

    session: date | None
    """The account's last close; None until its first signal."""
    value: float
    marked: int
    """How many sessions this run added."""
    rebalanced: bool
    orders: pd.DataFrame
    """symbol, side, shares, price, status: the orders for the next session."""
    order_list: Path | None = None
    """The file to enter by hand, if this run wrote one."""


def run_account(
    ledger: Ledger,
    settings: AccountSettings,
    prices: PriceSource,
    folder: Path | None,
    *,
    as_of: date | None = None,
    cache: FitCache | None = None,
    accept_positions: bool = False,
) -> PaperDay:
    """Run the account up to `as_of`. Without a `folder` it is a dry run, and `ledger` must be a copy."""
    day, before, sessions = run_day(settings.market_record, as_of), ledger.state(), ledger.sessions()
    if before is not None and day.date() < before.session:
        return _outcome(ledger, settings, before, sessions)
    signals = [ledger.signal(rebalance) for rebalance in ledger.rebalances(2)]
    if len(signals) > 1 and signals[-1].as_of < sessions[-1]:
        del signals[0]
    since = signals[0].as_of if signals else min(pd.Timestamp(settings.start or day), day)
    held = [stock.symbol for stock in before.stocks] if before else []
    known = {*held, *symbols_of(signals)}
    panel = prices(since, day, known)
    today = last_session_by(settings.market_record, panel.dates, day)
    following = following_session(settings.market_record, panel.dates, today)
    if settings.start is None:
        settings = settings.model_copy(update={"start": following.date()})
    start = pd.Timestamp(settings.start or following)
    if following < start and before is None:
        return _outcome(ledger, settings, before, sessions)
    marked = sessions[-1] if before else last_session_by(settings.market_record, panel.dates, start - DAY)
    check_complete(settings.market_record, panel, marked, day)
    panel = _as_recorded(panel.until(today), sessions[sessions >= since], known, held)

    ahead = panel.dates[panel.dates > marked].union(pd.DatetimeIndex([following]))
    planned = schedule((sessions if before else pd.DatetimeIndex([marked])).union(ahead), settings, start)
    # Where a holiday was not foreseen, the same period may be planned at two closes, or two periods at one.
    taken = ledger.rebalances(1)
    due = [new for new in planned if all(new.first_day > old.first_day and new.as_of > old.as_of for old in taken)]
    _warn_of_findings(panel, marked, held)

    if settings.broker == "builtin":
        stepper = Stepper(ledger, settings, panel, folder)
        _catch_up(stepper, due, signals, cache, trade=True)
    else:
        from .alpaca_desk import AlpacaDesk

        with AlpacaDesk(ledger, settings, panel, folder) as desk:
            desk.settle(missed=len(due))
            _catch_up(stepper := desk, due, signals, cache, trade=False)
            desk.trade(signals, accept_positions=accept_positions)
    return _outcome(ledger, stepper.settings, before, sessions, stepper.order_list)


def open_orders(ledger: Ledger, settings: AccountSettings) -> pd.DataFrame:
    """symbol, side, shares, price, status: the orders for the session after the last close."""
    orders = ledger.table("pending")
    waiting = orders.pop("waiting").astype(bool)
    if settings.broker == "builtin":
        return orders.assign(status=waiting.map({True: "waits for cash", False: "next open"}))
    query = (
        "SELECT symbol, abs(shares), status FROM tickets WHERE session = (SELECT session FROM account) ORDER BY rowid"
    )
    wanted, sent, statuses = dict(zip(orders["symbol"], orders["shares"], strict=True)), Counter[str](), {}
    for symbol, shares, status in ledger.execute(query):
        sent[symbol] += shares
        statuses[symbol] = status if sent[symbol] >= wanted.get(symbol, 0) else f"{status} for {sent[symbol]:,}"
    return orders.assign(status=[statuses.get(symbol, "waits") for symbol in wanted])


def _catch_up(
    stepper: Stepper, due: list[Rebalance], signals: list[Signal], cache: FitCache | None, *, trade: bool
) -> None:
    """A step to each rebalance that is due, whose signal joins `signals`, and one to the panel's last close."""
    ledger, settings, panel = stepper.ledger, stepper.settings, stepper.panel
    for rebalance in due:
        fitted = None if rebalance.refit else ledger.signal(*ledger.rebalances(1, refits=True))
        signal = next_signal(panel, rebalance, settings, fitted, cache=cache)
        if signal.symbols.empty:
            problem = f"No stock is eligible on {signal.as_of:%Y-%m-%d}. Check the members and the prices' history."
            if not signals:
                raise InputError(problem)
            log.warning("%s The account goes to cash.", problem)
        with ledger.transaction():
            if not signals:
                ledger.save_options(start=str(settings.start), cash=settings.cash)
            signals[:] = *signals[-2:], signal
            ledger.add_signal(rebalance, signal)
            stepper.step(rebalance.as_of, signals, trade=trade)
    if (state := ledger.state()) and state.session < panel.dates[-1].date():
        with ledger.transaction():
            stepper.step(panel.dates[-1], signals, trade=False)


def _as_recorded(panel: Panel, sessions: pd.DatetimeIndex, known: set[str], held: list[str]) -> Panel:
    """A stock or a session that has left the prices has no bars. If most stocks have, these are the wrong prices."""
    gone = known.difference(panel.symbols.tolist())
    if 2 * len(gone) > max(len(known), 2):
        raise ClusterpickError(
            f"The prices lack most of the account's stocks ({some_of(sorted(gone))}), so nothing was done. Add them."
        )
    if unpriced := sorted(gone.intersection(held)):
        log.warning("The prices no longer have %s. Until they do, the last price stands.", some_of(unpriced))
    return covering(panel, gone, panel.dates.union(sessions[sessions > panel.dates[0]]))


def _warn_of_findings(panel: Panel, marked: pd.Timestamp, held: list[str]) -> None:
    found = panel.findings
    new = (pd.to_datetime(found["date"]) > marked) & (found["severity"] != "note") & found["symbol"].isin(held)
    for day, symbol, detail in found.loc[new, ["date", "symbol", "detail"]].itertuples(index=False):
        log.warning("%s on %s: %s", symbol, day.date(), detail)


def _outcome(
    ledger: Ledger,
    settings: AccountSettings,
    before: BrokerState | None,
    sessions: pd.DatetimeIndex,
    order_list: Path | None = None,
) -> PaperDay:
    state, orders = ledger.state(), open_orders(ledger, settings)
    if state is None:
        return PaperDay(None, settings.cash, 0, False, orders)
    last = f"{sessions[-1]:%Y-%m-%d}" if len(sessions) else ""
    (marked,) = ledger.execute("SELECT count(*) FROM daily WHERE date > ?", [last]).fetchone()
    rebalanced = state.rebalanced != (before and before.rebalanced)
    return PaperDay(state.session, state.value, marked, rebalanced, orders, order_list)
