"""An account's profits and returns, from its records. Money that is moved in or out is neither."""

from collections import defaultdict

import numpy as np
import pandas as pd

from ..result import EQUAL_WEIGHT, FLOW_KINDS
from .account import PaperAccount
from .database import to_text

_IS_FLOW = f"kind IN ({', '.join('?' * len(FLOW_KINDS))})"
_BEFORE_THE_OPEN = ("split", "adjustment")


def starting_value(account: PaperAccount) -> float:
    """The value from which returns count: that at the first signal's close, after the money moved at that close."""
    query = f"SELECT total(cash) FROM actions WHERE {_IS_FLOW} AND date <= (SELECT min(as_of) FROM rebalances)"
    return account.settings.cash + float(account.database.value(query, *FLOW_KINDS))


def daily_results(account: PaperAccount, after: pd.Timestamp | None = None) -> pd.DataFrame:
    """value, flow, profit, return and equal_weight, by date: for each marked session, or for those `after` a close.

    A `flow` is money moved in at that close. `value` includes it, and `profit` and `return` leave it out.
    """
    database, since = account.database, "" if after is None else to_text(after)
    daily = database.table("daily", "WHERE date > ? ORDER BY date", since).set_index("date")
    query = f"SELECT date, total(cash) FROM actions WHERE date > ? AND {_IS_FLOW} GROUP BY date"
    flows = dict(database.execute(query, since, *FLOW_KINDS).fetchall())
    flow = np.array([flows.get(to_text(day), 0.0) for day in daily.index], np.float64)
    first = database.value("SELECT value FROM daily WHERE date <= ? ORDER BY date DESC", since)
    value = daily["value"].to_numpy(float)
    before = np.append(starting_value(account) if first is None else first, value)[:-1]
    profit = value - flow - before
    returns = np.divide(profit, before, out=np.zeros(len(value)), where=before > 0)
    columns = {"value": value, "flow": flow, "profit": profit, "return": np.maximum(returns, -1)}
    return pd.DataFrame({**columns, EQUAL_WEIGHT: daily[EQUAL_WEIGHT].to_numpy(float)}, daily.index)


def total_return(returns: pd.Series) -> float:
    return float((1 + returns.to_numpy(float)).prod() - 1)


def moved_money(account: PaperAccount) -> dict[str, float]:
    """The sum of each kind of flow that the account has had."""
    query = f"SELECT kind, total(cash) FROM actions WHERE {_IS_FLOW} GROUP BY kind"
    return dict(account.database.execute(query, *FLOW_KINDS).fetchall())


def position_costs(account: PaperAccount) -> dict[str, float]:
    """What the shares held of each stock cost, fees included, by the average-cost method. A short's is negative."""
    held = "symbol IN (SELECT symbol FROM stocks)"
    query = f"""
        SELECT date, 2 * (kind NOT IN (?, ?)) AS phase, rowid AS place, symbol, shares, -cash FROM actions
        WHERE {held} AND (shares != 0 OR kind IN (?1, ?2))
        UNION ALL
        SELECT date, 1, rowid, symbol, signed, signed * price + fees
        FROM (SELECT *, rowid, iif(side = 'buy', filled, -filled) AS signed FROM orders) WHERE {held} AND filled != 0
        ORDER BY date, phase, place
    """
    shares: dict[str, float] = defaultdict(float)
    costs: dict[str, float] = defaultdict(float)
    for _, phase, _, symbol, change, paid in account.database.execute(query, *_BEFORE_THE_OPEN):
        is_split = phase == 0
        costs[symbol] = costs[symbol] + paid if is_split else _cost_after(shares[symbol], costs[symbol], change, paid)
        shares[symbol] += change
    return costs


def _cost_after(held: float, cost: float, change: float, paid: float) -> float:
    """A position's cost after `paid` was spent on `change` more shares."""
    left = held + change
    if held * change >= 0:
        return cost + paid
    if left * held >= 0:  # the shares that stay keep their share of the cost
        return cost * left / held
    return paid * left / change


def fill_costs(account: PaperAccount) -> pd.DataFrame:
    """Each stock's real fills on each day beside the built-in broker's. `extra_cost` is positive where they were worse.

    The columns are date, symbol, side, shares, price, fees, builtin_price, builtin_fees and extra_cost.
    """
    fills = account.database.table("fill_costs")
    worse_price = (fills["price"] - fills["builtin_price"]) * np.where(fills["side"] == "buy", 1, -1)
    return fills.assign(
        extra_cost=(fills["shares"] * worse_price + fills["fees"] - fills["builtin_fees"]).astype(float)
    )
