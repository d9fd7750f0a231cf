"""A seeded market with known structure, for the demo, the tests and the benchmarks."""

from typing import Any

import numpy as np
import pandas as pd

from ..support.arrays import Flags, Floats
from .panel import Panel

_DRIFT_MEMORY = 0.995


def simulate_market(
    stocks: int = 120,
    start: str = "2015-01-01",
    end: str = "2020-12-31",
    *,
    groups: int | None = None,
    seed: int = 0,
    effect: float = 0.0,
    messy: bool = True,
) -> Panel:
    """Weekday bars in which every stock follows the market, its planted group (`Panel.sectors`) and its own noise.

    All stocks have the same expected return unless `effect`, the spread of a slowly changing daily drift of each
    stock's own, plants momentum; 0.001 is strong. `groups` defaults to one for every six stocks. `messy` adds gaps,
    suspensions, late listings, delistings, splits and dividends. The bars run from `start` to `end`, both included,
    and the same `seed` gives the same panel.
    """
    rng = np.random.default_rng(seed)
    dates = pd.bdate_range(start, end).as_unit("ns")
    shape = (len(dates), stocks)
    group = rng.permutation(stocks) % (groups or max(stocks // 6, 1))

    def moves(share_of_day: float) -> Floats:
        market = rng.normal(0, 0.009, (len(dates), 1))
        peers = rng.normal(0, 0.009, (len(dates), group.max() + 1))[:, group]
        return np.asarray(share_of_day**0.5 * (market + peers + rng.normal(0, 0.011, shape)))

    overnight, intraday = 1 + moves(0.25), 1 + 0.0003 + moves(0.75)
    if effect:
        intraday += effect * _slow_drift(rng, shape)
    adj_close = rng.uniform(15, 150, stocks) * np.cumprod(overnight * intraday, axis=0)
    has_bar, member = _listings(rng, shape) if messy else (np.ones(shape, bool), np.ones(shape, bool))
    close = adj_close / _adjustments(rng, shape) if messy else adj_close
    opening = close / intraday
    bars = {
        "open": opening,
        "high": np.maximum(opening, close) * (1 + rng.exponential(0.004, shape)),
        "low": np.minimum(opening, close) * (1 - rng.exponential(0.004, shape)),
        "close": close,
        "adj_close": adj_close,
        "volume": np.round(rng.lognormal(14.5, 0.4, shape)),
    }
    gapped: dict[str, Any] = {name: np.where(has_bar, values, np.nan) for name, values in bars.items()}
    symbols = pd.Index([f"SIM{number:0{len(str(stocks))}}" for number in range(stocks)])
    return Panel(
        dates,
        symbols,
        **gapped,
        is_st=np.zeros(shape, bool),
        member=member,
        barred=np.zeros(shape, bool),
        sectors=pd.Series([f"Group {number + 1}" for number in group], index=symbols),
        dated_membership=True,
        simulated=True,
    )


def _slow_drift(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    drift = rng.normal(size=shape)
    for day in range(1, len(drift)):
        drift[day] = _DRIFT_MEMORY * drift[day - 1] + (1 - _DRIFT_MEMORY**2) ** 0.5 * drift[day]
    return drift


def _listings(rng: np.random.Generator, shape: tuple[int, int]) -> tuple[Flags, Flags]:
    """Where there is a bar, and where a stock is a member."""
    days, stocks = shape
    day = np.arange(days)[:, None]

    def day_for_some(share: float, otherwise: int) -> Floats:
        return np.where(rng.random(stocks) < share, rng.integers(1, days, stocks), otherwise)

    member = (day >= day_for_some(0.08, 0)) & (day < day_for_some(0.05, days))
    halt = day_for_some(0.15, days)
    suspended = (day >= halt) & (day < halt + rng.integers(2, 25, stocks))
    return member & ~suspended & (rng.random(shape) > 0.002), member


def _adjustments(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    """``adj_close / close``: it steps up on the ex-date of each dividend and split."""
    dividends = np.where(rng.random(shape) < 1 / 126, 1.008, 1.0)
    splits = np.where(rng.random(shape) < 1 / 8000, 2.0, 1.0)
    return np.asarray(np.cumprod(dividends * splits, axis=0))
