"""Signals for one date, or for every rebalance of a period."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date

import pandas as pd

from ..feeds.panel import Panel
from ..support.errors import InputError
from .cache import FitCache
from .clusters import adopt, fit_clusters
from .fitting import Fit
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
    return signals_for_each(panel, start, end, [settings or SignalSettings()], cache=cache, jobs=jobs)[0]


def signals_for_each(
    panel: Panel,
    start: date | str | None,
    end: date | str | None,
    variants: Sequence[SignalSettings],
    *,
    cache: FitCache | None = None,
    jobs: int | None = None,
) -> list[list[Signal]]:
    """`make_signals` for several settings at once, so that they share fits and workers."""
    walks = [_Walk(panel, period_rebalances(panel.dates, each, start, end), each) for each in variants]
    return [_refuse_if_empty(signals) for signals in _take(walks, cache, jobs)]


def signal_as_of(
    panel: Panel, as_of: date | str, settings: SignalSettings | None = None, *, cache: FitCache | None = None
) -> Signal:
    """The signal at the last close on or before `as_of`, with windows that count back from the next day."""
    rebalance = rebalance_at(panel.dates, pd.Timestamp(as_of))
    return _refuse_if_empty([next_signal(panel, rebalance, settings or SignalSettings(), cache=cache)])[0]


def next_signal(
    panel: Panel,
    rebalance: Rebalance,
    settings: SignalSettings,
    fitted: Signal | None = None,
    *,
    cache: FitCache | None = None,
) -> Signal:
    """One step of a walk forward. `fitted` is the signal of the last rebalance that was a refit."""
    return _take([_Walk(panel, [rebalance], settings, fitted)], cache, jobs=None)[0][0]


class _Walk:
    """The rebalances of one setting. Between refits, stocks keep the clusters of the last one."""

    def __init__(
        self, panel: Panel, rebalances: Sequence[Rebalance], settings: SignalSettings, fitted: Signal | None = None
    ) -> None:
        self.settings = settings
        self.universes = [Universe.at(panel, settings, rebalance) for rebalance in rebalances]
        self.known = pd.Series() if fitted is None else pd.Series(fitted.cluster, fitted.symbols)

    def due_for_a_fit(self) -> Iterator[Universe]:
        """The refits, and any rebalance none of whose stocks was clustered at the last refit."""
        clustered = self.known.index
        for universe in self.universes:
            if universe.rebalance.refit:
                clustered = universe.symbols
            if universe.rebalance.refit or universe.symbols.intersection(clustered).empty:
                yield universe

    def signals(self, fits: Mapping[Universe, Fit]) -> Iterator[Signal]:
        known = self.known
        for universe in self.universes:
            fit, symbols = fits.get(universe), universe.symbols
            labels = adopt(universe, known) if fit is None else fit.labels
            if universe.rebalance.refit:
                known = pd.Series(labels, symbols)
            signal = Signal.from_returns(universe.rebalance.as_of, symbols, labels, universe.observed_returns())
            first = universe.panel.dates[universe.windows.observe.start]
            settings = SignalSettings(**self.settings.values_of(SignalSettings))
            yield replace(signal, elbow=None if fit is None else fit.elbow, observed_from=first, settings=settings)


def _take(walks: Sequence[_Walk], cache: FitCache | None, jobs: int | None) -> list[list[Signal]]:
    requests = [(universe, walk.settings) for walk in walks for universe in walk.due_for_a_fit()]
    fitted = fit_clusters(requests, cache=cache, jobs=jobs, embeddings=False)
    fits = {universe: fit for (universe, _), fit in zip(requests, fitted, strict=True)}
    return [list(walk.signals(fits)) for walk in walks]


def _refuse_if_empty(signals: list[Signal]) -> list[Signal]:
    if not any(len(signal.symbols) for signal in signals):
        raise InputError(
            f"No stock is eligible on {signals[0].as_of:%Y-%m-%d}{' or later' * (len(signals) > 1)}. A stock must be "
            "a member, trade that day, and have traded through both windows. Check --members, or lower --coverage."
        )
    return signals
