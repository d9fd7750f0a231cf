"""What a backtest, or a paper account, did."""

from dataclasses import dataclass, field

import pandas as pd

EQUAL_WEIGHT = "equal_weight"
POSITION_COLUMNS = ("book", "symbol", "shares", "price", "value", "idle")


@dataclass(frozen=True, eq=False)
class BacktestResult:
    """Tables for every book. `book` is a column name of `returns`, and money is in the market's currency."""

    returns: pd.DataFrame
    """Daily simple returns, indexed by `date`: a column for each book and threshold, then `equal_weight`."""

    orders: pd.DataFrame
    """book, date, symbol, side, ordered, filled, price, fees, reason: a row for each try at each order."""

    holdings: pd.DataFrame
    """book, date, symbol, shares, price, value, weight: at the close of each rebalance's first session.

    Cash is the row with an empty symbol.
    """

    actions: pd.DataFrame
    """book, date, symbol, kind, shares, cash: every change to shares or cash that is not an order's fill."""

    daily: pd.DataFrame
    """book, date, value, cash, long, short, traded, costs: at each close; `costs` has fees, slippage and borrowing."""

    positions: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=list(POSITION_COLUMNS)))
    """What is held at the last close. `idle` counts the sessions since the stock last traded."""
