"""Checks of input that several estimators share."""

import numpy as np

from ..support.errors import InputError


def require_distinct_series(table: np.ndarray, n_clusters: int) -> None:
    if (distinct := len({row.tobytes() for row in table})) < n_clusters:
        raise InputError(
            f"{n_clusters} clusters need as many different series, and there are {distinct} "
            f"(n_samples={len(table)}). Ask for fewer clusters."
        )
