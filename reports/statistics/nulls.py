"""Would pools picked at random, or from shuffled clusters, have done as well? No side pays costs."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ...strategies.period_returns import HoldingPeriod
from ...strategies.settings import TradingSettings
from ...support.arrays import Floats, Integers
from ...support.progress import track
from ...support.workers import worker_count
from ..tables import list_books
from .bootstrap import joint_bootstrap
from .excess import excess_weights, hoped_signs

DRAWS = 1000
_CELLS_AT_ONCE = 50_000  # draws times stocks; small enough to stay in the processor's cache
_TIE = 1e-12


def compare_with_nulls(
    periods: Sequence[HoldingPeriod], settings: TradingSettings, seed: int, jobs: int | None = None
) -> pd.DataFrame:
    """For each book, the mean excess return a period of its `real` pools and of the `random` and `shuffled` ones.

    A null has its mean, the range of 95% of its draws, and the share of them that the real pools beat.
    `clustering_p_value` is the joint bootstrap of the real pools' edge over the shuffled ones' mean.
    """
    rngs = np.random.default_rng(seed).spawn(len(periods))
    books, signs = list_books(settings).index, hoped_signs(settings)
    real, gain = np.zeros((2, len(periods), len(books)))
    totals = np.zeros((2, DRAWS, len(books)))
    # Shuffling and sorting release the GIL, so threads do as well as processes, and start at once.
    with threadpool_limits(1), ThreadPoolExecutor(worker_count(jobs)) as threads:
        drawn = threads.map(_draw, periods, repeat(settings), rngs)
        for row, (earned, draws) in enumerate(track(drawn, "Drawing null pools", len(periods))):
            totals += draws
            real[row], gain[row] = earned, earned - draws[1].mean(axis=0)
    columns = {"book": books, "real": real.mean(axis=0)}
    for name, means in zip(("random", "shuffled"), totals / len(periods), strict=True):
        low, high = np.quantile(means, [0.025, 0.975], axis=0)
        lead = signs * (real.mean(axis=0) - means)
        beaten = ((lead > _TIE).mean(axis=0) + (lead >= -_TIE).mean(axis=0)) / 2
        columns |= {name: means.mean(axis=0), f"{name}_low": low, f"{name}_high": high, f"{name}_beaten": beaten}
    return pd.DataFrame({**columns, "clustering_p_value": joint_bootstrap(signs * gain, seed=seed).p_value})


def _draw(period: HoldingPeriod, settings: TradingSettings, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The real books' excess returns (books,), and those of both nulls (2, draws, books).

    A book's weights depend only on a stock's place in the order of scores. Putting other stocks in those places gives
    pools of the real size, for every book at once.
    """
    signal, stocks = period.signal, len(period.earned)
    order = np.argsort(signal.score, kind="stable")
    weights = excess_weights(signal.score[order], settings)
    sizes = np.unique(signal.cluster, return_counts=True)[1]
    firsts = sizes.cumsum() - sizes
    draws = np.zeros((2, DRAWS, weights.shape[1]))
    step = _CELLS_AT_ONCE // (stocks + 1) + 1
    for first in range(0, DRAWS if stocks else 0, step):
        batch = draws[:, first : first + step]
        dealt = rng.permuted(np.broadcast_to(np.arange(stocks), (batch.shape[1], stocks)), axis=1)
        observed = signal.observed_return[dealt]
        # Runs of a shuffled row are clusters of the real sizes.
        scores = observed - np.repeat(np.add.reduceat(observed, firsts, axis=1) / sizes, sizes, axis=1)
        batch[0] = period.earned[dealt] @ weights
        batch[1] = period.earned[_sort_by(scores, dealt)] @ weights
    return period.earned[order] @ weights, draws


def _sort_by(scores: Floats, stocks: Integers) -> Integers:
    """Each row of `stocks` in the order of its `scores`, which are overwritten.

    A stock's number rides in the last few bits of its score, since a plain sort is much quicker than `argsort`.
    """
    number = 2 ** stocks.shape[1].bit_length() - 1
    bits = scores.view(np.int64)
    bits &= ~number
    bits |= stocks
    scores.sort(axis=1)
    return np.asarray(bits & number)
