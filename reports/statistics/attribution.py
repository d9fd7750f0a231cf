"""Each period's excess return in five parts that add up to it, and a sentence that names the largest."""

import numpy as np
import pandas as pd

from ...support.arrays import Floats
from .accounts import Accounts
from .grid import PeriodGrid

_CAUSES = {
    "between": "the clusters it held",
    "within": "its picks within clusters",
    "trading": "lots, delays and unfilled orders",
    "cash": "holding cash",
    "costs": "costs",
}
_SLIGHT = 0.00005  # a return a period that shows as 0.00%


def attribute(grid: PeriodGrid, accounts: Accounts) -> pd.DataFrame:
    """book, as_of, excess, between, within, trading, cash, costs.

    With target weights w, index weights b, each stock's return r from one signal's close to the next, and c the plain
    mean of r over its cluster: `within` is the sum of w (r - c), and `between` that of (w - s b) c, where s is the sum
    of w. `cash` is the index's return that the rest of the account missed, plus interest. A book that is measured
    against cash has b = 0, and its `cash` is its interest less the return on cash. `trading` is what remains.
    """
    stock, cluster = grid.close_to_close, _cluster_returns(grid)
    index = (grid.index_weights * stock).sum(axis=1, keepdims=True)
    weights = [grid.weights[name] for name in accounts.names]
    invested = np.column_stack([book.sum(axis=1) for book in weights])
    from_stocks, from_clusters = (
        np.column_stack([np.einsum("ps,ps->p", book, returns) for book in weights]) for returns in (stock, cluster)
    )

    def share(money: Floats) -> Floats:
        return np.asarray(np.nan_to_num(np.add.reduceat(money, grid.starts) / accounts.opening[grid.starts]))

    missed = np.where(accounts.against_index, (1 - invested) * index, grid.compound(accounts.cash_rate)[:, None])
    excess = grid.compound(accounts.returns) - grid.compound(accounts.benchmarks)
    between = from_clusters - accounts.against_index * invested * index
    within = from_stocks - from_clusters
    cash = share(accounts.interest) - missed
    costs = 0 - share(accounts.costs)
    trading = excess - between - within - cash - costs
    parts = {"excess": excess, "between": between, "within": within, "trading": trading, "cash": cash, "costs": costs}
    keys = pd.MultiIndex.from_product([accounts.names, grid.as_of])
    return pd.DataFrame({name: values.T.ravel() for name, values in parts.items()}, keys).reset_index()


def name_causes(attribution: pd.DataFrame, grid: PeriodGrid, accounts: Accounts) -> pd.DataFrame:
    """book, sentence: each book's mean excess return a whole period, and the largest parts of it."""
    means = attribution.drop(columns="as_of").groupby("book", sort=False).sum().T / grid.whole_periods
    sentences = [_sentence(book.name, book.benchmark, means[book.name]) for book in accounts.books]
    return pd.DataFrame({"book": accounts.names, "sentence": sentences})


def _sentence(book: str, benchmark: str, means: pd.Series) -> str:
    excess, against = means["excess"], "the index" if benchmark == "index" else "cash"
    if abs(excess) < _SLIGHT:
        return f"In the average period, {book} was level with {against}."
    pull = {part: means[part] * np.sign(excess) for part in _CAUSES}
    largest, second, *_, contrary = sorted(pull, key=lambda part: -pull[part])

    def cause(part: str) -> str:
        return f"{_CAUSES[part]} ({means[part]:+.2%})"

    causes = cause(largest)
    if pull[second] >= max(pull[largest] / 4, _SLIGHT):
        causes += f" and {cause(second)}"
    if -pull[contrary] >= max(pull[largest] / 4, _SLIGHT):
        causes += f", and in spite of {cause(contrary)}"
    verb = "led" if excess > 0 else "trailed"
    return f"In the average period, {book} {verb} {against} by {abs(excess):.2%}, mostly because of {causes}."


def _cluster_returns(grid: PeriodGrid) -> Floats:
    """The plain mean of `close_to_close` over each stock's cluster. A stock that was not eligible is on its own."""
    eligible, returns = grid.eligible, grid.close_to_close.copy()
    period = eligible.nonzero()[0]
    group = period * (grid.cluster.max(initial=0) + 1) + grid.cluster[eligible]
    returns[eligible] = np.bincount(group, returns[eligible])[group] / np.bincount(group)[group]
    return returns
