"""Would stocks picked at random, or ranked within shuffled clusters, have done as well? No side pays costs.

A book gives a weight to each place in the order of the scores. A null keeps those weights and puts other stocks in the
places, so it follows any book without knowing its rule. Stocks without a score stay as they are.
"""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np
import pandas as pd

from ...signals.ranking import Signal, cluster_means
from ...support.arrays import Floats, Integers
from .accounts import Accounts
from .bootstrap import FEWEST_PERIODS, joint_bootstrap
from .excess import target_excess
from .grid import PeriodGrid

DRAWS = 1000
_CELLS_IN_ALL = 4_000_000  # deals times stocks, over the whole run
_FEWEST_DEALS = 16
_CELLS_AT_ONCE = 50_000  # small enough to stay in the processor's cache
_TIE = 1e-12


def compare_with_nulls(grid: PeriodGrid, accounts: Accounts, seed: int) -> pd.DataFrame:
    """For each book, the mean excess return a period of its `real` picks and of the `random` and `shuffled` ones.

    A null has its mean, the range of 95% of its draws, and the share of them that the real picks beat.
    `clustering_p_value` is the joint bootstrap of the real picks' edge over the shuffled ones' mean.
    """
    signs, rng = accounts.hoped_signs, np.random.default_rng(seed)
    weights = [grid.weights[name][: grid.whole_periods] for name in accounts.names]
    real = target_excess(grid, accounts)[: grid.whole_periods].mean(axis=0)
    shuffled = _shuffled_deals(grid, weights, rng)
    columns = {"book": accounts.names, "real": real}
    for name, change in (("random", _random_runs(grid, weights, rng)), ("shuffled", _whole_runs(shuffled, rng))):
        low, high = np.quantile(real + change, [0.025, 0.975], axis=0)
        lead = -signs * change
        beaten = ((lead > _TIE).mean(axis=0) + (lead >= -_TIE).mean(axis=0)) / 2
        mean = real + change.mean(axis=0)
        columns |= {name: mean, f"{name}_low": low, f"{name}_high": high, f"{name}_beaten": beaten}
    clustering = joint_bootstrap(-signs * shuffled.mean(axis=1), seed=seed)
    return pd.DataFrame({**columns, "clustering_p_value": clustering.p_value})


def _random_runs(grid: PeriodGrid, weights: list[Floats], rng: np.random.Generator) -> Floats:
    """(draws, books): the mean a period by which random picks beat the real ones."""
    is_scored = ~np.isnan(grid.score[: grid.whole_periods])
    counts = is_scored.sum(axis=1)
    earned = grid.earned[: grid.whole_periods] * is_scored
    surprise = (earned - (earned.sum(axis=1) / np.maximum(counts, 1))[:, None]) * is_scored
    real = np.array([np.einsum("ps,ps", book, surprise) for book in weights])
    if len(counts) < FEWEST_PERIODS:
        total = np.zeros((DRAWS, len(weights)))
        for period, stocks in enumerate(is_scored):
            dealt = rng.permuted(np.tile(surprise[period, stocks], (DRAWS, 1)), axis=1)
            total += dealt @ np.column_stack([book[period, stocks] for book in weights])
        return np.asarray((total - real) / len(counts))

    # A sum over so many independent periods is close to normal, and the variance of a random deal is known exactly.
    variance_of_returns = np.einsum("ps,ps->p", surprise, surprise) / np.maximum(counts - 1, 1)
    variances = []
    for book in weights:
        own = book * is_scored
        squares = np.einsum("ps,ps->p", own, own) - own.sum(axis=1) ** 2 / np.maximum(counts, 1)
        variances.append(max(squares @ variance_of_returns, 0))
    normal = [NormalDist().inv_cdf((draw + 0.5) / DRAWS) for draw in range(DRAWS)]
    return np.asarray((np.outer(normal, np.sqrt(variances)) - real) / len(counts))


def _shuffled_deals(grid: PeriodGrid, weights: list[Floats], rng: np.random.Generator) -> Floats:
    """(periods, deals, books): what each deal of the stocks into other peers earns beyond the real peers.

    Both sides hold the book's weights in the order of their scores. A book's real places would credit the clusters
    with whatever else it knows, such as the earlier scores of its tranches.
    """
    is_scored = ~np.isnan(grid.score[: grid.whole_periods])
    counts = is_scored.sum(axis=1)
    deals = int(np.clip(_CELLS_IN_ALL // max(counts.sum(), 1), _FEWEST_DEALS, DRAWS))
    changes = np.zeros((len(counts), deals, len(weights)))
    if not grid.has_peers:
        return changes
    leanings = _leanings(grid.score[: grid.whole_periods], weights)
    # Shuffling is the dearest step, so all periods share one deck, and each shuffles its stocks once before using it.
    deck = rng.permuted(np.tile(np.arange(counts.max()), (deals, 1)), axis=1)
    for period in np.argsort(-counts, kind="stable").tolist():
        if (count := counts[period]) < 2:
            break
        if count < deck.shape[1]:
            deck = deck[deck < count].reshape(deals, count)
        shuffle = rng.permutation(count)
        if (score_again := _scorer(grid.signals[period], shuffle)) is None:
            continue
        stocks, earned = is_scored[period].nonzero()[0], grid.earned[period]
        by_score = stocks[grid.score[period, stocks].argsort()]
        own = np.column_stack([book[period, stocks] for book in weights])
        placed = leanings * np.sort(leanings * own, axis=0)
        dealt = _shuffled_returns(earned[stocks[shuffle]], deck, placed, score_again)
        changes[period] = dealt - earned[by_score] @ placed
    return changes


def _leanings(score: Floats, weights: list[Floats]) -> Floats:
    """For each book, 1 if its weights favour high scores over the whole run, and -1 if they favour low ones."""
    table = pd.DataFrame(score)
    lead = table.sub(table.mean(axis=1), axis=0).fillna(0).to_numpy()
    return np.where([np.einsum("ps,ps", book, lead) >= 0 for book in weights], 1.0, -1.0)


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
