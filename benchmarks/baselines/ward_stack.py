"""The study as a quant would write it instead: SciPy's Ward, vectorbt and quantstats. No rules and no statistics.

python -m benchmarks.baselines.ward_stack PRICES MEMBERS START END OUT
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from benchmarks.baselines.array_backtesters import vectorbt_book
from benchmarks.baselines.plain_quantstats import draw_sheets

THRESHOLDS = (0.02, 0.04, 0.06, 0.08, 0.1)


def score_at(day: pd.Timestamp, closes: pd.DataFrame, members: pd.DataFrame) -> pd.Series:
    """Three months' return less that of the stock's cluster, which comes from the 38 months before."""
    listed = members["symbol"][(members["start"] <= day) & ~(members["end"] <= day)]
    window = closes.loc[day - pd.DateOffset(months=41) : day, closes.columns.isin(listed)]
    window = window.loc[:, (window.notna().mean() >= 0.8) & window.iloc[-1].notna()].ffill()
    training = window.loc[: day - pd.DateOffset(months=3)]
    returns = np.log(training).diff().fillna(0).to_numpy()
    market = returns.mean(axis=1)
    residuals = returns - np.outer(market, market @ returns / (market @ market))
    tree = linkage(((residuals - residuals.mean(axis=0)) / (residuals.std(axis=0) + 1e-12)).T, "ward")
    clusters = fcluster(tree, round(0.31 * window.shape[1]), "maxclust")
    observed = window.iloc[-1] / training.iloc[-1] - 1
    return observed - observed.groupby(clusters).transform("mean")


def warm_up(closes: pd.DataFrame, weights: pd.DataFrame) -> float:
    """The seconds that vectorbt's first call spends compiling, once it is imported. They are not charged to it."""
    import vectorbt  # noqa: F401

    began = time.perf_counter()
    vectorbt_book(closes.iloc[:5].copy(), weights.iloc[:1])
    return time.perf_counter() - began


def main(prices: str, members: str, start: str, end: str, out: str) -> None:
    bars = pd.read_parquet(prices, columns=["date", "symbol", "adj_close"])
    closes = bars.pivot(index="date", columns="symbol", values="adj_close").rename(index=pd.Timestamp).loc[:end]
    spells = pd.read_csv(members, parse_dates=["start", "end"], keep_default_na=False)
    days = closes.index[closes.index.searchsorted(pd.date_range(start, end, freq="MS")) - 1]
    scores = pd.DataFrame({day: score_at(day, closes, spells) for day in days}).T.reindex(columns=closes.columns)
    pools = {"index": scores.notna()}
    pools |= {f"buy_{level}": scores > level for level in THRESHOLDS}
    pools |= {f"sell_{level}": scores < -level for level in THRESHOLDS}
    traded = closes.ffill().bfill().loc[days[0] :]
    weights = {name: pool.div(pool.sum(axis=1), axis=0).fillna(0.0) for name, pool in pools.items()}
    warming = warm_up(traded, weights["index"])
    returns = pd.DataFrame({name: vectorbt_book(traded, table) for name, table in weights.items()})
    draw_sheets(returns.filter(like="buy"), returns["index"], Path(out))
    print((1 + returns).prod().sub(1).round(4).to_string(), warming, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
