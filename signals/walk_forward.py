"""Signals for one date, or for every rebalance of a period."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import pandas as pd

from ..feeds.panel import Panel
from ..support.errors import InputError
from .cache import FitCache
from .clusters import adopt, fit_clusters
from .ranking import Signal
from .schedule import Rebalance, period_rebalances, rebalance_at
from .settings import SignalSettings
from .universe import Universe


def make_signals(
    panel: Panel,
    start: date | str | None = None,
    end: date | str | None = None,
    settings: SignalSettings | None = None,
    *,
    cache: FitCache | None = None,
    jobs: int | None = None,
) -> list[Signal]:
    """A signal for each holding period from `start` to `end`; the first is taken at the last close before `start`.

    Without dates, the period runs from the first month with enough history to the last session.
    """
    settings = settings or SignalSettings()
    rebalances = period_rebalances(panel.dates, settings, start, end)
    return _refuse_if_empty(signals_for(panel, rebalances, settings, cache=cache, jobs=jobs))


def signal_as_of(
    panel: Panel, as_of: date | str, settings: SignalSettings | None = None, *, cache: FitCache | None = None
) -> Signal:
    """The signal at the last close on or before `as_of`, with windows that count back from the next day."""
    rebalance = rebalance_at(panel.dates, pd.Timestamp(as_of))
    return _refuse_if_empty(signals_for(panel, [rebalance], settings or SignalSettings(), cache=cache))[0]


def next_signal(
    panel: Panel,
    rebalance: Rebalance,
    settings: SignalSettings,
    fitted: Signal | None = None,
    *,
    cache: FitCache | None = None,
) -> Signal:
    """One step of a walk forward. `fitted` is the signal of the last rebalance that was a refit."""
    return signals_for(panel, [rebalance], settings, fitted, cache=cache)[0]


def signals_for(
    panel: Panel,
    rebalances: Sequence[Rebalance],
    settings: SignalSettings,
    fitted: Signal | None = None,
    *,
    cache: FitCache | None = None,
    jobs: int | None = None,
) -> list[Signal]:
    """A signal for each rebalance. Between refits, stocks keep the clusters of the last one."""
    universes = [Universe.at(panel, settings, rebalance) for rebalance in rebalances]
    due = due_for_a_fit(universes, fitted)
    fits = dict(zip(due, fit_clusters([(universe, settings) for universe in due], cache=cache, jobs=jobs), strict=True))
    known = pd.Series() if fitted is None else pd.Series(fitted.cluster, fitted.symbols)
    signals = []
    for universe in universes:
        fit = fits.get(universe)
        labels = adopt(universe, known) if fit is None else fit.labels
        if universe.rebalance.refit:
            known = pd.Series(labels, universe.symbols)
        signal = Signal.from_returns(universe.rebalance.as_of, universe.symbols, labels, universe.observed_returns())
        signals.append(replace(signal, elbow=None if fit is None else fit.elbow))
    return signals


def due_for_a_fit(universes: Sequence[Universe], fitted: Signal | None = None) -> list[Universe]:
    """The refits, and any rebalance none of whose stocks was clustered at the last refit."""
    clustered = pd.Index([]) if fitted is None else fitted.symbols
    due = []
    for universe in universes:
        if universe.rebalance.refit or universe.symbols.intersection(clustered).empty:
            due.append(universe)
        if universe.rebalance.refit:
            clustered = universe.symbols
    return due


def _refuse_if_empty(signals: list[Signal]) -> list[Signal]:
    if not any(len(signal.symbols) for signal in signals):
        raise InputError(
            f"No stock is eligible on {signals[0].as_of:%Y-%m-%d}{' or later' * (len(signals) > 1)}. A stock must be "
            "a member, trade that day, and have traded through both windows. Check --members, or lower --coverage."
        )
    return signals
