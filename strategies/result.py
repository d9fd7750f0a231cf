"""What a backtest, or a paper account, did."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from ..signals.books.book import Book
from ..signals.books.target import Target, targets_to_frame
from .settings import TradingSettings

EQUAL_WEIGHT = "equal_weight"
# Actions that move money into or out of an account, and so are not profit.
FLOW_KINDS = ("deposit", "withdrawal", "transfer", "not paid")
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

    books: tuple[Book, ...] = ()
    """In the order of the columns of `returns`."""

    targets: Mapping[str, list[Target]] = field(default_factory=dict)
    """By book, what it aimed at in each holding period, oldest first."""

    settings: TradingSettings | None = None
    """What was traded, with the market and the thresholds or top filled in."""

    @cached_property
    def weights(self) -> pd.DataFrame:
        """book, as_of, symbol, weight, own_weight, pool, unaffordable: the `targets` as a table."""
        tables = {name: targets_to_frame(targets) for name, targets in self.targets.items()}
        return pd.concat(tables, names=["book"]).reset_index("book").reset_index(drop=True)
