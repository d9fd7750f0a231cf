"""The Backtrader strategy."""

import warnings
from itertools import compress
from typing import Any

import backtrader as bt
import pandas as pd

from ..feeds.feed_reader import FeedReader
from ..signals.ranking import Signal
from ..signals.selection import select_pools, target_weights
from ..signals.settings import SignalSettings
from ..support.errors import InputError
from .basket import Roster, TakesBaskets, size_basket
from .brokers.order_adapter import OrderAdapter
from .settings import TradingSettings
from .signal_sources import LearntSignals, ReadySignals


class PoolStrategy(bt.Strategy):  # type: ignore[misc]
    """Holds one book of one threshold. At each signal's close it sizes a basket and hands it to the broker.

    It trades `signals` (`Signal` objects, or the table of ``signals.csv``) if they are given. Otherwise it learns them
    from the feeds' own history, with the fields of `SignalSettings` as parameters. It manages the whole account.
    `traded_signals` lists the signals that it has acted on.
    """

    params = (
        ("threshold", 0.06),
        ("book", "buy"),
        ("direction", "momentum"),
        ("signals", None),
        ("start", None),  # the first day to trade on; else as early as the signals or the history allow
        ("market", None),  # for lots and holidays; else the broker's, or "other"
        ("sectors", None),  # by symbol, for model="sectors"
        ("cache", None),  # from `open_cache`, to keep fits between runs
        *((name, None) for name in SignalSettings.model_fields),
    )

    def __init__(self, **unknown: Any) -> None:
        if unknown:
            raise InputError(
                f"PoolStrategy has no parameter {next(iter(unknown))!r}. Use {', '.join(self.p._getkeys())}."
            )
        if any(isinstance(other, PoolStrategy) for other in self.cerebro.runningstrats):
            raise InputError("Strategies in one Cerebro share an account. Give each PoolStrategy a Cerebro of its own.")
        market = self.p.market or getattr(getattr(self.broker, "settings", None), "market", "other")
        self._settings = TradingSettings(
            market=market, thresholds=(self.p.threshold,), books=(self.p.book,), direction=self.p.direction
        )
        self._feeds = FeedReader(self.datas)
        self._source = self._signal_source()
        self._adapter = (
            None if isinstance(self.broker, TakesBaskets) else OrderAdapter(self, self._feeds, self._settings)
        )
        self._today = 0
        self._roster: Roster | None = None
        self.traded_signals: list[Signal] = []

    def qbuffer(self, savemem: int = 0, replaying: bool = False) -> None:
        super().qbuffer(min(savemem, 0), replaying)  # the feeds' history is needed, whatever `exactbars` says

    def prenext(self) -> None:
        self.next()  # Backtrader would wait for the youngest feed

    def next(self) -> None:
        today = self._feeds.day_of(self.datetime[0])
        if today <= self._today:
            self._feeds.check_daily()
        self._today = today
        if self._source.is_due(today) and self._feeds.is_complete(today) and not self._feeds.is_warming_up(today):
            self.rebalance(self._source.take(today))
        if self._adapter is not None:
            self._adapter.work(today)

    def rebalance(self, signal: Signal) -> None:
        """Size the book's basket at the last prices, and hand it over."""
        broker: TakesBaskets = self._adapter or self.broker
        portfolio, settings = broker.portfolio(), self._settings
        if portfolio.rebalanced is not None and portfolio.rebalanced >= signal.as_of.date():
            return  # a resumed account has traded this one already
        if self._roster is None or self._roster.symbols is not portfolio.symbols:
            self._roster = Roster(portfolio.symbols)
        weights = target_weights(
            select_pools(signal.score, settings.thresholds[0], settings.direction), settings.books[0]
        )
        stocks = self._roster.locate(list(compress(signal.symbols.tolist(), weights.tolist())))
        broker.submit_basket(size_basket(portfolio, stocks, weights[weights != 0]))
        self.traded_signals.append(signal)

    def stop(self) -> None:
        if self._adapter is not None:
            self._adapter.stop()
        if isinstance(self._source, LearntSignals) and not self.traded_signals:
            warnings.warn(
                "PoolStrategy never traded: the feeds ended before its first signal. Give them more history, or "
                "shorten train.",
                stacklevel=1,
            )

    def _signal_source(self) -> LearntSignals | ReadySignals:
        start = None if self.p.start is None else pd.Timestamp(self.p.start)
        given = ((name, getattr(self.p, name)) for name in SignalSettings.model_fields)
        options = {name: value for name, value in given if value is not None}
        if self.p.signals is None:
            if not self._feeds.feeds:
                raise InputError(
                    "PoolStrategy has nothing to learn from. Add a feed for each stock, or give it signals."
                )
            preloaded = bool(self.cerebro._dopreload)
            settings, market = SignalSettings(**options), self._settings.market
            return LearntSignals(self._feeds, settings, market, start, preloaded, self.p.sectors, self.p.cache)
        if options:
            raise InputError(f"PoolStrategy was given ready signals, so {next(iter(options))} has no use. Drop one.")
        return ReadySignals(self.p.signals, self._settings.market, start)
