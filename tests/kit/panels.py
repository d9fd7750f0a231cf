"""Small panels with known values, and changes to the future of a panel."""

from dataclasses import replace

import numpy as np
import pandas as pd

from clusterpick.feeds import Panel

PRICES = ("open", "high", "low", "close", "adj_close")


def panel_of_closes(closes: pd.DataFrame, **arrays) -> Panel:
    unknown, nobody = np.full(closes.shape, np.nan), np.zeros(closes.shape, bool)
    values = closes.to_numpy(float)
    plain = {"open": unknown, "high": unknown, "low": unknown, "close": values, "adj_close": values, "volume": unknown}
    flags = {"is_st": nobody, "member": ~nobody, "barred": nobody}
    return Panel(pd.DatetimeIndex(closes.index).as_unit("ns"), closes.columns, **plain | flags | arrays)


def with_another_future(panel: Panel, day, seed=0) -> Panel:
    """The same panel up to `day`, with other prices, volumes, gaps, members and ST flags after it."""
    rng, shape = np.random.default_rng(seed), panel.close.shape
    later = np.broadcast_to((panel.dates > day)[:, None], shape)
    factor = np.where(later, np.where(rng.random(shape) < 0.05, np.nan, rng.uniform(0.9, 1.1, shape)), 1)
    return replace(
        panel,
        **{name: getattr(panel, name) * factor for name in (*PRICES, "volume")},
        member=panel.member ^ (later & (rng.random(shape[1]) < 0.3)),
        is_st=panel.is_st ^ (later & (rng.random(shape[1]) < 0.2)),
    )
