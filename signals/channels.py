"""What the default model is shown of each stock."""

import numpy as np

from ..feeds.panel import Panel
from ..support.arrays import Floats

_HALF_LIFE = 10  # sessions, of the average against which a range or a volume is abnormal
_LEAST_RANGE = 0.001  # keeps the logarithm finite on a day locked at its price limit
_LEAST_COVERAGE = 0.5


def tcn_inputs(window: Panel) -> Floats:
    """(stocks, channels, days) for every session of `window` but the first, which gives only its close.

    The channels are the log total return, the log return from open to close, the abnormal range and the abnormal
    volume. Zero stands for unknown. Any of the last three is left out unless most bars have it.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        returns = np.diff(np.log(window.last_adj_close), axis=0)
        extras = [
            np.log(window.close / window.open),
            _abnormal(np.log(np.log(window.high / window.low) + _LEAST_RANGE)),
            _abnormal(np.log(window.volume)),
        ]
    channels = [np.where(np.isfinite(values), values, 0.0) for values in (returns, *(extra[1:] for extra in extras))]
    least = _LEAST_COVERAGE * np.count_nonzero(channels[0])
    return np.stack([channels[0].T, *(extra.T for extra in channels[1:] if np.count_nonzero(extra) > least)], axis=1)


def _abnormal(values: Floats) -> Floats:
    """Each value less the exponential average of its column's known values so far."""
    from scipy.signal import lfilter

    known, decay = np.isfinite(values), [1, -(0.5 ** (1 / _HALF_LIFE))]
    abnormal = values - lfilter([1], decay, np.where(known, values, 0), axis=0) / lfilter([1], decay, known, axis=0)
    return np.asarray(abnormal.round(9))  # a constant column must give exact zeros
