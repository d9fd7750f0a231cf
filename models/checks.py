"""Checks that several estimators share."""

import math
from itertools import pairwise

import numpy as np

from ..support.arrays import Integers
from ..support.errors import ClusterpickError, InputError


class TrainingError(ClusterpickError):
    """Training gave numbers that cannot be used."""


def require_finite(value: float, stage: str) -> float:
    if not math.isfinite(value):
        raise TrainingError(f"The network's numbers stopped being finite during {stage}. Lower the learning rate.")
    return value


def canonical_order(table: np.ndarray, n_clusters: int) -> Integers:
    """An order that depends on the rows' values alone, so that their given order cannot change a fit.

    It is an error if fewer than `n_clusters` rows differ.
    """
    keys = [row.tobytes() for row in table]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    distinct = 1 + sum(keys[one] != keys[other] for one, other in pairwise(order))
    if distinct < n_clusters:
        raise InputError(
            f"{n_clusters} clusters need as many different series, and there are {distinct} "
            f"(n_samples={len(table)}). Ask for fewer clusters."
        )
    return np.array(order)


def require_distinct_series(table: np.ndarray, n_clusters: int) -> None:
    canonical_order(table, n_clusters)
