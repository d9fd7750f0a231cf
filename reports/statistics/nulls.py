"""Would stocks picked at random, or ranked within shuffled clusters, have done as well? No side pays costs.

A book gives a weight to each place in the order of the scores. A null keeps those weights and puts other stocks in the
places, so it follows any book without knowing its rule. Stocks without a score stay as they are.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ...signals.ranking import Signal, cluster_means
from ...support.arrays import Floats, Integers
from .accounts import Accounts
from .bootstrap import joint_bootstrap
from .excess import target_excess
from .grid import PeriodGrid

DRAWS = 1000
_CELLS_IN_ALL = 5_000_000  # deals times stocks, over the whole run
_FEWEST_DEALS = 16
_CELLS_AT_ONCE = 50_000  # small enough to stay in the processor's cache
_TIE = 1e-12


def compare_with_nulls(grid: PeriodGrid, accounts: Accounts, seed: int) -> pd.DataFrame:
    """For each book, the mean excess return a period of its `real` picks and of the `random` and `shuffled` ones.

    A null has its mean, the range of 95% of its draws, and the share of them that the real picks beat.
    `clustering_p_value` is the joint bootstrap of the real picks' edge over the shuffled ones' mean.
    """
    whole, signs = grid.whole_periods, accounts.hoped_signs
    real = target_excess(grid, accounts)[:whole].mean(axis=0)
    random, shuffled = _deal_all(grid, [grid.weights[name] for name in accounts.names], np.random.default_rng(seed))
    columns = {"book": accounts.names, "real": real}
    for name, changes in (("random", random), ("shuffled", shuffled)):
        change = _whole_runs(changes, np.random.default_rng(seed))
        low, high = np.quantile(real + change, [0.025, 0.975], axis=0)
        lead = -signs * change
        beaten = ((lead > _TIE).mean(axis=0) + (lead >= -_TIE).mean(axis=0)) / 2
        mean = real + changes.mean(axis=(0, 1))
        columns |= {name: mean, f"{name}_low": low, f"{name}_high": high, f"{name}_beaten": beaten}
    clustering = joint_bootstrap(-signs * shuffled.mean(axis=1), seed=seed)
    return pd.DataFrame({**columns, "clustering_p_value": clustering.p_value})


def _deal_all(grid: PeriodGrid, weights: list[Floats], rng: np.random.Generator) -> tuple[Floats, Floats]:
    """What each deal of each null earns beyond the real picks: two arrays of (periods, deals, books)."""
    whole = grid.whole_periods
    is_scored = ~np.isnan(grid.score[:whole])
    counts = is_scored.sum(axis=1)
    deals = int(np.clip(_CELLS_IN_ALL // max(counts.sum(), 1), _FEWEST_DEALS, DRAWS))
    # Shuffling is the dearest step, so all periods share one deck, and each shuffles its stocks once before using it.
    deck = rng.permuted(np.tile(np.arange(counts.max()), (deals, 1)), axis=1)
    random, shuffled = np.zeros((2, whole, deals, len(weights)))
    orders = deck
    for period in np.argsort(-counts, kind="stable").tolist():
        if (count := counts[period]) < 2:
            break
        if count < orders.shape[1]:
            orders = orders[orders < count].reshape(deals, count)
        stocks = is_scored[period].nonzero()[0]
        by_score = stocks[grid.score[period, stocks].argsort()]
        placed = np.column_stack([book[period, by_score] for book in weights])
        real = grid.earned[period, by_score] @ placed
        shuffle = rng.permutation(count)
        earned = grid.earned[period, stocks[shuffle]]
        random[period] = _random_returns(earned, orders, placed) - real
        if (score_again := _scorer(grid.signals[period], shuffle)) is not None:
            shuffled[period] = _shuffled_returns(earned, orders, placed, score_again) - real
    return random, shuffled


def _random_returns(earned: Floats, orders: Integers, placed: Floats) -> Floats:
    """(deals, books). Their exact mean is known, so few deals need not add noise to it."""
    returns = earned.take(orders) @ placed
    if len(orders) < DRAWS:
        returns += earned.mean() * placed.sum(axis=0) - returns.mean(axis=0)
    return np.asarray(returns)


def _shuffled_returns(
    earned: Floats, orders: Integers, placed: Floats, score_again: Callable[[Integers], Floats]
) -> Floats:
    step = _CELLS_AT_ONCE // len(earned) + 1
    batches = (orders[first : first + step] for first in range(0, len(orders), step))
    return np.vstack([earned.take(_sort_by(score_again(dealt), dealt)) @ placed for dealt in batches])


def _scorer(signal: Signal, shuffle: Integers) -> Callable[[Integers], Floats] | None:
    """A function from deals of the scored stocks to their scores among the peers that they were dealt.

    None where shuffling would change nothing: there is one cluster, or the score does not come from the clusters.
    """
    scored = ~np.isnan(signal.score)
    values = signal.value[scored][shuffle]
    if signal.baskets is not None:
        baskets = signal.baskets if scored.all() else signal.baskets[scored][:, scored]
        totals = baskets.sum(axis=1)

        def within_baskets(dealt: Integers) -> Floats:
            own = values.take(dealt)
            peers = np.full(own.shape, values.mean())
            np.divide((baskets @ own.T).T, totals, out=peers, where=totals > 0)
            return np.asarray(own - peers)

        return within_baskets

    sizes = np.bincount(signal.cluster[scored])
    sizes = sizes[sizes > 0]
    if len(sizes) == 1 or not _is_value_less(signal, cluster_means(signal.cluster, signal.value)):
        return None

    def within_clusters(dealt: Integers) -> Floats:
        own = values.take(dealt)  # runs of a shuffled row are clusters of the real sizes
        own -= np.repeat(np.add.reduceat(own, sizes.cumsum() - sizes, axis=1) / sizes, sizes, axis=1)
        return np.asarray(own)

    return within_clusters


def _is_value_less(signal: Signal, peers: Floats) -> bool:
    miss = np.abs(signal.value - peers - signal.score)[~np.isnan(signal.score)]
    return bool(miss.max() <= 1e-6 * np.nanmax(np.abs(signal.value)))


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


def _whole_runs(changes: Floats, rng: np.random.Generator) -> Floats:
    """(draws, books): the mean over a run that takes one of the deals of each period.

    Each period's deal is picked afresh, so a long run has far more combinations than it has deals, and periods stay
    independent though they share a deck.
    """
    periods, deals, books = changes.shape
    total = np.zeros((DRAWS, books))
    if not changes.any():
        return total
    means = changes.mean(axis=1, keepdims=True)
    if deals == DRAWS:
        picks, widening = rng.permuted(np.tile(np.arange(DRAWS), (periods, 1)), axis=1), 1.0
    else:  # a few deals lie closer to their own mean than to the true one
        picks, widening = rng.integers(deals, size=(periods, DRAWS)), np.sqrt(deals / (deals - 1))
    for deviations, picked in zip(changes - means, picks, strict=True):
        total += deviations.take(picked, axis=0)
    return np.asarray((widening * total + means.sum(axis=0)) / periods)
