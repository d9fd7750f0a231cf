"""A-share histories from Sina, unpacked by akshare's script, with Sina's total-return factors read as data.

akshare's public calls are not safe here. ``stock_zh_a_daily`` hands the factor reply to ``eval``, and joins the bars
to a table of share counts, which invents some bars, drops others and fails for delisted stocks. Neither it nor
``fund_etf_hist_sina`` checks the HTTP status, so they cannot tell a ban from a delisting.
"""

import json
import re
from typing import Any

import numpy as np
import pandas as pd
lazy from py_mini_racer import MiniRacer  # type: ignore[import-untyped]

from ..quality.splits import split_within
from .history import PRICES, Reply, total_return_factor
from .vendor import EmptyReplyError, by_deadline, from_library, get_text

HALF_A_TICK = 0.00501
_FILES = "https://finance.sina.com.cn/realstock/company"


def sina_code(symbol: str) -> str:
    """``sh600519`` for ``600519.SH``."""
    return symbol[-2:].lower() + symbol[:6]


def sina_bars(symbol: str, since: pd.Timestamp | None) -> Reply:
    """Every bar as traded, whatever `since`: Sina serves whole histories only."""
    script = from_library("akshare.stock.cons", "hk_js_decode")
    folder = f"{_FILES}/{sina_code(symbol)}"
    bars = _unpacked(get_text(f"{folder}/hisdata_klc2/klc_kl.js"), script)
    factors = _read_factors(get_text(f"{folder}/hfq.js")).reindex(bars.index, method="ffill")
    bars = _with_fund_events(bars, factors) if "u" in factors else with_events(bars.assign(factor=factors["f"]))
    if not (np.isfinite(factors).all(axis=None) and (factors["f"] > 0).all() and (bars["factor"] > 0).all()):
        raise ValueError("bars without a factor")
    return Reply(bars)


def sina_index(symbol: str) -> pd.Series:
    """The closes of a published index."""
    table = by_deadline(lambda: from_library("akshare", "stock_zh_index_daily")(sina_code(symbol)))
    return pd.Series(table["close"].to_numpy(float), pd.DatetimeIndex(table["date"]))


def with_events(bars: pd.DataFrame) -> pd.DataFrame:
    """Part each step of the factor into bonus shares, which come in whole tenths, and cash worth the rest."""
    before = bars["close"].shift()
    step = (bars["factor"] / bars["factor"].shift()).fillna(1.0)
    after = before / step  # the exchange rounds this reference price to a tick
    bonus = split_within(step, (HALF_A_TICK / after).fillna(0.0), denominators=(10,))
    split = np.where(step > 1, bonus, step)
    return bars.assign(split=split, dividend=(before / split - after).fillna(0.0).clip(lower=0).round(6))


def _with_fund_events(bars: pd.DataFrame, factors: pd.DataFrame) -> pd.DataFrame:
    """A fund's rows say what one original unit has become: ``f * s`` units, and ``u`` in cash paid so far."""
    units = factors["f"] * factors["s"]
    split = (units / units.shift()).fillna(1.0)
    dividend = (factors["u"].diff() / units).fillna(0.0).clip(lower=0).round(6)
    bars = bars.assign(split=split, dividend=dividend)
    return bars.assign(factor=total_return_factor(bars))


def _unpacked(text: str, script: str) -> pd.DataFrame:
    packed = re.match(r'\s*var \w+\s*=\s*"([^"]*)"', text)
    if not packed:
        raise ValueError("not a packed history")

    def unpack() -> Any:
        engine = MiniRacer()
        engine.eval(script)  # the reply reaches the script only as a string argument
        return engine.call("d", packed[1])

    rows = by_deadline(unpack)
    if rows == []:
        raise EmptyReplyError("no prices in the reply")
    table = pd.DataFrame(rows)
    days = pd.to_datetime(table["date"].astype(str).str[:10], format="%Y-%m-%d")
    bars = table[[*PRICES, "volume"]].astype(float).set_axis(days)
    return bars[(bars["close"] > 0) & ~bars.index.duplicated(keep="last")].sort_index()


def _read_factors(text: str) -> pd.DataFrame:
    """From ``var sh600519hfq={"total": 2, "data": [{"d": "2024-06-19", "f": "8.05"}, ...]}``, by date."""
    reply, _ = json.JSONDecoder().raw_decode(text.partition("=")[2].lstrip())
    if not reply["data"]:
        raise EmptyReplyError("no adjustment factors in the reply")
    table = pd.DataFrame(reply["data"]).drop_duplicates("d", keep="last")
    days = pd.DatetimeIndex(table.pop("d"))
    return table.filter(["f", "s", "u"]).astype(float).set_axis(days).sort_index()
