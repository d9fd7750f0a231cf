"""The data behind the searchable table of stocks. The page draws only the rows in view."""

from typing import Any

import pandas as pd

from ...signals.selection import select_pools
from ..run import Run

_UNIT = 100_000  # returns travel as whole thousandths of a percent


def explorer_data(run: Run) -> dict[str, Any]:
    """Columns of whole numbers for each rebalance.

    `depth` counts the thresholds at which a stock is in the buy pool or, below zero, the sell pool. It is worked out
    before rounding, so the page agrees with the books on a score at the very threshold.
    """
    signals, thresholds = run.signals, sorted(run.settings.thresholds)
    codes, symbols = pd.factorize(signals["symbol"], sort=True)
    pools = [select_pools(signals["score"].to_numpy(), level, run.settings.direction) for level in thresholds]
    columns = signals[["cluster", "rank"]].assign(
        stock=codes,
        depth=sum(pool.buy.astype(int) - pool.sell for pool in pools),
        observed=(_UNIT * signals["observed_return"]).round(),
        score=(_UNIT * signals["score"]).round(),
    )
    by_date = columns.astype("int64").groupby(signals["as_of"].dt.strftime("%Y-%m-%d"))
    return {
        "unit": _UNIT,
        "thresholds": thresholds,
        "reversal": run.settings.direction == "reversal",
        "symbols": list(symbols),
        "sectors": list(run.stocks.set_index("symbol")["sector"].reindex(symbols).fillna("")),
        "rebalances": [{"date": date, **{name: rows[name].tolist() for name in rows}} for date, rows in by_date],
    }
