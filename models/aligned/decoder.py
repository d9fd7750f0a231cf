"""The decoder and Eq. 7. It has no weights: it rebuilds a series from a basket of the series with like embeddings."""

import numpy as np

from ..exact import inner_products, on_grid, row_lengths


def reconstruction_loss(embedding: np.ndarray, hidden_days: np.ndarray) -> tuple[float, np.ndarray]:
    """Eq. 7 on days that the encoder was not shown, and its gradient for `embedding`. Both are (series, values).

    A peer's weight is the fourth power of its cosine with the series, or 0 if that is negative. Series and baskets are
    compared at unit length, so the encoder gains only by finding better peers.
    """
    lengths = row_lengths(embedding)
    unit, target = on_grid(embedding, lengths), on_grid(hidden_days)
    closeness = np.maximum(unit @ unit.T, 0)
    np.fill_diagonal(closeness, 0)
    cubed = closeness * closeness * closeness
    baskets = cubed * closeness

    # All that is needed of the hidden days is their inner products.
    products = target @ target.T
    with_basket = inner_products(baskets, products)
    basket_length = np.sqrt(np.maximum((baskets * with_basket).sum(axis=1, keepdims=True), 1e-20))
    cosine = (baskets * products).sum(axis=1, keepdims=True) / basket_length

    by_baskets = -2 / len(unit) * (products - cosine * with_basket / basket_length) / basket_length
    by_closeness = 4 * cubed * by_baskets
    by_unit = inner_products(by_closeness + by_closeness.T, unit.T)
    by_unit -= unit * (by_unit * unit).sum(axis=1, keepdims=True)
    return float(2 - 2 * cosine.mean()), by_unit / lengths
