"""Running books through Cerebro."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Any

import backtrader as bt
import numpy as np
import pandas as pd

from ..feeds.cerebro.array_feed import ClockFeed
from ..feeds.panel import Panel
from ..signals.books.book import Book
from ..signals.books.catalogue import check_pool_sizes, make_books
from ..signals.books.dated import check_dates
from ..signals.books.target import Target
from ..signals.ranking import Signal, listed_signals
from ..support.errors import InputError
from ..support.workers import run_jobs
from .brokers.basket_broker import BasketBroker
from .engine.journal import Records
from .engine.rules import MarketRules
from .engine.state import BrokerState
from .period_returns import daily_returns, equal_weight_returns, holding_returns, place_signals
from .pool_strategy import PoolStrategy
from .result import EQUAL_WEIGHT, POSITION_COLUMNS, BacktestResult
from .settings import TradingSettings

# Below this many baskets in all, starting workers takes longer than the books.
_BASKETS_WORTH_WORKERS = 20_000


def run_backtest(
    panel: Panel,
    signals: Sequence[Signal] | pd.DataFrame,
    settings: TradingSettings | None = None,
    *,
    end: date | str | None = None,
    jobs: int | None = None,
) -> BacktestResult:
    """Trade every book of `settings`, each in its own account.

    Parameters
    ----------
    panel : The prices. Each signal's date must be one of its sessions.
    signals : From `make_signals`, or the table of ``signals.csv``. Each is sized at its close and filled next session.
    settings : The books, the market and its rules; else the paper's books, in the market of the prices.
    end : The last day traded; else the last session.
    jobs : Workers for a large run; else one for each core.
    """
    if settings and not settings.fills_pools and (settings.top or settings.thresholds):
        raise InputError("None of these books has pools, so top and thresholds have no use. Leave them out.")
    signals, rows, last = place_signals(panel, listed_signals(signals), end)
    settings = settings_to_trade(settings or TradingSettings(), panel, signals)
    books = make_books(settings)
    check_pool_sizes(books, signals)
    check_dates(books, signals)
    index = equal_weight_returns(holding_returns(panel, signals, settings.frictionless, end, settings.fill))
    work = partial(_trade_book, panel, signals, panel.dates[[*rows, last]], settings)
    workers = jobs if len(books) * len(signals) >= _BASKETS_WORTH_WORKERS else 1
    traded = list(run_jobs(work, books, total=len(books), label="Trading", workers=workers))
    return build_result(
        {book.name: (records, state) for book, (records, state, _) in zip(books, traded, strict=True)},
        index,
        settings.cash,
        books=tuple(books),
        targets={book.name: targets for book, (*_, targets) in zip(books, traded, strict=True)},
        settings=settings,
    )


def settings_to_trade(settings: TradingSettings, panel: Panel, signals: Sequence[Signal]) -> TradingSettings:
    """The trading part of `settings`, with what was left out filled in from the prices and the kind of score."""
    trading = TradingSettings(**settings.values_of(TradingSettings)).for_prices(panel)
    trading = trading.for_score(all(signal.ranks_returns for signal in signals))
    check_books(trading)
    return trading


def check_books(settings: TradingSettings) -> None:
    """Refuse a book that the rules forbid. It is quick, so call it before any training."""
    for book in make_books(settings):
        if book.shorts and not MarketRules.of(settings).shorting:
            raise InputError(
                f"Short positions are not allowed under these rules, and the book {book.kind} has some. Drop it, or "
                "set shorting = true under [rules] in the config file."
            )


def run_book(broker: bt.BrokerBase, sessions: pd.DatetimeIndex, **parameters: object) -> PoolStrategy:
    """Run `PoolStrategy` with `parameters` against a broker that has its own prices, stopping at each of `sessions`.

    `BasketBroker` runs the sessions in between by itself, so only the signals' dates and the last day are needed.
    """
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.setbroker(broker)
    cerebro.adddata(ClockFeed(dataname=sessions))
    cerebro.addstrategy(PoolStrategy, **parameters)
    strategy: PoolStrategy = cerebro.run()[0]
    return strategy


def build_result(
    accounts: dict[str, tuple[Records, BrokerState]], index: pd.Series, cash: float, **traded: Any
) -> BacktestResult:
    """Join the books' records and final states. `index` is the equal-weight index on the same sessions.

    `traded` are the result's `books`, `targets` and `settings`.
    """
    records = [each for each, _ in accounts.values()]
    returns = {name: daily_returns(np.append(cash, each.daily["value"])) for name, (each, _) in accounts.items()}
    tables = {
        name: pd.concat([getattr(each, name) for each in records], ignore_index=True)
        for name in ("orders", "holdings", "actions", "daily")
    }
    positions = [
        (name, stock.symbol, stock.shares, stock.price, stock.shares * stock.price, stock.idle)
        for name, (_, state) in accounts.items()
        for stock in state.stocks
        if stock.shares
    ]
    return BacktestResult(
        pd.DataFrame({**returns, EQUAL_WEIGHT: index.to_numpy()}, index.index),
        **tables,
        positions=pd.DataFrame(positions, columns=list(POSITION_COLUMNS)),
        **traded,
    )


def _trade_book(
    panel: Panel, signals: list[Signal], stops: pd.DatetimeIndex, settings: TradingSettings, book: Book
) -> tuple[Records, BrokerState, list[Target]]:
    broker = BasketBroker(panel, settings)
    for_any_book = {name: getattr(settings, name) for name in ("max_weight", "tranches", "min_trade")}
    strategy = run_book(broker, stops, signals=signals, book=book, **for_any_book)
    return broker.records(book.name), broker.state(closes=False), strategy.targets
