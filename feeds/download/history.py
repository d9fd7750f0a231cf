"""One stock's history, and how a new reply joins it.

A history is a table of `COLUMNS` by date. Prices and volume are as traded, and ``close * factor`` is the total-return
price. The factor runs forward from the first bar, so a later split or dividend changes no earlier row.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

PRICES = ("open", "high", "low", "close")
COLUMNS = (*PRICES, "volume", "factor", "split", "dividend")

_SAME_PRICE = 1e-4
_SAME_FACTOR = 1e-6


class Reply(NamedTuple):
    """What a vendor sent for one symbol. A day that it lists without prices has no close."""

    bars: pd.DataFrame
    company: str = ""  # the name that it gave, if any


def total_return_factor(bars: pd.DataFrame) -> pd.Series:
    """The factor that puts back each split, and each dividend at the price that it left."""
    before = bars["close"].shift()
    return (before / (before / bars["split"] - bars["dividend"])).fillna(1.0).cumprod()


def extended(stored: pd.DataFrame, reply: pd.DataFrame) -> pd.DataFrame | None:
    """`stored` up to the last bar to which both agree, then `reply` on the same scale.

    None if they do not begin by agreeing, or if the reply would lose something that is stored.
    """
    shared = stored.index.intersection(reply.index)
    if shared.empty:
        return None
    old, new = stored.loc[shared], reply.loc[shared]
    scale = (old["factor"] / new["factor"]).to_numpy()
    events = ["split", "dividend"]
    agree = np.asarray(np.isclose(old[events], new[events], rtol=_SAME_PRICE, atol=1e-5).all(axis=1))
    agree[0] = True  # a reply cannot know what led up to its first bar
    agree &= np.isclose(old["close"], new["close"], rtol=_SAME_PRICE, atol=0)
    agree &= np.isclose(scale, scale[0], rtol=_SAME_FACTOR, atol=0)
    agreed = int(np.cumprod(agree).sum())
    if not agreed:
        return None
    joint = shared[agreed - 1]
    old_rest, new_rest = stored[stored.index > joint], reply[reply.index > joint]
    # Days that the reply merely lacks stay, unless it would count their events again at a later bar.
    if agreed == len(shared) and (new_rest.empty or (old_rest[events] == [1, 0]).all(axis=None)):
        kept = stored.copy()
    elif covers(new_rest, old_rest):
        kept = stored.loc[:joint].copy()
    else:
        return None
    kept.update(reply[[*PRICES, "volume"]])  # vendors settle a day's volume and range late
    added = reply[~reply.index.isin(kept.index)]
    return pd.concat([kept, added.assign(factor=added["factor"] * scale[agreed - 1])]).sort_index()


def followed_by(history: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """`history`, then the later bars of `other`, whose factor is brought to the same scale."""
    later = other[other.index > history.index[-1]]
    if later.empty:
        return history
    scale = history["factor"].iloc[-1] / other["factor"].loc[: history.index[-1]].iloc[-1]
    return pd.concat([history, later.assign(factor=later["factor"] * scale)])


def covers(reply: pd.DataFrame, stored: pd.DataFrame) -> bool:
    """Whether `reply` has every stored day, and as many splits and dividends, but for one dividend withdrawn."""
    if not stored.index.isin(reply.index).all():
        return False
    same_days = reply.loc[stored.index]
    lost_splits = (stored["split"] != 1).sum() - (same_days["split"] != 1).sum()
    lost_dividends = (stored["dividend"] > 0).sum() - (same_days["dividend"] > 0).sum()
    return bool(lost_splits <= 0 and lost_dividends <= 1)
