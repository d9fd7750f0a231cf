"""Two checks on a search over settings: the deflated Sharpe ratio, and choosing without hindsight."""

import math
from statistics import NormalDist

import numpy as np
import pandas as pd

from ...support.arrays import Floats
from .bootstrap import FEWEST_PERIODS

WARM_UP_PERIODS = 12
_NORMAL = NormalDist()


def deflated_sharpe(edges: Floats) -> Floats:
    """For each column of `edges` (periods, trials), the confidence that its Sharpe ratio beats the luckiest trial's.

    This is Bailey and López de Prado's statistic. Identical columns count as one trial; a flat one has no figure.
    """
    periods, columns = edges.shape
    live = edges.std(axis=0) > 1e-12
    confidence = np.full(columns, np.nan)
    if periods < FEWEST_PERIODS or not live.any():
        return confidence
    edges = edges[:, live]
    sharpe = edges.mean(axis=0) / edges.std(axis=0, ddof=1)
    distinct = sharpe[np.unique(edges, axis=1, return_index=True)[1]]
    hurdle = distinct.std(ddof=1) * _expected_maximum(len(distinct)) if len(distinct) > 1 else 0.0
    standard = (edges - edges.mean(axis=0)) / edges.std(axis=0)
    skew, kurtosis = (standard**3).mean(axis=0), (standard**4).mean(axis=0)
    error = np.sqrt((1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2) / (periods - 1))
    confidence[live] = [_NORMAL.cdf(score) for score in (sharpe - hurdle) / error]
    return confidence


def choose_on_the_past(
    returns: pd.DataFrame, benchmarks: pd.DataFrame, as_of: pd.DatetimeIndex, cost_of_trading: pd.Series
) -> pd.DataFrame:
    """At each `as_of` after a warm-up, hold the trial whose return so far most exceeds its benchmark's.

    `returns` and `benchmarks` are daily, with a column for each trial. A change of trial pays for selling one whole
    account and buying another, at each trial's `cost_of_trading`.
    `hindsight` is the return of the trial that, by the same measure, was best over the periods after the warm-up.
    """
    if len(as_of) <= WARM_UP_PERIODS or returns.empty:
        return pd.DataFrame(columns=["as_of", "trial", "return", "benchmark", "hindsight"])
    starts = returns.index.searchsorted(as_of, side="right")
    grown, index = (np.multiply.reduceat(1 + daily.to_numpy(), starts) for daily in (returns, benchmarks))
    leader = (grown.cumprod(axis=0) - index.cumprod(axis=0)).argmax(axis=1)
    best_after_warm_up = (grown[WARM_UP_PERIODS:].prod(axis=0) - index[WARM_UP_PERIODS:].prod(axis=0)).argmax()
    period = np.arange(WARM_UP_PERIODS, len(as_of))
    chosen = leader[period - 1]
    cost, before = cost_of_trading[returns.columns].to_numpy(), np.append(chosen[0], chosen[:-1])
    switching = (chosen != before) * (cost[chosen] + cost[before])
    return pd.DataFrame(
        {
            "as_of": as_of[period],
            "trial": returns.columns[chosen],
            "return": grown[period, chosen] * (1 - switching) - 1,
            "benchmark": index[period, chosen] - 1,
            "hindsight": grown[period, best_after_warm_up] - 1,
        }
    )


def _expected_maximum(count: int) -> float:
    """Of `count` standard normal draws."""
    gamma = np.euler_gamma
    return (1 - gamma) * _NORMAL.inv_cdf(1 - 1 / count) + gamma * _NORMAL.inv_cdf(1 - 1 / (count * math.e))
