"""What a book is, what it may see, and what it gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from ...support.arrays import Floats, Integers
from ..ranking import Signal
from ..selection import Pools
from .target import Target


@dataclass(frozen=True, eq=False)
class Holdings:
    """An account at a signal's close, before it trades. Without arguments it is empty."""

    symbols: pd.Index = field(default_factory=lambda: pd.Index([], dtype=str))
    """Every stock that the account can trade."""
    shares: Floats = field(default_factory=lambda: np.empty(0))
    prices: Floats = field(default_factory=lambda: np.empty(0))
    value: float = 1.0
    locate: Callable[[list[str]], Integers] | None = None
    """A quicker way than `symbols` to find the positions of symbols."""
    last: Target | None = None
    """What the book aimed at in the rebalance before."""

    @cached_property
    def weights(self) -> pd.Series:
        """Each position's share of the account, by symbol. Shorts are negative."""
        held = np.flatnonzero(self.shares)
        return pd.Series(self.shares[held] * self.prices[held] / (self.value or np.inf), self.symbols[held])

    def shares_of(self, signal: Signal) -> Floats:
        """The shares held of each of the signal's stocks."""
        if self.symbols is signal.symbols:
            return self.shares
        positions = self.symbols.get_indexer(signal.symbols) if self.locate is None else self.locate(signal.names)
        return np.asarray(np.append(self.shares, 0)[positions])  # -1 finds the 0


@dataclass(frozen=True, eq=False)
class Choice:
    """Weights in the signal's order, with the pools that they came from."""

    weights: Floats
    pools: Pools


class Book(ABC):
    """Turns a signal and the present holdings into weights. Each book trades in an account of its own.

    A plain function of the signal and a Series of the weights held may stand in for one. Subclass it to be measured
    against cash, to be expected to lag, or to see shares and prices.
    """

    name: str = "own"
    """Its column in ``returns.csv``."""
    benchmark: Literal["index", "cash"] = "index"
    """What its excess return is measured against."""
    hoped_sign: int = 1
    """1 if it should lead its benchmark, and -1 if it should lag, as a pool of stocks to avoid does."""
    shorts: bool = False
    """True if it is known beforehand to sell short."""
    dates: pd.DatetimeIndex | None = None
    """The dates on which it has new weights, if it has its own. A backtest then rebalances on those."""
    threshold: float = float("nan")
    level: str = ""
    """What tells it from the others of its kind, such as ``0.06`` or ``top20``."""

    @property
    def kind(self) -> str:
        """Its name without its level."""
        return self.name.removesuffix(f"_{self.level}") if self.level else self.name

    @abstractmethod
    def weights(self, signal: Signal, holdings: Holdings) -> pd.Series | Choice:
        """Each stock's share of the account from the next session on. Shorts are negative, and the rest is cash.

        A Series by symbol may name any stock that has prices, eligible or not. A stock that it leaves out is sold.
        """

    def __repr__(self) -> str:
        return f"<book {self.name}>"
