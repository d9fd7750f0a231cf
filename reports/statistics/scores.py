"""Does the score foretell returns? Its rank IC, and returns by quantile. Only stocks with a score count."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...support.arrays import Floats
from .bootstrap import joint_bootstrap
from .grid import PeriodGrid, growth_between
from .ranks import centred_ranks, correlation, means_by, quantile_numbers

HORIZONS = (1, 5, 21, 63)
QUANTILES = 5
HOLD = "hold"
_INTERVAL_DRAWS = 1999  # an interval needs fewer than a small p-value does
# Honest scores have a mean IC of a few hundredths. One period's can be far larger, since whole sectors move.
_TOO_GOOD_IC = 0.15
_LEAST_IC_SPREAD = 0.15
_TOO_GOOD_ERRORS = 4


def rank_ic(grid: PeriodGrid, horizons: tuple[int, ...] = HORIZONS) -> pd.DataFrame:
    """Spearman's correlation of score and later return, by `as_of`.

    `hold` is the holding period as traded, and is NaN for a stub. `21d` and the like run from the signal's close, and
    are NaN where they would pass the end of the run.
    """
    # With each period's scored stocks moved to the front, there is less to sort.
    unscored = np.isnan(grid.score)
    stocks = unscored.argsort(axis=1, kind="stable")[:, : (~unscored).sum(axis=1).max()]
    score = np.take_along_axis(grid.score, stocks, axis=1)
    score_ranks = centred_ranks(score)

    def with_score(growth: Floats) -> Floats:
        known = len(growth)
        ranks = centred_ranks(np.where(np.isnan(score[:known]), np.nan, growth))
        return np.append(correlation(score_ranks[:known], ranks), np.full(len(score) - known, np.nan))

    columns = {HOLD: with_score(np.take_along_axis(grid.earned, stocks, axis=1)[: grid.whole_periods])}
    prices, rows, cells = grid.panel.last_adj_close, grid.bounds[:-1, None], grid.columns[stocks]
    today = prices[rows, cells]
    for days in horizons:
        known = np.count_nonzero(rows + days <= grid.bounds[-1])
        columns[f"{days}d"] = with_score(growth_between(today[:known], prices[rows[:known] + days, cells[:known]]))
    return pd.DataFrame(columns, grid.as_of)


def ic_by_horizon(ic: pd.DataFrame, grid: PeriodGrid, seed: int) -> pd.DataFrame:
    """The mean of each column of `rank_ic`, its 95% interval, and the share of periods in which it was positive."""
    rows = []
    for name, overlap in zip(ic.columns, overlaps_of(grid), strict=True):
        known = ic[name].dropna().to_numpy()[:, None]
        luck = joint_bootstrap(known, seed=seed, draws=_INTERVAL_DRAWS, overlap=overlap)
        positive = (known > 0).mean() if len(known) else np.nan
        rows.append((name, len(known), luck.mean[0], luck.low[0], luck.high[0], positive))
    return pd.DataFrame(rows, columns=["horizon", "periods", "mean", "low", "high", "positive"])


def too_good(ic: pd.DataFrame, stocks: float, overlaps: Sequence[int]) -> tuple[str, float] | None:
    """The column and the mean of the largest IC that no honest score would reach, if there is one.

    `stocks` is the usual number that are ranked, and `overlaps` says how many successive rows share returns.
    """
    spread = np.fmax(ic.std(), max(_LEAST_IC_SPREAD, max(stocks, 1) ** -0.5))
    errors = spread / np.sqrt(np.maximum(ic.count() / overlaps, 1))
    means = ic.mean()
    suspect = means[(means.abs() >= _TOO_GOOD_IC) & (means.abs() >= _TOO_GOOD_ERRORS * errors)]
    if suspect.empty:
        return None
    horizon = str(suspect.abs().idxmax())
    return horizon, float(suspect[horizon])


def returns_by_quantile(grid: PeriodGrid, seed: int) -> pd.DataFrame:
    """Each fifth of the scored stocks, lowest first: its mean score, and its return a period less that of them all.

    Equal scores stay together, so a fifth may be empty in some periods. Its means are over the others.
    """
    score, earned = grid.score[: grid.whole_periods], grid.earned[: grid.whole_periods]
    fifth = quantile_numbers(score, QUANTILES)
    usable = ((fifth >= 0).sum(axis=1) >= QUANTILES) & (fifth > 0).any(axis=1)
    score, earned, fifth = score[usable], earned[usable], fifth[usable]
    excess = means_by(fifth, earned, QUANTILES) - means_by(np.minimum(fifth, 0), earned)
    mean_scores = pd.DataFrame(means_by(fifth, score, QUANTILES)).mean()
    rows = []
    for number, own in enumerate(excess.T):
        luck = joint_bootstrap(own[~np.isnan(own), None], seed=seed, draws=_INTERVAL_DRAWS)
        rows.append((number + 1, mean_scores[number], luck.mean[0], luck.low[0], luck.high[0]))
    return pd.DataFrame(rows, columns=["quantile", "score", "excess", "low", "high"])


def overlaps_of(grid: PeriodGrid) -> list[int]:
    """For each column of `rank_ic`, how many successive periods share returns."""
    length = grid.lengths[: grid.whole_periods].mean()
    return [1, *(max(round(days / length), 1) for days in HORIZONS)]
