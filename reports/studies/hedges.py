"""The baskets that a model's are compared with, and the table that ranks them all by variance explained."""

from typing import Any

import numpy as np
import pandas as pd

from ...models.exact import row_lengths
from ...models.tracking import recent_moves, tracking_baskets
from ...signals.clustering.clusters import fit_clusters
from ...signals.clustering.inputs import price_ratios
from ...signals.clustering.settings import ModelSettings
from ...signals.universe import Universe
from ...support.arrays import Floats

PLAIN = "plain tracking"
COMPONENTS = 15
HEDGE_COLUMNS = ("basket", "variance_explained", "lead_over_plain", "lead_se", "windows_ahead", "peers")


def rival_baskets(universe: Universe) -> dict[str, Any]:
    """By name, baskets that need no network, made on the universe's training window. Sectors only if any are known."""
    returns = price_ratios(universe.training_closes()) - 1
    rivals = {PLAIN: tracking_baskets(returns), "principal components": component_baskets(returns)}
    sectors = universe.panel.sectors
    if sectors is not None and (sectors[universe.symbols] != "").any():
        [fit] = fit_clusters([(universe, ModelSettings(model="sectors"))], baskets=True)
        rivals["sectors"] = fit.baskets
    return rivals


def component_baskets(returns: Floats) -> Floats:
    """Dense (stocks, stocks): each stock regressed on the first principal components, as the others express them.

    Weights may be negative. What they lack of 1 is spread over the other stocks.
    """
    moves = recent_moves(returns, returns.mean(axis=0))
    stocks, spread = len(moves), row_lengths(moves)
    loadings = np.linalg.svd(moves / spread, full_matrices=False).U[:, : min(COMPONENTS, stocks // 4)]
    projection = loadings @ loadings.T
    weights = projection * spread / spread.T / np.maximum(1 - projection.diagonal(), 1e-9)[:, None]
    np.fill_diagonal(weights, 0)
    weights += (1 - weights.sum(axis=1, keepdims=True)) / (stocks - 1)
    np.fill_diagonal(weights, 0)
    return np.asarray(weights)


def effective_peers(baskets: Any) -> float:
    """The mean number of equal weights that would be as spread out as a basket's. NaN if there are short sales."""
    if isinstance(baskets, np.ndarray):
        return np.nan
    return float(np.mean(1 / baskets.power(2).sum(axis=1)))


def rank_hedges(measured: pd.DataFrame) -> pd.DataFrame:
    """The `HEDGE_COLUMNS`, best first, from a row for each `as_of` and `basket`."""
    if measured.empty:
        return pd.DataFrame(columns=list(HEDGE_COLUMNS))
    by_window = measured.pivot(index="as_of", columns="basket", values="variance_explained")
    leads = by_window.drop(columns=PLAIN).sub(by_window[PLAIN], axis=0)
    table = measured.groupby("basket", sort=False)[["variance_explained", "peers"]].mean()
    table = table.assign(lead_over_plain=leads.mean(), lead_se=leads.sem(), windows_ahead=(leads > 0).sum())
    ranked = table.sort_values("variance_explained", ascending=False, kind="stable").reset_index()
    return ranked[list(HEDGE_COLUMNS)]
