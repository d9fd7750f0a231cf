"""A-share bars from Sina, unpacked by akshare, with Sina's total-return factors read as data.

akshare's own ``stock_zh_a_daily`` is not called. It hands the factor reply to ``eval``, checks no HTTP status, and
joins the bars to a table of share counts, which invents some bars, drops others and fails for delisted stocks.
"""

import json
import re
from typing import Any

import numpy as np
import pandas as pd

from .history import PRICES
from .vendor import EmptyReplyError, by_deadline, get_text

_HALF_A_TICK = 0.00501


def sina_bars(symbol: str, since: pd.Timestamp | None) -> pd.DataFrame:
    """Every bar as traded, whatever `since`: Sina serves whole histories only."""
    from akshare.stock import stock_zh_a_sina as sina

    code = symbol[-2:].lower() + symbol[:6]
    packed = re.match(r'\s*var \w+\s*=\s*"([^"]*)"', get_text(sina.zh_sina_a_stock_hist_url.format(code)))
    if not packed:
        raise ValueError("not a packed history")

    def unpack() -> Any:
        engine = sina.py_mini_racer.MiniRacer()
        engine.eval(sina.hk_js_decode)  # akshare's unpacker; the reply reaches it only as a string argument
        return engine.call("d", packed[1])

    rows = by_deadline(unpack)
    if rows == []:
        raise EmptyReplyError("no prices in the reply")
    table = pd.DataFrame(rows)
    days = pd.to_datetime(table["date"].astype(str).str[:10], format="%Y-%m-%d")
    bars = table[[*PRICES, "volume"]].astype(float).set_axis(days)
    bars = bars[(bars["close"] > 0) & ~bars.index.duplicated(keep="last")].sort_index()
    factors = _read_factors(get_text(sina.zh_sina_a_stock_hfq_url.format(code)))
    bars["factor"] = factors.reindex(bars.index, method="ffill")
    if not (np.isfinite(bars["factor"]) & (bars["factor"] > 0)).all():
        raise ValueError("bars without a factor")
    return _with_events(bars)


def _read_factors(text: str) -> pd.Series:
    """From ``var sh600519hfq={"total": 2, "data": [{"d": "2024-06-19", "f": "8.05"}, ...]}``."""
    reply, _ = json.JSONDecoder().raw_decode(text.partition("=")[2].lstrip())
    if not reply["data"]:
        raise EmptyReplyError("no adjustment factors in the reply")
    factors = {pd.Timestamp(day): float(factor) for day, factor in (row.values() for row in reply["data"])}
    return pd.Series(factors).sort_index()


def _with_events(bars: pd.DataFrame) -> pd.DataFrame:
    """Part each step of the factor into bonus shares, which come in whole tenths, and cash worth the rest."""
    before = bars["close"].shift()
    step = (bars["factor"] / bars["factor"].shift()).fillna(1.0)
    after = before / step  # the exchange rounds this reference price to a tick
    split = (np.floor(10 * before / (after - _HALF_A_TICK)) / 10).where(step > 1, step)
    return bars.assign(split=split, dividend=(before / split - after).fillna(0.0).clip(lower=0).round(6))
