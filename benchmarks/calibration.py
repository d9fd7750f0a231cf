"""How often a run is called significant, on simulated markets without and with a planted effect.

python -m benchmarks.calibration
"""

from functools import partial

import pandas as pd

from clusterpick.feeds import simulate_market
from clusterpick.reports import study_run
from clusterpick.signals import SignalSettings, make_signals
from clusterpick.strategies import TradingSettings, run_backtest
from clusterpick.support.workers import run_jobs

STOCKS = 60
START = pd.Timestamp("2014-01-01")
# Months, the planted effect and the number of markets.
CASES = ((24, 0.0, 300), (84, 0.0, 100), (24, 0.0005, 25), (84, 0.0005, 25))


def judge(months: int, effect: float, seed: int) -> dict[str, float]:
    """One frictionless walk-forward with the default ten books, on a market with gaps, listings and delistings."""
    end = START + pd.DateOffset(months=months, days=-1)
    panel = simulate_market(STOCKS, "2012-09-01", str(end), seed=seed, effect=effect)
    signals = make_signals(panel, START, end, SignalSettings(model="ward", train="12m", refit="12m"), jobs=1)
    settings = TradingSettings(frictionless=True)
    run = study_run(panel, signals, run_backtest(panel, signals, settings, jobs=1), settings, seed=seed, jobs=1)
    summary = run.summary
    return {
        "some p_value at most 0.05": summary["p_value"].min() <= 0.05,
        "some clustering_p_value at most 0.05": run.nulls["clustering_p_value"].min() <= 0.05,
        "intervals that hold 0": ((summary["mean_excess_low"] <= 0) & (summary["mean_excess_high"] >= 0)).mean(),
    }


def main() -> None:
    for months, effect, markets in CASES:
        runs = run_jobs(partial(judge, months, effect), range(markets), total=markets, label=f"{months} months")
        shares = ", ".join(f"{name} {share:.1%}" for name, share in pd.DataFrame(runs).mean().items())
        print(f"{months} months, effect {effect}, {markets} markets: {shares}", flush=True)


if __name__ == "__main__":
    main()
