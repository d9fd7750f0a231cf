"""Where the strategy's signals come from. Days are `date.toordinal` numbers.

A source says when a signal is due and then gives the latest one, so a strategy that starts late trades at once.
"""

from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..feeds import calendar
from ..feeds.cerebro.feed_reader import FeedReader
from ..feeds.days import dates_of, day_numbers
from ..feeds.markets.record import Market
from ..feeds.panel import Panel
from ..signals.clustering.cache import FitCache
from ..signals.ranking import Signal, listed_signals
from ..signals.schedule import DAY, Rebalance, earliest_start, schedule
from ..signals.scores.catalogue import open_score
from ..signals.scores.checks import check_signals
from ..signals.settings import SignalSettings
from ..signals.universe import is_excluded
from ..signals.walk_forward import next_signal
from ..support.arrays import Integers
from ..support.errors import InputError
from .period_returns import in_order


class ReadySignals:
    """Signals made beforehand. Each is due from its own close."""

    def __init__(
        self,
        signals: Iterable[Signal] | pd.DataFrame,
        market: Market,
        start: pd.Timestamp | None,
        exclude: Collection[str],
    ) -> None:
        ordered = in_order(listed_signals(signals))
        if exclude:
            ordered = [signal.without(is_excluded(signal.symbols, exclude)) for signal in ordered]
        self.ranks_returns = all(signal.ranks_returns for signal in ordered)
        earlier = 0 if start is None else sum(signal.as_of < start for signal in ordered)
        self._queue = deque((signal.as_of.toordinal(), signal) for signal in ordered[max(earlier - 1, 0) :])
        self._first_day = 0
        if start is not None:  # orders for that day are placed at the close before it
            self._first_day = calendar.sessions(market, start - 30 * DAY, start - DAY)[-1].toordinal()

    def is_due(self, today: int) -> bool:
        return bool(self._queue) and self._queue[0][0] <= today and self._first_day <= today

    def take(self, today: int) -> Signal:
        while self.is_due(today):
            _, signal = self._queue.popleft()
        return signal


class LearntSignals:
    """The signals that `make_signals` would give on the bars delivered so far.

    A signal is taken at a period's last close, so the dates of the coming sessions matter. Preloaded feeds have them.
    Otherwise they are the market's, and a holiday that its calendar lacks delays a rebalance by one session.
    """

    def __init__(
        self,
        feeds: FeedReader,
        settings: SignalSettings,
        market: Market,
        start: pd.Timestamp | None,
        preloaded: bool,
        sectors: Mapping[str, str] | None,
        cache: FitCache | None,
    ) -> None:
        self._feeds, self._settings, self._market, self._start = feeds, settings, market, start
        self._preloaded, self._cache = preloaded, cache
        self.ranks_returns = settings.ranks_returns
        self._sectors = None if sectors is None else pd.Series(sectors).reindex(feeds.symbols).fillna("")
        self._past = np.empty(0, np.int64)
        self._expected: deque[int] = deque()
        self._plan: deque[tuple[int, Rebalance]] = deque()
        self._today = self._taken = 0
        self._history: Panel | None = None
        self._fitted: Signal | None = None

    def is_due(self, today: int) -> bool:
        if today != self._today:
            self._today = today
            if self._preloaded:
                if not len(self._past):
                    self._make_plan(today)
            elif len(self._expected) < 2 or self._expected.popleft() != today:
                self._make_plan(today)
        return bool(self._plan) and self._plan[0][0] <= today

    def take(self, today: int) -> Signal:
        due = []
        while self.is_due(today):
            self._taken, rebalance = self._plan.popleft()
            due.append(rebalance)
        refit = next((rebalance for rebalance in reversed(due) if rebalance.refit), None)
        if not self._preloaded:
            self._history = replace(self._feeds.extend(self._history, self._taken), sectors=self._sectors)
        panel = self._history
        assert panel is not None
        if refit is not None:
            self._fitted = signal = self._signal(panel, refit)
        return signal if refit is due[-1] else self._signal(panel, due[-1])

    def check(self, signals: Sequence[Signal]) -> None:
        """Make the checks of `make_signals` on the `signals` that were taken."""
        assert self._history is not None
        check_signals(signals, self._settings, open_score(self._settings, self._history), self._history.symbols)

    def _signal(self, panel: Panel, rebalance: Rebalance) -> Signal:
        return next_signal(panel, rebalance, self._settings, self._fitted, cache=self._cache)

    def _make_plan(self, today: int) -> None:
        """Schedule the rebalances over the sessions so far and those expected."""
        self._past, coming = self._preloaded_sessions(today) if self._preloaded else self._live_sessions(today)
        self._expected = deque(coming.tolist())
        sessions = dates_of(np.append(self._past, coming))
        start = self._start or (earliest_start(sessions, self._settings) if len(self._past) else None)
        if start is not None and len(self._past) and start <= sessions[0]:
            raise InputError(
                f"start is {start:%Y-%m-%d}, but the feeds have no history before it. Choose a later date."
            )
        planned = [] if start is None else schedule(sessions, self._settings, start)
        self._plan = deque((day, each) for each in planned if (day := each.as_of.toordinal()) > self._taken)

    def _preloaded_sessions(self, today: int) -> tuple[Integers, Integers]:
        """The feeds' sessions up to today, and after it. Their bars are read and screened once, for every signal."""
        if self._history is None:
            self._history = replace(self._feeds.preloaded_panel(), sectors=self._sectors)
        days = day_numbers(self._history.dates)
        return days[days <= today], days[days > today]

    def _live_sessions(self, today: int) -> tuple[Integers, Integers]:
        """The feeds' sessions so far, and the market's next ones: as far as its calendar goes, and at least one."""
        read_until = int(self._past[-1]) if len(self._past) else 0
        past = np.append(self._past, day_numbers(self._feeds.panel(today, after=read_until).dates))
        following = calendar.next_session(self._market, pd.Timestamp.fromordinal(today))
        return past, day_numbers(calendar.sessions(self._market, following, following + pd.offsets.YearEnd(0)))
