"""Price and membership files for the benchmarks."""

from pathlib import Path

import pandas as pd

from benchmarks.harness import SHARED_DATA
from clusterpick.feeds import simulate_market


def simulated_files(folder: Path, stocks: int, start: str = "2012-07-01", seed: int = 41) -> dict[str, object]:
    """The data options of a simulated market that ends with 2020."""
    bars = simulate_market(stocks, start, "2020-12-31", seed=seed).to_frame()
    bars.to_parquet(folder / "prices.parquet")
    spells = bars.groupby("symbol")["date"].agg(start="min", end="max")
    spells.assign(end=spells["end"] + pd.Timedelta(days=1)).to_csv(folder / "members.csv")
    return {"prices": folder / "prices.parquet", "members": folder / "members.csv"}


def sp500_files(folder: Path) -> dict[str, object]:
    """The S&P 500 of 2010-2020 if it is at hand, else a simulated market of its size."""
    if (SHARED_DATA / "sp500.parquet").exists():
        return {
            "market": "sp500",
            "prices": SHARED_DATA / "sp500.parquet",
            "members": SHARED_DATA / "sp500_members.csv",
        }
    return simulated_files(folder, 550, start="2010-01-01")
