"""The orders for the next session, with their reasons, and the list of them to enter by hand."""

import hashlib
from pathlib import Path

import pandas as pd

from ...support.tables import write_csv
from ..engine.state import StockState
from .account import PaperAccount
from .brokers.base import PaperBroker
from .database import to_text
from .sessions import following_session

ORDER_LISTS = "order-lists"


def open_orders(account: PaperAccount, broker: PaperBroker) -> pd.DataFrame:
    """symbol, side, shares, price, status, reason: the orders for the session after the last close, sales first."""
    orders = account.database.table("pending")
    statuses = broker.statuses(account, orders)
    return orders.drop(columns="waiting").assign(status=statuses, reason=_reasons(account, orders["symbol"].tolist()))


def unaffordable_picks(account: PaperAccount) -> tuple[str, ...]:
    """The picks of the latest rebalance of which the account could not pay for one lot."""
    query = "SELECT symbol FROM targets WHERE as_of = (SELECT max(as_of) FROM rebalances) AND unaffordable"
    return tuple(symbol for (symbol,) in account.database.execute(query))


def update_order_list(account: PaperAccount, broker: PaperBroker, dates: pd.DatetimeIndex | None = None) -> Path | None:
    """Write the last close's order list if the broker lists orders daily, or if the one on disk is out of date."""
    database = account.database
    is_listed = database.value("SELECT 1 FROM order_lists WHERE session = (SELECT session FROM account)")
    if is_listed or (broker.lists_orders_daily and database.value("SELECT 1 FROM pending")):
        with database.transaction():
            return write_order_list(account, dates)
    return None


def write_order_list(account: PaperAccount, dates: pd.DatetimeIndex | None = None) -> Path | None:
    """Write the open orders to a file named after the last close, and return it. A dry run writes none.

    `dates` are the sessions of the prices. The owner may have typed fills into an earlier list of the same close, so a
    file that has been edited is never written over: the new list then gets a number.
    """
    if account.folder is None:
        return None
    session = to_text(account.started_state().session)
    query = "SELECT name, digest FROM order_lists WHERE session = ?"
    name, last_written = account.database.execute(query, session).fetchone() or (f"{session}.csv", None)
    path: Path = account.folder / ORDER_LISTS / name
    draft = path.with_name(".draft.csv")
    write_csv(_order_list(account, dates), draft)
    digest = _digest_of(draft)
    if digest == last_written and path.exists():
        draft.unlink()
        return path
    number = 1
    while path.exists() and _digest_of(path) not in (digest, last_written):
        number += 1
        path = path.with_name(f"{session}-{number}.csv")
    draft.replace(path)
    account.database.insert("order_lists", session=session, name=path.name, digest=digest)
    return path


def _order_list(account: PaperAccount, dates: pd.DatetimeIndex | None) -> pd.DataFrame:
    """The open orders at the last prices. With `date` and `fees`, an edited list serves as a file of fills."""
    state = account.started_state()
    orders = account.database.table("pending").drop(columns="waiting")
    shares = {stock.symbol: stock.shares for stock in state.stocks}
    held = orders["symbol"].map(shares).astype(orders["shares"].dtype)
    change = orders["shares"].where(orders["side"] == "buy", -orders["shares"])
    known = account.sessions() if dates is None else dates
    following = following_session(account.settings.market_record, known, pd.Timestamp(state.session))
    prices = orders["price"].astype(float)
    return orders.assign(
        price=prices.round(4),
        amount=(orders["shares"].astype(float) * prices).round(2),
        held=held,
        target=held + change,
        date=to_text(following),
        fees=0,
        reason=_reasons(account, orders["symbol"].tolist()),
    )


def _digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _reasons(account: PaperAccount, symbols: list[str]) -> list[str]:
    if not symbols:
        return []
    if account.is_closing():
        return ["closing the account"] * len(symbols)
    state = account.started_state()
    if state.margin_called:
        return ["margin call"] * len(symbols)
    stocks = {stock.symbol: stock for stock in state.stocks}
    query = "SELECT symbol, score FROM signals WHERE as_of = (SELECT max(as_of) FROM rebalances)"
    scores = dict(account.database.execute(query).fetchall())
    reasons = []
    for symbol in symbols:
        notes = [_purpose(stocks[symbol])]
        if symbol not in scores:
            notes.append("not eligible")
        else:
            notes.append("no score" if scores[symbol] is None else f"score {scores[symbol]:+.3g}")
        if state.rebalanced != state.session:
            notes.append(f"open since {state.rebalanced}")
        reasons.append("; ".join(notes))
    return reasons


def _purpose(stock: StockState) -> str:
    target = stock.shares + stock.order
    if stock.shares == 0:
        return "new pick"
    if target == 0:
        return "no longer picked"
    if target * stock.shares < 0:
        return "changes side"
    return "below its weight" if abs(target) > abs(stock.shares) else "above its weight"
