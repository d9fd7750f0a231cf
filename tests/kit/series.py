"""Series with planted groups, for the tests of the models."""

import numpy as np


def planted_series(groups=4, members=6, days=80, noise=0.3, seed=0):
    """(series, days) and each series' group."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(groups), members))
    return rng.normal(size=(groups, days))[labels] + noise * rng.normal(size=(len(labels), days)), labels
