"""The figures that a backtest and each setting of a sweep have in common, and the labels that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...feeds.panel import Panel
from ...signals.ranking import Signal
from ...signals.settings import SCORE_NAMES
from ...strategies.period_returns import holding_returns
from ...strategies.result import BacktestResult
from ...strategies.settings import TradingSettings
from ...support.errors import InputError
from ..labels import Labels, misdated_label, unknown_worth_label
from ..statistics.accounts import Accounts
from ..statistics.doubts import returns_at_nothing, unknown_worth
from ..statistics.excess import period_excess
from ..statistics.grid import PeriodGrid
from ..statistics.performance import sessions_per_year, summarise
from ..statistics.scores import overlaps_of, too_good

NOT_THESE = "This result is not from these signals and settings. Pass the ones that the backtest was given."


@dataclass(frozen=True, eq=False)
class Measured:
    grid: PeriodGrid
    accounts: Accounts
    sessions_per_year: int
    excess: pd.DataFrame
    summary: pd.DataFrame  # its columns about luck are still empty


def measure(panel: Panel, signals: Sequence[Signal], result: BacktestResult, settings: TradingSettings) -> Measured:
    """Measure the `result` of trading `signals` under `settings`, using no price after its last session."""
    if result.returns.empty:
        raise InputError("There is nothing to report: no session has followed the first signal yet.")
    last = result.returns.index[-1]
    periods = holding_returns(panel, signals, settings.frictionless, last, settings.fill)
    expected = [(period.signal.as_of, True) for period in periods]
    for targets in result.targets.values():
        pairs = zip(targets, periods, strict=False)
        found = [(target.as_of, len(target.weights) >= len(period.earned)) for target, period in pairs]
        if found != expected or len(targets) != len(periods):
            raise InputError(NOT_THESE)
    if sum(len(period.dates) for period in periods) != len(result.returns):
        raise InputError(NOT_THESE)

    grid = PeriodGrid(panel, periods, result.targets)
    accounts = Accounts.of(result, settings, grid.as_of[0])
    year = sessions_per_year(settings.market_record, panel.dates[: grid.bounds[-1] + 1])
    excess = period_excess(grid, accounts)
    summary = summarise(grid, accounts, result.holdings, excess, year)
    summary["return_at_nothing"], summary["index_at_nothing"] = returns_at_nothing(grid, accounts, result)
    return Measured(grid, accounts, year, excess, summary)


def worth_labels(grid: PeriodGrid, summary: pd.DataFrame) -> Labels:
    """The label for positions of unknown worth, if there were any."""
    if summary["return_at_nothing"].isna().all():
        return {}
    return unknown_worth_label(grid.panel.symbols[unknown_worth(grid)[0]], summary)


def is_users_score(signal: Signal) -> bool:
    """Whether its values came from outside, so that they could know the future. A function could, too."""
    if signal.settings is None:
        return not np.array_equal(signal.value, signal.observed_return, equal_nan=True)
    is_set_by_hand = not np.nan_to_num(signal.peer_value).any()
    return is_set_by_hand or signal.settings.score not in SCORE_NAMES


def score_labels(grid: PeriodGrid, ic: pd.DataFrame) -> Labels:
    """The label for a user's score whose `rank_ic` is too good to be true, if it is."""
    signal = max(grid.signals, key=lambda signal: len(signal.symbols))
    stocks = np.count_nonzero(~np.isnan(grid.score)) / len(grid.signals)
    if not is_users_score(signal) or (found := too_good(ic, stocks, overlaps_of(grid))) is None:
        return {}
    return misdated_label("given" if signal.settings is None else signal.settings.score_name, *found)
