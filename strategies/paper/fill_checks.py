"""Fills that cannot have happened. Each refusal names the row."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from ...feeds import calendar
from ...feeds.panel import Panel
from ...support.errors import InputError
from .account import PaperAccount
from .database import rows_of, to_text
from .sessions import following_session, latest_today

_PRICE_TOLERANCE = 0.05
# Before the prices have a fill's day, only a slip of the pen can be told from a real move.
_TOLERANCE_WITHOUT_THE_DAY = 0.35
_MOST_FEE_SHARE, _MOST_FLAT_FEE = 0.1, 100.0

log = logging.getLogger(__name__)


def check_dates(account: PaperAccount, fills: pd.DataFrame) -> None:
    """Refuse what is wrong whatever the prices."""
    market = account.settings.market_record
    today = latest_today(market)
    query = "SELECT min(session) FROM snapshots"
    opened = pd.Timestamp(account.database.value(query))
    for fill in rows_of(fills):
        if fill.date > today:
            raise _refusal(fill, f"{fill.date:%Y-%m-%d} is after today", "Correct the date")
        if fill.date <= opened:
            problem = f"the account books your fills only after {opened:%Y-%m-%d}"
            raise _refusal(fill, problem, "Delete the row; `paper reconcile` enters earlier holdings")
        if market.calendar and calendar.sessions(market, fill.date, fill.date).empty:
            raise _refusal(fill, f"the market was shut on {fill.date:%Y-%m-%d}", "Correct the date")
        if fill.shares % 1:
            raise _refusal(fill, f"{fill.shares:g} is not a whole number of shares", "Round it")


def check_fees(fills: pd.DataFrame) -> None:
    """Refuse fees that no broker charges, as when a trade's amount has slipped into their column."""
    for fill in rows_of(fills):
        amount = fill.shares * fill.price
        if abs(fill.fees) > _MOST_FEE_SHARE * amount + _MOST_FLAT_FEE:
            raise _refusal(fill, f"fees of {fill.fees:,.2f} are too high for a trade of {amount:,.2f}", "Correct them")


def check_prices(account: PaperAccount, fills: pd.DataFrame, panel: Panel, restatements: pd.DataFrame) -> None:
    """`restatements` say what the vendor has divided a stock's prices by, after the close of each `session`."""
    following = following_session(account.settings.market_record, panel.dates, panel.dates[-1])
    for fill in rows_of(fills):
        if fill.date > following:
            problem = f"the prices end on {panel.dates[-1]:%Y-%m-%d}, well before {fill.date:%Y-%m-%d}"
            raise _refusal(fill, problem, "Correct the date, or bring the prices up to date")
        if fill.date != following and fill.date not in panel.dates:
            raise _refusal(fill, f"the market was shut on {fill.date:%Y-%m-%d}", "Correct the date")
        if fill.symbol not in panel.symbols:
            raise _refusal(fill, f"there are no prices for {fill.symbol}", "Check the symbol, or delete the row")
        since = (restatements["symbol"] == fill.symbol) & (restatements["session"] >= to_text(fill.date))
        if wrong_price := _price_problem(fill, panel, float(restatements["factor"][since].to_numpy(float).prod())):
            raise _refusal(fill, wrong_price, "Check the price and the date")


def warn_of_fill_prices(account: PaperAccount, panel: Panel, marked: pd.Timestamp) -> None:
    """Check the fills after the close `marked` again, as they may have been recorded before their prices came."""
    clause = "WHERE NOT replaced AND date > ? AND date <= (SELECT session FROM account) ORDER BY rowid"
    for fill in rows_of(account.database.table("fills", clause, to_text(marked))):
        if problem := _price_problem(fill, panel):
            log.warning("%s: %s. If it is a mistake, correct it with `paper fills --replace`.", fill.origin, problem)


def _price_problem(fill: Any, panel: Panel, restated_by: float = 1.0) -> str | None:
    """Why the fill's price cannot be right, if it cannot. `fill` has a date, a symbol and a price."""
    stock = panel.symbols.get_loc(fill.symbol)
    stop = int(panel.dates.searchsorted(fill.date, side="right"))
    closes = panel.close[:stop, stock]
    last_closes = closes[~np.isnan(closes)][-2:].tolist()
    if not last_closes:
        return f"there is no price for {fill.symbol} by then"
    if panel.dates[stop - 1] == fill.date and not np.isnan(closes[-1]):
        bar = [getattr(panel, name)[stop - 1, stock] for name in ("open", "high", "low", "close")]
        has_range = not np.isnan(bar[1] + bar[2])
        known = bar if has_range else [*bar, *last_closes]  # the day may have begun at the close before it
        tolerance, source = _PRICE_TOLERANCE, "that day's range"
    else:
        known = last_closes[-1:]
        tolerance, source = _TOLERANCE_WITHOUT_THE_DAY, "its last close"
    low, high = np.nanmin(known) * restated_by, np.nanmax(known) * restated_by
    if low * (1 - tolerance) <= fill.price <= high * (1 + tolerance):
        return None
    extent = f"{low:,.2f}" if low == high else f"{low:,.2f} to {high:,.2f}"
    return f"the price {fill.price:,.10g} of {fill.symbol} is over {tolerance:.0%} away from {source}, {extent}"


def _refusal(fill: Any, problem: str, remedy: str) -> InputError:
    return InputError(f"{fill.where}: {problem}, so nothing was recorded. {remedy}.")
