"""Signals for one date, or for every rebalance of a period."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from ..feeds.panel import Panel
from .books.book import Book
from .clustering.baskets import carry_baskets
from .clustering.cache import FitCache
from .clustering.clusters import adopt, fit_clusters
from .clustering.fitting import Fit
from .ranking import Signal
from .schedule import Rebalance, period_rebalances, rebalance_at
from .scores.built_in import volatility
from .scores.catalogue import open_score
from .scores.checks import check_signals
from .scores.given import GivenScore
from .scores.score import Score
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
    """A signal for each holding period, oldest first. None uses a price from after its own close.

    Parameters
    ----------
    panel : The prices, with enough history before `start` for the training and observation windows.
    start : The first day traded, so the first signal is at the last close before it. Else the first month that has
        enough history, and that a table of scores has values for.
    end : The last day traded; else the last session.
    settings : The score, the windows and the model; else the paper's.
    cache : From `open_cache`, to keep fits between calls.
    jobs : Workers for the fits; else one for each core.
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
    walks = [_Walk(panel, rebalances_of(panel, each, start, end), each) for each in variants]
    fits = _fit(walks, cache, jobs)
    return [walk.checked_signals(fits) for walk in walks]


def rebalances_of(
    panel: Panel,
    settings: SignalSettings,
    start: date | str | None,
    end: date | str | None,
    books: Iterable[object] = (),
) -> list[Rebalance]:
    """The schedule of a period. Without `start`, it waits until a table of scores or of ready weights has begun.

    A model's predictions begin long after the prices, and years spent waiting in cash would be held against them.
    """
    begun: list[pd.Timestamp] = []
    if start is None and not settings.rebalance_on:
        begun = [book.dates[0] for book in books if isinstance(book, Book) and book.dates is not None]
        if isinstance(score := open_score(settings, panel), GivenScore):
            begun.append(score.dates[0])
    return period_rebalances(panel.dates, settings, start, end, max(begun, default=None))


def signal_as_of(
    panel: Panel, as_of: date | str, settings: SignalSettings | None = None, *, cache: FitCache | None = None
) -> Signal:
    """The signal at the last close on or before `as_of`, with windows that count back from the next day.

    The other parameters are those of `make_signals`.
    """
    rebalance = rebalance_at(panel.dates, pd.Timestamp(as_of))
    return signals_at(panel, [rebalance], settings or SignalSettings(), cache=cache)[0]


def signals_at(
    panel: Panel,
    rebalances: Sequence[Rebalance],
    settings: SignalSettings,
    *,
    cache: FitCache | None = None,
    jobs: int | None = None,
) -> list[Signal]:
    """A signal for each of `rebalances`, which are in order of date."""
    walk = _Walk(panel, rebalances, settings)
    return walk.checked_signals(_fit([walk], cache, jobs))


def next_signal(
    panel: Panel,
    rebalance: Rebalance,
    settings: SignalSettings,
    fitted: Signal | None = None,
    *,
    cache: FitCache | None = None,
) -> Signal:
    """One step of a walk forward. `fitted` is the signal of the last rebalance that was a refit."""
    walk = _Walk(panel, [rebalance], settings, fitted)
    return next(walk.signals(_fit([walk], cache, jobs=None), open_score(settings, panel)))


class _Walk:
    """The rebalances of one setting. Between refits, stocks keep the peers of the last one."""

    def __init__(
        self, panel: Panel, rebalances: Sequence[Rebalance], settings: SignalSettings, fitted: Signal | None = None
    ) -> None:
        self.panel, self.settings, self.fitted = panel, settings, fitted
        self.recorded = SignalSettings(**settings.values_of(SignalSettings))
        open_score(settings, panel)  # a bad file is refused before any training
        self.universes = Universe.at_each(panel, settings, rebalances)
        self.to_cluster = {universe: self._to_cluster(universe) for universe in self._due_for_a_fit()}

    def checked_signals(self, fits: Mapping[Universe, Fit]) -> list[Signal]:
        score = open_score(self.settings, self.panel)
        signals = list(self.signals(fits, score))
        check_signals(signals, self.settings, score, self.panel.symbols)
        return signals

    def signals(self, fits: Mapping[Universe, Fit], score: Score) -> Iterator[Signal]:
        fitted = self.fitted
        for universe in self.universes:
            if (clustered := self.to_cluster.get(universe)) is not None:
                known, fit = clustered.symbols, fits[clustered]
            else:
                assert fitted is not None  # or else it would be due for a fit
                known, fit = fitted.symbols, Fit(fitted.cluster, baskets=fitted.baskets, centrality=fitted.centrality)
            signal = self._signal(universe, score, self._carried(fit, known, universe))
            if universe.rebalance.refit:
                fitted = signal
            yield signal

    def _due_for_a_fit(self) -> Iterator[Universe]:
        """The refits, and any rebalance none of whose stocks was clustered at the last refit."""
        clustered = np.flatnonzero(self.panel.symbols.isin([] if self.fitted is None else self.fitted.symbols))
        for universe in self.universes:
            if universe.rebalance.refit:
                clustered = universe.columns
            if universe.rebalance.refit or not np.isin(universe.columns, clustered).any():
                yield universe

    def _to_cluster(self, universe: Universe) -> Universe:
        shared = universe.to_cluster(self.settings)
        return shared if shared is universe or np.isin(universe.columns, shared.columns).any() else universe

    def _carried(self, fit: Fit, known: pd.Index, universe: Universe) -> Fit:
        """A fit of the `known` stocks, carried over to those of `universe`."""
        if fit.baskets is not None and self.settings.peers != "weighted":  # they were made for another walk
            fit = replace(fit, baskets=None)
        if known is universe.symbols or known.equals(universe.symbols):
            return fit
        centrality = None if fit.centrality is None else pd.Series(fit.centrality, known).reindex(universe.symbols)
        return replace(
            fit,
            labels=adopt(universe, pd.Series(fit.labels, known)),
            baskets=None if fit.baskets is None else carry_baskets(universe, known, fit.baskets),
            centrality=None if centrality is None else np.asarray(centrality, np.float64),
        )

    def _signal(self, universe: Universe, score: Score, fit: Fit) -> Signal:
        seen = universe.windows
        values = score.checked_values(universe.history(seen.scored))
        if self.settings.ranked:
            values = np.asarray(pd.Series(values).rank(pct=True), np.float64)
        return Signal.from_values(
            universe.rebalance.as_of,
            universe.symbols,
            fit.labels,
            values,
            universe.observed_returns(),
            fit.baskets,
            volatility=volatility(universe.history(seen.observe)),
            observed_from=self.panel.dates[min(seen.observe.start, seen.observe.stop - 1)],
            centrality=fit.centrality,
            elbow=fit.elbow,
            settings=self.recorded,
        )


def _fit(walks: Sequence[_Walk], cache: FitCache | None, jobs: int | None) -> dict[Universe, Fit]:
    requests = [(universe, walk.settings) for walk in walks for universe in walk.to_cluster.values()]
    baskets = any(walk.settings.peers == "weighted" for walk in walks)
    fits = fit_clusters(requests, cache=cache, jobs=jobs, embeddings=False, baskets=baskets)
    return {universe: fit for (universe, _), fit in zip(requests, fits, strict=True)}
