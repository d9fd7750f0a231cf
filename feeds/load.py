"""From files or DataFrames to a validated, audited `Panel`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .panel import BAR_COLUMNS, Panel
from .settings import Market

Source = str | Path | pd.DataFrame


def load_panel(
    prices: Source,
    *,
    members: Source | None = None,
    sectors: Source | None = None,
    market: Market = "other",
    **reading: Any,
) -> Panel:
    return build_panel(_read(prices), members, sectors, market=market)


def load_index(path: Source, market: Market = "other", **reading: Any) -> pd.Series:
    table = _read(path)
    return table.set_index(pd.to_datetime(table["date"]).dt.as_unit("ns"))[
        "000300.SH" if market == "csi300" else "^GSPC"
    ].dropna()


def build_panel(
    bars: pd.DataFrame, members: Source | None = None, sectors: Source | None = None, *, market: Market = "other"
) -> Panel:
    wide = bars.assign(date=pd.to_datetime(bars["date"]).dt.as_unit("ns"), symbol=bars["symbol"].astype(str)).pivot(
        index="date", columns="symbol"
    )
    dates, symbols = pd.DatetimeIndex(wide.index), wide["close"].columns
    arrays: dict[str, Any] = {name: np.ascontiguousarray(wide[name].to_numpy(float)) for name in BAR_COLUMNS}
    for name, usual in (("split", 1.0), ("dividend", 0.0)):
        if name in bars:
            arrays[name] = wide[name].fillna(usual).to_numpy(float)
    member = np.full(arrays["close"].shape, members is None)
    if members is not None:
        for symbol, start, end in _read(members)[["symbol", "start", "end"]].to_numpy():
            if symbol in symbols:
                member[:, symbols.get_loc(symbol)] |= ~(dates < pd.Timestamp(start)) & ~(dates >= pd.Timestamp(end))
    is_st = wide["is_st"].astype(float).ffill().to_numpy() == 1 if "is_st" in bars else np.zeros_like(member)
    labels = None if sectors is None else _read(sectors).set_index("symbol")["sector"].reindex(symbols).fillna("")
    return Panel(
        dates,
        symbols,
        **arrays,
        is_st=is_st,
        member=member,
        barred=np.zeros_like(member),
        sectors=labels,
        dated_membership=members is not None,
    )


def _read(source: Source) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    return pd.read_parquet(source) if Path(source).suffix == ".parquet" else pd.read_csv(source)
