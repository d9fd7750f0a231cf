"""``python -m benchmarks.small_accounts`` prints the table of docs/small-accounts.md. It needs the real prices."""

import math
from collections.abc import Iterator
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.harness import SHARED_DATA
from clusterpick.feeds import load_panel
from clusterpick.signals import SignalSettings, make_signals, open_cache
from clusterpick.strategies import TradingSettings, basket, run_backtest

ACCOUNTS = {"csi300": 200_000, "sp500": 30_000}
START, END, BOOK = "2014-01-01", "2020-12-31", "buy_0.06"


def rows_of(market: str, cash: int) -> Iterator[dict[str, str]]:
    panel = load_panel(SHARED_DATA / f"{market}.parquet", members=SHARED_DATA / f"{market}_members.csv", market=market)
    signals = make_signals(panel, START, END, SignalSettings(model="ward", refit="12m"), cache=open_cache())
    options = {"market": market, "thresholds": 0.06, "books": "buy"}
    large = run_backtest(panel, signals, TradingSettings(cash=1e7, **options), end=END)
    for sizing, tolerance in (("rounded down", math.inf), ("chosen together", basket.ROUNDING_TOLERANCE)):
        with patch.object(basket, "ROUNDING_TOLERANCE", tolerance):
            small = run_backtest(panel, signals, TradingSettings(cash=cash, **options), end=END)
        targets, daily = small.targets[BOOK], small.daily
        yield {
            "Account": f"{cash:,} on {market}",
            "Lots": sizing,
            "Picks": f"{np.mean([np.count_nonzero(target.weights) for target in targets]):.0f}",
            "Unaffordable": f"{np.mean([len(target.unaffordable) for target in targets]):.1f}",
            "Cash": f"{(daily['cash'] / daily['value']).mean():.1%}",
            "Tracking error": f"{(small.returns[BOOK] - large.returns[BOOK]).std() * math.sqrt(252):.1%}",
        }


if __name__ == "__main__":
    table = pd.DataFrame(row for market, cash in ACCOUNTS.items() for row in rows_of(market, cash))
    print(table.to_markdown(index=False, disable_numparse=True))
