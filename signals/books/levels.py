"""The two ways to say who is in a pool: a threshold, or a number of the best."""

from dataclasses import dataclass

import numpy as np

from ...support.arrays import Flags, Floats, Integers
from ..selection import best_first


@dataclass(frozen=True)
class Beyond:
    """Every stock whose merit is strictly above a threshold."""

    threshold: float

    @property
    def label(self) -> str:
        return np.format_float_positional(self.threshold, trim="-")

    def places(self, scored: int, pools: int) -> int:
        return scored

    def candidates(self, merit: Floats, held: Flags, buffer: float, places: int) -> Integers:
        """Those that may be in the pool: first the held stocks that may stay, then the others, each best first."""
        stays = held & (merit > self.threshold / buffer)
        order = best_first(np.where(stays | (merit > self.threshold), merit, np.nan))
        return _stayers_first(order, stays[order])


@dataclass(frozen=True)
class Best:
    """A count such as ``20``, or a share of the scored stocks such as ``10%``."""

    top: str

    @property
    def label(self) -> str:
        return f"top{self.top.replace('%', 'pct')}"

    def wanted(self, scored: int) -> int:
        """A share is rounded to the nearest whole stock, and is at least one."""
        if not self.top.endswith("%"):
            return int(self.top)
        return max(int(float(self.top[:-1]) * scored / 100 + 0.5), 1)

    def places(self, scored: int, pools: int) -> int:
        """The size of a pool, where a book fills so many `pools` from the same stocks."""
        return min(self.wanted(scored), scored // pools)

    def candidates(self, merit: Floats, held: Flags, buffer: float, places: int) -> Integers:
        """Every scored stock: first the held ones that may stay, then the others, each best first."""
        order = best_first(merit)
        within_reach = np.arange(1, len(order) + 1) <= round(places * buffer, 9)
        return _stayers_first(order, held[order] & within_reach)


Level = Beyond | Best


def _stayers_first(order: Integers, stays: Flags) -> Integers:
    return np.concatenate([order[stays], order[~stays]])
