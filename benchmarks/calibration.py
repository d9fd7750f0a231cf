"""How often a run is called significant, on simulated markets without and with a planted effect.

python -m benchmarks.calibration
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from clusterpick.feeds import Panel, simulate_market
from clusterpick.reports import joint_bootstrap
from clusterpick.reports.statistics.nulls import compare_with_nulls
from clusterpick.reports.statistics.performance import with_luck
from clusterpick.reports.studies.measure import measure
from clusterpick.signals import SignalSettings, make_signals
from clusterpick.strategies import TradingSettings, run_backtest
from clusterpick.support.workers import run_jobs

STOCKS = 40
START = pd.Timestamp("2014-01-01")
# Costs would hide false alarms, so neither way of trading pays any.
TEN_BOOKS = TradingSettings(frictionless=True)
OFTEN_EMPTY = TradingSettings(
    thresholds=(0.2, 0.3), books=("buy",), rules={"commission": 0, "min_commission": 0, "slippage": 0, "sell_tax": 0}
)


@dataclass(frozen=True)
class Case:
    name: str
    months: int
    markets: int
    settings: TradingSettings
    drift: float = 0.0  # of every stock, a session
    effect: float = 0.0


CASES = (
    Case("No effect", 24, 150, TEN_BOOKS),
    Case("No effect", 84, 50, TEN_BOOKS),
    Case("Falling, pools often empty", 36, 200, OFTEN_EMPTY, drift=-0.002),
    Case("Rising, pools often empty", 36, 100, OFTEN_EMPTY, drift=0.002),
    Case("Planted momentum", 24, 20, TEN_BOOKS, effect=0.0005),
    Case("Planted momentum", 84, 20, TEN_BOOKS, effect=0.0005),
)


def drifting(panel: Panel, drift: float) -> Panel:
    scale = np.exp(drift * np.arange(len(panel.dates)))[:, None]
    money = {name: getattr(panel, name) for name in ("open", "high", "low", "close", "adj_close", "dividend")}
    return replace(panel, **{name: values * scale for name, values in money.items() if values is not None})


def judge(case: Case, seed: int) -> dict[str, float]:
    """One walk-forward, on a market with gaps, listings and delistings."""
    end = START + pd.DateOffset(months=case.months, days=-1)
    panel = drifting(simulate_market(STOCKS, "2012-09-01", str(end), seed=seed, effect=case.effect), case.drift)
    signals = make_signals(panel, START, end, SignalSettings(model="ward", train="12m", refit="12m"), jobs=1)
    result = run_backtest(panel, signals, case.settings, jobs=1)
    measured = measure(panel, signals, result, case.settings)
    grid, accounts = measured.grid, measured.accounts
    summary = with_luck(measured.summary, measured.excess.to_numpy(), seed)
    nulls = compare_with_nulls(grid, accounts, seed)
    over_whole_index = grid.compound(accounts.returns) - grid.compound(accounts.benchmarks)
    naive = joint_bootstrap(accounts.hoped_signs * over_whole_index, seed=seed, draws=999)
    return {
        "mean cash": summary["mean_cash"].mean(),
        "some p_value at most 0.05": summary["p_value"].min() <= 0.05,
        "the same against the whole index": naive.p_value.min() <= 0.05,
        "some clustering_p_value at most 0.05": nulls["clustering_p_value"].min() <= 0.05,
        "intervals that hold 0": ((summary["mean_excess_low"] <= 0) & (summary["mean_excess_high"] >= 0)).mean(),
    }


def main() -> None:
    for case in CASES:
        runs = run_jobs(partial(judge, case), range(case.markets), total=case.markets, label=case.name)
        shares = ", ".join(f"{name} {share:.1%}" for name, share in pd.DataFrame(runs).mean().items())
        print(f"{case.name}, {case.months} months, {case.markets} markets: {shares}", flush=True)


if __name__ == "__main__":
    main()
