"""Your own book: twenty stocks, of which at most five are swapped a day."""

import pandas as pd

from clusterpick.app import backtest
from clusterpick.feeds import simulate_market

SIZE, SWAPS = 20, 5


def swap_five(signal, held):
    """`signal.scores` is highest first, and `held` is each position's share of the account."""
    best = signal.scores.index[:SIZE]
    worst_first = signal.scores.reindex(held.index).sort_values(na_position="first").index
    sold = worst_first.difference(best, sort=False)[:SWAPS]
    kept = held.drop(sold)
    bought = best.difference(kept.index, sort=False)[: SIZE - len(kept)]
    spare = max(1 - kept.sum(), 0) / max(len(bought), 1)
    return pd.concat([kept, pd.Series(min(spare, 1 / SIZE), bought)])


run = backtest(prices=simulate_market(60), books=swap_five, start="2020-07-01", hold="1d", observe="1w", refit="6m")
print(run)
