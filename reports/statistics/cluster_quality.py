"""Measures of one clustering, and of how well two agree. Each is NaN where it has no meaning."""

import numpy as np
import pandas as pd
lazy from sklearn import metrics

from ...support.arrays import Integers

INDICATORS = ("sc", "ch", "db")


def separation(points: np.ndarray, labels: Integers) -> dict[str, float]:
    """Silhouette (Eqs. 14-15), Calinski-Harabasz (Eqs. 16-18) and Davies-Bouldin (Eq. 19), by Euclidean distance."""
    if not 1 < len(np.unique(labels)) < len(labels):
        return dict.fromkeys(INDICATORS, np.nan)
    flat = points.reshape(len(points), -1)
    scores = (metrics.silhouette_score, metrics.calinski_harabasz_score, metrics.davies_bouldin_score)
    return {name: float(score(flat, labels)) for name, score in zip(INDICATORS, scores, strict=True)}


def cluster_sizes(labels: Integers) -> dict[str, float]:
    """`singletons` counts the stocks that are alone in a cluster, which no threshold can put in a pool."""
    sizes = np.unique(labels, return_counts=True)[1]
    return {
        "clusters": len(sizes),
        "singletons": int((sizes == 1).sum()),
        "median_size": float(np.median(sizes)),
        "largest": int(sizes.max()),
    }


def sector_agreement(labels: pd.Series, sectors: pd.Series | None) -> dict[str, float]:
    """Adjusted mutual information, and the share of pairs in a cluster that are in one sector.

    Both are by symbol, and leave out the stocks that have no sector.
    """
    known = pd.Series() if sectors is None else sectors[labels.index][lambda names: names != ""]
    if known.nunique() < 2:
        return {"sector_ami": np.nan, "same_sector": np.nan}
    apart, together = metrics.pair_confusion_matrix(known, labels[known.index])[:, 1]
    return {
        "sector_ami": float(metrics.adjusted_mutual_info_score(known, labels[known.index])),
        "same_sector": together / (apart + together) if apart + together else np.nan,
    }


def stability(first: pd.Series, second: pd.Series) -> float:
    """The adjusted Rand index of two clusterings, on the symbols that they share."""
    first, second = first.align(second, join="inner")
    return float(metrics.adjusted_rand_score(first, second)) if len(first) > 1 else np.nan
