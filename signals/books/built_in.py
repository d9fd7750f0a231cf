"""The books that have names."""

from typing import ClassVar

import numpy as np

from ...support.arrays import Flags, Floats
from ...support.errors import InputError
from ..ranking import Signal
from ..selection import Pools, limit_per_cluster, merit, select_pools, target_weights
from .book import Book, Choice, Holdings
from .levels import Beyond, Level
from .settings import PortfolioSettings
from .target import BUY, SELL


class PoolBook(Book):
    """Fills a buy pool and a sell pool, and holds them as its kind says."""

    holds: ClassVar[str]
    pools_used: ClassVar[int] = 1

    def __init__(self, selection: Level, settings: PortfolioSettings) -> None:
        self.selection, self.settings = selection, settings
        self.level = selection.label
        self.name = f"{self.holds}_{self.level}"
        if isinstance(selection, Beyond):
            self.threshold = selection.threshold

    def weights(self, signal: Signal, holdings: Holdings) -> Choice:
        pools = self.pools(signal, holdings)
        return Choice(target_weights(pools, self.holds, self._sizes(signal, pools)), pools)

    def pools(self, signal: Signal, holdings: Holdings) -> Pools:
        settings = self.settings
        if isinstance(self.selection, Beyond) and settings.buffer == 1 and settings.per_cluster is None:
            return select_pools(signal.score, self.threshold, settings.direction)  # nothing needs sorting
        signed = merit(signal.score, settings.direction)
        present = self.present_pools(signal, holdings) if settings.buffer > 1 else np.zeros(len(signed))
        # No stock is in both pools, and the one that the book is judged by chooses first.
        side = self.hoped_sign
        first = self._fill(signal, side * signed, present == side)
        second = self._fill(signal, np.where(first, np.nan, -side * signed), present == -side)
        return Pools(first, second) if side == BUY else Pools(second, first)

    def present_pools(self, signal: Signal, holdings: Holdings) -> Floats:
        """For each of the signal's stocks, the pool that it is held for: `BUY`, `SELL` or 0."""
        if self.settings.tranches > 1:  # the account also holds what older tranches chose, which has no claim to stay
            return _last_pools(signal, holdings)
        return np.asarray(np.sign(holdings.shares_of(signal)) * self.hoped_sign)

    def _fill(self, signal: Signal, signed: Floats, held: Flags) -> Flags:
        places = self.selection.places(signal.scored, self.pools_used)
        candidates = self.selection.candidates(signed, held, self.settings.buffer, places)
        if self.settings.per_cluster is not None:
            candidates = limit_per_cluster(candidates, signal.cluster, self.settings.per_cluster)
        pool = np.zeros(len(signed), bool)
        pool[candidates[:places]] = True
        return pool

    def _sizes(self, signal: Signal, pools: Pools) -> Floats | None:
        if self.settings.weights == "score":
            signed = merit(signal.score, self.settings.direction)
            return np.asarray(np.fmax(np.where(pools.sell, -signed, signed), 0))
        if self.settings.weights == "inverse-volatility":
            return _inverse_volatility(signal)
        return None


class BuyBook(PoolBook):
    holds = "buy"


class SellBook(PoolBook):
    """Holds the sell pool long, to show what was avoided."""

    holds = "sell"
    hoped_sign = SELL


class LongShortBook(PoolBook):
    holds = "long_short"
    pools_used = 2
    benchmark = "cash"
    shorts = True


class TiltBook(PoolBook):
    """Holds the index without the sell pool, whose weight goes to the buy pool."""

    holds = "tilt"
    pools_used = 2

    def present_pools(self, signal: Signal, holdings: Holdings) -> Floats:
        """It holds nearly every stock, so only its last target tells who is in a pool."""
        return _last_pools(signal, holdings)


class NeutralBook(Book):
    """Holds every stock in proportion to its score, with each side scaled to 100%."""

    name = "neutral"
    benchmark = "cash"
    shorts = True

    def __init__(self, settings: PortfolioSettings) -> None:
        self.direction = settings.direction

    def weights(self, signal: Signal, holdings: Holdings) -> Choice:
        pools = select_pools(signal.score, 0, self.direction)
        return Choice(target_weights(pools, "long_short", np.abs(signal.score)), pools)


def _last_pools(signal: Signal, holdings: Holdings) -> Floats:
    if holdings.last is None:
        return np.zeros(len(signal.symbols))
    return holdings.last.aligned(signal).pool[: len(signal.symbols)].astype(np.float64)


def _inverse_volatility(signal: Signal) -> Floats:
    """A stock whose volatility is zero or unknown counts as a typical one, so that it cannot take the whole book."""
    if signal.volatility is None:
        raise InputError(
            "Inverse-volatility weights need each stock's volatility, which a table of signals lacks. "
            "Pass the signals from make_signals, or add a column named volatility."
        )
    usable = signal.volatility > 1e-12
    typical = np.median(signal.volatility[usable]) if usable.any() else 1.0
    return np.asarray(1 / np.where(usable, signal.volatility, typical))
