"""One book in `bt` and in `vectorbt`: fills at the signal's close, a commission, and no other rule.

As a program, it prints the seconds of a warm vectorbt: python -m benchmarks.baselines.array_backtesters CLOSES WEIGHTS
"""

import sys
from timeit import repeat

import pandas as pd

CASH, COMMISSION = 1e7, 0.001


def bt_book(closes: pd.DataFrame, weights: pd.DataFrame) -> pd.Series:
    import bt

    strategy = bt.Strategy("book", [bt.algos.WeighTarget(weights), bt.algos.Rebalance()])
    run = bt.Backtest(
        strategy,
        closes,
        initial_capital=CASH,
        commissions=lambda shares, price: abs(shares) * price * COMMISSION,
        progress_bar=False,
    )
    run.run()
    return run.strategy.prices.pct_change()


def vectorbt_book(closes: pd.DataFrame, weights: pd.DataFrame) -> pd.Series:
    import vectorbt

    portfolio = vectorbt.Portfolio.from_orders(
        closes,
        weights.reindex(closes.index),
        size_type="targetpercent",
        group_by=True,
        cash_sharing=True,
        call_seq="auto",
        fees=COMMISSION,
        init_cash=CASH,
        freq="1D",
    )
    return portfolio.returns()


if __name__ == "__main__":
    tables = [pd.read_parquet(path) for path in sys.argv[1:]]
    print(min(repeat(lambda: vectorbt_book(*tables), number=1, repeat=10)))
