"""Each stock's weighted peers, as a sparse (stocks, stocks) array whose rows add up to 1 and skip the stock itself.

SciPy is imported only when baskets are asked for, since most runs do without them.
"""

from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.sparse import csr_array

from ...support.arrays import Integers
from ...support.errors import InputError
from ..universe import Universe
from .inputs import price_ratios
lazy from ...models.tracking import tracking_baskets

MAX_WEIGHTS = 30_000_000  # in one date's baskets, at 12 bytes each


def cluster_baskets(labels: Integers) -> csr_array:
    """A stock's basket is the rest of its cluster in equal weights. A stock alone gets all the others."""
    stocks = np.arange(len(labels))
    sizes = np.bincount(labels)
    alone = sizes[labels] == 1
    if (weights := int(np.square(sizes).sum() + alone.sum() * len(labels))) > MAX_WEIGHTS:
        raise InputError(
            f"These clusters make baskets of {weights:,} weights, over the limit of {MAX_WEIGHTS:,}. "
            "Use --model tcn, whose baskets are sparse, or --peers cluster."
        )
    membership = csr_array((np.ones(len(labels)), (stocks, labels)), shape=(len(labels), len(sizes)))
    everyone = csr_array(alone[:, None].astype(float)) @ csr_array(np.ones((1, len(labels))))
    return _normalised(membership @ membership.T + everyone)


def carry_baskets(universe: Universe, known_symbols: pd.Index, known_baskets: csr_array) -> csr_array:
    """The baskets of the last refit, for the stocks of a later `universe`.

    The weight of a peer that is no longer eligible goes to the others. A stock that is new, or has lost over half of
    its basket, gets its plain tracking basket on the universe's training window.
    """
    stocks, then = len(universe.symbols), known_symbols.get_indexer(universe.symbols)
    stayed = np.flatnonzero(then >= 0)
    pick = csr_array((np.ones(len(stayed)), (stayed, then[stayed])), shape=(stocks, len(known_symbols)))
    carried = pick @ known_baskets @ pick.T
    bereft = carried.sum(axis=1) < 0.5
    if bereft.any() and stocks > 1:
        fresh = tracking_baskets(price_ratios(universe.training_closes()) - 1, np.flatnonzero(bereft))
        carried = carried.multiply(~bereft[:, None]) + fresh
    return _normalised(carried)


def checked_baskets(weights: Any, stocks: int, model: str) -> csr_array:
    """An estimator's `peer_weights`, dense or sparse, as baskets."""
    baskets = csr_array(weights, dtype=np.float64)
    if baskets.shape == (stocks, stocks) and np.isfinite(baskets.data).all() and (baskets.data >= 0).all():
        baskets = _normalised(baskets)
        if np.diff(baskets.indptr).all():
            return baskets
    raise InputError(
        f"The peer_weights of {model} must be ({stocks}, {stocks}), none missing or negative, with a peer in each row."
    )


def _normalised(weights: Any) -> csr_array:
    """`weights` without their diagonal and zeros, and with each row scaled to add up to 1."""
    pairs = weights.tocoo()
    kept = (pairs.row != pairs.col) & (pairs.data > 0)
    rows, peers, values = pairs.row[kept], pairs.col[kept], pairs.data[kept]
    return csr_array((values / np.bincount(rows, values)[rows], (rows, peers)), shape=weights.shape)
