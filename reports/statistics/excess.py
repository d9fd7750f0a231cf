"""What each book's picks earned beyond the index in each holding period: the numbers that the verdict on luck tests.

Holding cash while the market falls is not picking well, so the index is held at the book's own exposure.
"""

import numpy as np
import pandas as pd

from ...support.arrays import Floats
from .accounts import Accounts
from .grid import PeriodGrid


def period_excess(grid: PeriodGrid, accounts: Accounts) -> pd.DataFrame:
    """A row for each whole holding period, by `as_of`, and a column for each book.

    It is the account's return less `matched_returns`. Costs would help a book that is meant to lag, so such a book's
    column is `target_excess`. A stub at the end is added to the period before it.
    """
    excess = grid.compound(accounts.returns) - grid.compound(matched_returns(grid, accounts))
    excess = np.where(accounts.hoped_signs > 0, excess, target_excess(grid, accounts))
    whole = grid.whole_periods
    return pd.DataFrame(np.add.reduceat(excess, np.arange(whole)), grid.as_of[:whole], list(accounts.names))


def target_excess(grid: PeriodGrid, accounts: Accounts) -> Floats:
    """(periods, books): the return of the target weights before costs, less the index's at the same exposure."""
    index = (grid.index_weights * grid.earned).sum(axis=1, keepdims=True)
    over = {"index": grid.earned - index, "cash": grid.earned}
    excess = [np.einsum("ps,ps->p", grid.weights[book.name], over[book.benchmark]) for book in accounts.books]
    return np.column_stack(excess)


def matched_returns(grid: PeriodGrid, accounts: Accounts) -> Floats:
    """(sessions, books): what each account would have made with the index in place of its picks.

    For a book that is measured against cash, it is the return on cash.
    """
    interest = accounts.share_of_opening(accounts.interest)
    with_index = _index_at_own_exposure(grid, accounts) + interest
    # An account that is all cash matches itself, however its interest was rounded.
    is_active = accounts.long + accounts.short + accounts.traded > 0
    with_cash = np.where(is_active, accounts.cash_rate[:, None], interest)
    return np.where(accounts.against_index, with_index, with_cash)


def _index_at_own_exposure(grid: PeriodGrid, accounts: Accounts) -> Floats:
    at_close = accounts.exposure
    overnight = np.vstack([np.zeros(at_close.shape[1]), at_close[:-1]])
    matched = overnight * accounts.index[:, None]

    # On a period's first session the exposure changes at the entry, which splits the index's move in two.
    first = grid.starts
    after = grid.index_after_entry[:, None]
    before = (1 + accounts.index[first, None]) / after
    invested = at_close[first] / after
    at_entry = invested / (invested + 1 - at_close[first])
    matched[first] = (1 + overnight[first] * (before - 1)) * (1 + at_entry * (after - 1)) - 1
    return np.asarray(matched)
