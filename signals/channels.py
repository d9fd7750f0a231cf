"""What the default model is shown of each stock."""

import numpy as np

from ..feeds.panel import Panel
from ..support.arrays import Floats


def tcn_inputs(window: Panel) -> Floats:
    """(stocks, channels, days) for every session of `window` but the first, which gives only its close."""
    returns = np.nan_to_num(np.diff(np.log(window.last_adj_close), axis=0))
    return returns.T[:, None]
