"""`paper reconcile`: setting an account's positions and cash to a broker's statement."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ...feeds.findings import some_of
from ...feeds.panel import Panel
from ...signals.schedule import DAY
from ...support.errors import InputError
from ..engine.rules import MarketRules
from .account import HALF_A_CENT, RECONCILED, PaperAccount
from .brokers.base import PaperBroker
from .entries import OPENING, TRANSFER, Entry, add_entry, apply_entry, priced_stocks, statement_changes
from .orders import update_order_list
from .recorded_prices import PriceSource, known_symbols, load_prices, with_recorded_sessions
from .renames import current_symbols
from .sessions import run_day
from .stored_signals import current_rebalances

Difference = Literal["profit", "transfer"]

# Fees, taxes and prices explain a difference in value up to this share. A larger one is taken for money moved.
_LARGEST_PROFIT = 0.05


@dataclass(frozen=True, eq=False)
class Reconciliation:
    """What one `paper reconcile` did."""

    changes: pd.DataFrame
    """symbol, before, after: the positions that it changed, in shares."""
    cash: float
    value: float
    difference: float = 0.0
    """The change in the account's value."""
    counted_as: Difference | None = None
    """How the returns treat `difference`. None if nothing was recorded, or if the statement opens the account."""
    order_list: Path | None = None


def reconcile(
    account: PaperAccount,
    broker: PaperBroker,
    rows: pd.DataFrame,
    cash: float,
    prices: PriceSource,
    difference: Difference | None = None,
) -> Reconciliation:
    """Make `rows`, as `read_positions` gives them, and `cash` the account's at its last marked close."""
    if not broker.takes_statements:
        raise InputError(f"This account's positions come from {broker.name}. Use `paper run --accept-positions`.")
    if not math.isfinite(cash):
        raise InputError(f"--cash cannot be {cash}: give the statement's cash, such as 1250.40.")
    rows = rows.assign(symbol=current_symbols(account, rows["symbol"]))
    positions = {symbol: float(shares) for symbol, shares in zip(rows["symbol"], rows["shares"], strict=True) if shares}
    state = account.state()
    if state is None:
        return _open_with(account, rows, Entry(OPENING, cash, positions), prices)
    if broker.has_unbooked_fills(account):
        raise InputError("Some recorded fills have not been booked yet. Run `paper run` first, and then reconcile.")
    held = {stock.symbol: stock.shares for stock in state.stocks if stock.shares}
    if omitted := sorted(set(held).difference(rows["symbol"])):
        raise InputError(
            f"The statement has no row for {some_of(omitted, 10)}, which the account holds, so nothing was recorded. "
            f"Add each one, with 0 shares if it is gone: {omitted[0]},0"
        )
    if positions == held and abs(cash - state.cash) < HALF_A_CENT:
        return Reconciliation(_changes(held, held), state.cash, state.value, *_count_again(account, difference))

    marked, since = pd.Timestamp(state.session), current_rebalances(account.database)[0].as_of
    known = known_symbols(account, since)
    panel = load_prices(account, prices, since, marked, {*known, *positions})
    dates = panel.dates
    panel = with_recorded_sessions(account, panel.until(marked), since, known)
    _check_prices(rows[~rows["symbol"].isin(held)], panel)
    _check_shares(account, rows)
    change = statement_changes(state, Entry(RECONCILED, cash, positions), panel)[0][-1].cash
    _check_value(state.value + change)
    counted_as = difference or ("transfer" if _looks_like_money_moved(account, change) else "profit")
    entry = Entry(TRANSFER if counted_as == "transfer" else RECONCILED, cash, positions)
    with account.database.transaction():
        add_entry(account, entry)
        apply_entry(account, broker, entry, panel)
        order_list = update_order_list(account, broker, dates)
    return Reconciliation(_changes(held, positions), cash, state.value + change, change, counted_as, order_list)


def _open_with(account: PaperAccount, rows: pd.DataFrame, entry: Entry, prices: PriceSource) -> Reconciliation:
    """Before the first signal, the statement takes the place of `--cash`, and of any earlier statement."""
    quotes = {}
    if entry.positions:
        day = run_day(account.settings.market_record, None)
        if account.settings.start is not None:
            day = min(day, pd.Timestamp(account.settings.start) - DAY)
        panel = load_prices(account, prices, day, day, entry.positions).until(day)
        _check_prices(rows, panel)
        _check_shares(account, rows)
        quotes = {stock.symbol: stock.price for stock in priced_stocks(panel, list(entry.positions))}
    value = entry.amount + sum(shares * quotes[symbol] for symbol, shares in entry.positions.items())
    _check_value(value)
    with account.database.transaction():
        account.database.execute("DELETE FROM entries WHERE kind = ?", OPENING)
        add_entry(account, entry, quotes)
    return Reconciliation(_changes({}, entry.positions), entry.amount, value)


def _check_prices(rows: pd.DataFrame, panel: Panel) -> None:
    priced = panel.symbols[~np.isnan(panel.last_close[-1])]
    for where, symbol, shares in rows[["where", "symbol", "shares"]].itertuples(index=False):
        if shares and symbol not in priced:
            raise InputError(
                f"{where}: there are no prices for {symbol}, so nothing was recorded. Check the symbol, or delete the "
                "row to keep that holding outside the account."
            )


def _check_shares(account: PaperAccount, rows: pd.DataFrame) -> None:
    rules = MarketRules.of(account.settings)
    for where, shares in rows[["where", "shares"]].itertuples(index=False):
        if shares % 1 and not rules.frictionless:
            raise InputError(f"{where}: {shares:g} is not a whole number of shares, so nothing was recorded. Round it.")
        if shares < 0 and not rules.shorting:
            raise InputError(f"{where}: the rules allow no short position, so nothing was recorded. Check the sign.")


def _check_value(value: float) -> None:
    if value <= 0:
        raise InputError(f"That would make the account worth {value:,.2f}, so nothing was recorded. Check --cash.")


def _looks_like_money_moved(account: PaperAccount, change: float) -> bool:
    """An account that has never held a stock has made no profit either."""
    query = "SELECT 1 FROM orders WHERE filled > 0 UNION ALL SELECT 1 FROM actions WHERE shares != 0"
    has_held = account.database.value(query)
    return not has_held or abs(change) > _LARGEST_PROFIT * account.started_state().value


def _count_again(account: PaperAccount, difference: Difference | None) -> tuple[float, Difference | None]:
    """The same statement with `difference` typed changes how the last one at this close is counted."""
    database, kind = account.database, TRANSFER if difference == "transfer" else RECONCILED
    latest = "WHERE date = (SELECT session FROM account) AND kind IN (?, ?) {} ORDER BY rowid DESC"
    entry = database.value(f"SELECT rowid FROM entries {latest.format('')}", RECONCILED, TRANSFER)
    action = database.value(f"SELECT rowid FROM actions {latest.format('AND symbol = ?')}", RECONCILED, TRANSFER, "")
    if difference is None or entry is None or action is None:
        return 0.0, None
    with database.transaction():
        database.execute("UPDATE entries SET kind = ? WHERE rowid = ?", kind, entry)
        database.execute("UPDATE actions SET kind = ? WHERE rowid = ?", kind, action)
    return database.value("SELECT cash FROM actions WHERE rowid = ?", action), difference


def _changes(before: Mapping[str, float], after: Mapping[str, float]) -> pd.DataFrame:
    rows = [(symbol, before.get(symbol, 0.0), after.get(symbol, 0.0)) for symbol in sorted({*before, *after})]
    return pd.DataFrame([row for row in rows if row[1] != row[2]], columns=["symbol", "before", "after"])
