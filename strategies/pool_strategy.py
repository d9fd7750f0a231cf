"""The Backtrader strategy that backtests, paper accounts and users' own Cerebros all run."""

import warnings
from dataclasses import replace
from typing import Any

import backtrader as bt
import numpy as np
import pandas as pd

from ..feeds.cerebro.feed_reader import FeedReader
from ..signals.books.allocator import Allocator
from ..signals.books.book import Holdings
from ..signals.books.catalogue import check_pool_sizes, make_books
from ..signals.books.dated import on_books_dates, without_history
from ..signals.books.target import Target
from ..signals.ranking import Signal
from ..signals.selection import POOL_BOOKS
from ..signals.settings import SignalSettings
from ..support.errors import InputError
from .basket import Roster, TakesBaskets, size_basket
from .brokers.order_adapter import OrderAdapter
from .settings import TradingSettings
from .signal_sources import LearntSignals, ReadySignals

DEFAULT_THRESHOLD = 0.06
# These mean what they do in `TradingSettings`.
_BOOK_PARAMETERS = ("top", "direction", "per_cluster", "buffer", "weights", "max_weight", "tranches", "min_trade")
_BROKER_PARAMETERS = ("market", "calendar", "fill", "risk_free")


class PoolStrategy(bt.Strategy):  # type: ignore[misc]
    """Holds one book. At each signal's close it sizes a basket and hands it to the broker, to fill next session.

    It manages the whole account, so it takes no sizer.

    Parameters
    ----------
    book : A name such as ``buy`` or ``neutral``, a function, a DataFrame of ready weights or a `Book`.
    threshold, top : One of either fills the pools. Without them it is 0.06 for returns, and 10% for other scores.
    direction, per_cluster, buffer, weights, max_weight, tranches, min_trade : As in `TradingSettings`.
    signals : From `make_signals`, or the table of ``signals.csv``. Without them it learns its own from the feeds.
    score, train, observe, hold, model, ... : The fields of `SignalSettings`, for learning.
    exclude : Feeds that are not stocks to trade, by name.
    start : The first day to trade on; else as early as the signals or the history allow.
    market, calendar : For lots and holidays; else the broker's, or what the feeds' names show.
    fill, risk_free : A `BasketBroker` has its own. Of the two, any other broker can take only `fill`.
    sectors : By symbol, for ``model="sectors"``.
    cache : From `open_cache`, to keep fits between runs.
    earlier_targets : The `targets` of an earlier run of the same account, which tranches and buffers carry on from.

    Attributes
    ----------
    traded_signals : The signals that it has acted on.
    targets : For each of those, the `Target` that it traded towards.
    """

    params = (
        ("book", "buy"),
        ("threshold", None),
        *((name, None) for name in _BOOK_PARAMETERS),
        ("signals", None),
        ("start", None),
        *((name, None) for name in _BROKER_PARAMETERS),
        ("sectors", None),
        ("cache", None),
        ("earlier_targets", None),
        *((name, None) for name in SignalSettings.model_fields),
    )

    def __init__(self, **unknown: Any) -> None:
        self._refuse_misuse(unknown)
        self._exclude = SignalSettings(exclude=self.p.exclude).exclude if self.p.exclude is not None else ()
        learns = self.p.signals is None
        # With ready signals the stocks need no feeds, so an excluded one is left out of the signals instead.
        self._feeds = FeedReader(self.datas, self._exclude if learns else (), skip_benchmarks=learns)
        self._settings = self._trading_settings()
        self._source = self._signal_source()
        self._allocator = self._make_allocator()
        takes_baskets = isinstance(self.broker, TakesBaskets)
        self._adapter = None if takes_baskets else OrderAdapter(self, self._feeds, self._settings)
        self._today = 0
        self._roster: Roster | None = None
        self.traded_signals: list[Signal] = []
        self.targets: list[Target] = []

    def setsizer(self, sizer: Any) -> None:
        raise InputError(
            "PoolStrategy sizes every position itself, so a sizer would have no effect. "
            "Remove the sizer, and use weights or max_weight."
        )

    sizer = property(bt.Strategy.getsizer, setsizer)

    def qbuffer(self, savemem: int = 0, replaying: bool = False) -> None:
        super().qbuffer(min(savemem, 0), replaying)  # the feeds' history is needed, whatever `exactbars` says

    def prenext(self) -> None:
        self.next()  # Backtrader would wait for the youngest feed

    def next(self) -> None:
        if (today := self._feeds.today()) is None:
            return  # so far only feeds that are not stocks have bars
        if today <= self._today:
            self._feeds.check_daily()
        self._today = today
        if self._source.is_due(today) and self._feeds.is_complete(today) and not self._feeds.is_warming_up(today):
            self.rebalance(self._source.take(today))
        if self._adapter is not None:
            self._adapter.work(today)

    def rebalance(self, signal: Signal) -> None:
        """Ask the book for its weights, size them at the last prices, and hand the basket over."""
        broker: TakesBaskets = self._adapter or self.broker
        portfolio = broker.portfolio()
        if portfolio.rebalanced is not None and portfolio.rebalanced >= signal.as_of.date():
            return  # a resumed account has traded this one already
        if self._roster is None or self._roster.symbols is not portfolio.symbols:
            self._roster = Roster(portfolio.symbols)
        holdings = Holdings(portfolio.symbols, portfolio.shares, portfolio.prices, portfolio.value, self._roster.locate)
        target = self._allocator.allocate(signal, holdings)
        wanted = np.flatnonzero(target.weights)
        names = signal.names if target.symbols is signal.symbols else target.symbols.tolist()
        stocks = self._roster.locate([names[position] for position in wanted.tolist()])
        basket = size_basket(
            portfolio, stocks, target.weights[wanted], self._settings.min_trade, self._settings.max_weight
        )
        broker.submit_basket(basket)
        self.traded_signals.append(signal)
        self.targets.append(replace(target, unaffordable=basket.unaffordable) if basket.unaffordable else target)

    def stop(self) -> None:
        if self._adapter is not None:
            self._adapter.stop()
        if isinstance(self._source, LearntSignals) and not self.traded_signals:
            warnings.warn(
                "PoolStrategy never traded: the feeds ended before its first signal. Give them more history, or "
                "shorten train.",
                stacklevel=1,
            )
        if self._feeds.feeds and self.traded_signals:  # backtests and paper accounts have no feeds, and check earlier
            self._warn_of_poor_signals()

    def _warn_of_poor_signals(self) -> None:
        """What a backtest refuses before it trades is known here only at the end, when an error would lose the run."""
        try:
            if isinstance(self._source, LearntSignals):
                self._source.check(self.traded_signals)
            check_pool_sizes([self._allocator.book], self.traded_signals)
        except InputError as error:
            warnings.warn(str(error), stacklevel=1)

    def _refuse_misuse(self, unknown: dict[str, Any]) -> None:
        if unknown:
            raise InputError(
                f"PoolStrategy has no parameter {next(iter(unknown))!r}. Use {', '.join(self.p._getkeys())}."
            )
        if any(isinstance(other, PoolStrategy) for other in self.cerebro.runningstrats):
            raise InputError("Strategies in one Cerebro share an account. Give each PoolStrategy a Cerebro of its own.")
        if self.cerebro._dooptimize and isinstance(self.p.signals, Signal | str):
            raise InputError("optstrategy takes every list apart. To trade all the signals, pass signals=[signals].")

    def _given(self, names: Any) -> dict[str, Any]:
        """Those of the parameters `names` that were given."""
        return {name: value for name in names if (value := getattr(self.p, name)) is not None}

    def _trading_settings(self) -> TradingSettings:
        options = self._given((*_BOOK_PARAMETERS, *_BROKER_PARAMETERS))
        if self.p.threshold is not None:
            options["thresholds"] = (self.p.threshold,)
        brokers = getattr(self.broker, "settings", None)
        if not isinstance(brokers, TradingSettings):
            if self.p.risk_free:
                raise InputError("This broker pays no interest. Use BasketBroker(risk_free=...) as the broker.")
            return TradingSettings(books=[self.p.book], **options).for_prices(self._feeds.symbols)
        options = {name: getattr(brokers, name) for name in _BROKER_PARAMETERS} | options
        settings = TradingSettings(books=[self.p.book], **options)
        for name in _BROKER_PARAMETERS:
            if getattr(brokers, name) not in (None, getattr(settings, name)):
                raise InputError(
                    f"PoolStrategy's {name} is not its broker's. Give it to BasketBroker({name}=...) alone."
                )
        return settings.for_prices(self._feeds.symbols)

    def _make_allocator(self) -> Allocator:
        if not self._settings.fills_pools and (unused := [*self._given(("threshold", "top"))]):
            raise InputError(f"PoolStrategy's book has no pools, so {unused[0]} has no use. Leave it out.")
        settings = self._settings.for_score(self._source.ranks_returns)
        if self.p.threshold is None and not settings.top:
            settings = settings.model_copy(update={"thresholds": (DEFAULT_THRESHOLD,)})
        book, *others = make_books(settings)
        if others:
            raise InputError("PoolStrategy holds one book, so give one top. Use optstrategy to try several.")
        return Allocator(book, settings, self.p.earlier_targets or ())

    def _signal_source(self) -> LearntSignals | ReadySignals:
        start = None if self.p.start is None else pd.Timestamp(self.p.start)
        options, market = self._given(SignalSettings.model_fields), self._settings.market_record
        options.pop("exclude", None)
        if self.p.signals is not None:
            if unused := [*options, *self._given(("sectors", "cache"))]:
                raise InputError(f"PoolStrategy was given ready signals, so {unused[0]} has no use. Drop one.")
            return ReadySignals(self.p.signals, market, start, self._exclude)
        if not self._feeds.feeds:
            raise InputError("PoolStrategy has nothing to learn from. Add a feed for each stock, or give it signals.")
        preloaded = bool(self.cerebro._dopreload)
        books = self._settings.books
        settings = without_history(on_books_dates(SignalSettings(**options), books), books)
        if "epochs" in options and "epochs" not in settings.method.takes:
            raise InputError(f"The model {settings.method} is no network, so epochs has no use. Leave it out.")
        return LearntSignals(self._feeds, settings, market, start, preloaded, self.p.sectors, self.p.cache)


def book_parameters(settings: TradingSettings) -> dict[str, Any]:
    """The parameters with which `PoolStrategy` trades the first book of `settings`, at its first threshold or top."""
    parameters = {name: getattr(settings, name) for name in _BOOK_PARAMETERS}
    parameters["book"] = settings.books[0]
    if settings.books[0] not in POOL_BOOKS:
        return parameters | dict.fromkeys(("per_cluster", "buffer", "weights", "top", "threshold"))
    top = settings.top[0] if settings.top else None
    threshold = settings.thresholds[0] if settings.thresholds and not top else None
    return parameters | {"top": top, "threshold": threshold}
