"""A walk-forward and a sweep from Python, on a simulated market with planted momentum."""

from clusterpick.app import backtest, sweep
from clusterpick.feeds import simulate_market

options = {
    "prices": simulate_market(60, "2016-01-01", "2020-12-31", effect=0.001),  # or a path, or a DataFrame
    "train": "12m",
    "refit": "6m",
    "model": "ward",
    "books": ["buy"],
}

run = backtest(**options)  # add out="runs/study" for the pages
print(run)
print(run.orders.head())

search = sweep(**options, grid={"observe": ["1m", "3m"], "direction": ["momentum", "reversal"]})
print(search)
