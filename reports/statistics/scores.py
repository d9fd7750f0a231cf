"""Does the score foretell returns? Its rank IC, and returns by quantile."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...feeds.panel import Panel
from ...strategies.period_returns import HoldingPeriod
from ...support.arrays import Floats
from .bootstrap import joint_bootstrap
from .excess import signal_dates

HORIZONS = (1, 5, 21, 63)
QUANTILES = 5
HOLD = "hold"


def rank_ic(panel: Panel, periods: Sequence[HoldingPeriod]) -> pd.DataFrame:
    """Spearman's correlation of score and later return, by `as_of`.

    `hold` is the holding period as traded. `21d` and the like run from the signal's close, and are NaN where they
    would pass the end of the run.
    """
    prices = panel.last_adj_close[: panel.dates.searchsorted(periods[-1].dates[-1], side="right")]
    rows = []
    for period in periods:
        signal = period.signal
        today, stocks = panel.dates.get_indexer(pd.Index([signal.as_of]))[0], panel.symbols.get_indexer(signal.symbols)
        ahead = [today + days for days in HORIZONS if today + days < len(prices)]
        later = prices[np.ix_(ahead, stocks)] / prices[today, stocks]
        rows.append(dict(enumerate(_spearman(signal.score, np.vstack([period.earned, later])))))
    names = [HOLD, *(f"{days}d" for days in HORIZONS)]
    return pd.DataFrame(rows, signal_dates(periods), range(len(names)), dtype=float).set_axis(names, axis=1)


def ic_by_horizon(ic: pd.DataFrame, sessions_a_period: float, seed: int) -> pd.DataFrame:
    """The mean of each column of `rank_ic`, its 95% interval, and the share of periods in which it was positive."""
    rows = []
    for name, days in zip(ic.columns, (sessions_a_period, *HORIZONS), strict=True):
        known = ic[[name]].dropna().to_numpy()
        luck = joint_bootstrap(known, seed=seed, overlap=round(days / sessions_a_period))
        positive = (known > 0).mean() if len(known) else np.nan
        rows.append((name, len(known), luck.mean[0], luck.low[0], luck.high[0], positive))
    return pd.DataFrame(rows, columns=["horizon", "periods", "mean", "low", "high", "positive"])


def returns_by_quantile(periods: Sequence[HoldingPeriod], seed: int) -> pd.DataFrame:
    """Each fifth of the stocks, lowest scores first: its mean score, and its return a period less the index's."""
    means = []
    for period in periods:
        score, earned = period.signal.score, period.earned
        if len(score) >= QUANTILES and np.ptp(score):
            fifths = np.array_split(np.argsort(score, kind="stable"), QUANTILES)
            means.append([(score[stocks].mean(), earned[stocks].mean() - earned.mean()) for stocks in fifths])
    scores, excess = np.reshape(means, (-1, QUANTILES, 2)).transpose(2, 0, 1)
    luck = joint_bootstrap(excess, seed=seed)
    columns = {"score": pd.DataFrame(scores).mean(), "excess": luck.mean, "low": luck.low, "high": luck.high}
    return pd.DataFrame({"quantile": range(1, QUANTILES + 1), **columns})


def _spearman(score: Floats, returns: Floats) -> Floats:
    """The correlation with each row of `returns`; NaN if either side is all ties."""
    ranks = pd.DataFrame(np.vstack([score, returns]).T).rank().to_numpy() - (len(score) + 1) / 2
    sizes = np.linalg.norm(ranks, axis=0)
    with np.errstate(invalid="ignore"):
        return np.asarray(ranks[:, 0] @ ranks[:, 1:] / (sizes[0] * sizes[1:]))
