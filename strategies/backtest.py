"""Running books through Cerebro."""

from collections.abc import Sequence
from datetime import date
from functools import partial

import backtrader as bt
import numpy as np
import pandas as pd

from ..feeds.array_feed import ClockFeed
from ..feeds.panel import Panel
from ..signals.ranking import Signal
from ..signals.selection import book_name
from ..signals.settings import Book
from ..support.errors import InputError
from ..support.workers import run_jobs
from .brokers.basket_broker import SHORTING_IS_OFF, BasketBroker
from .engine.journal import Records
from .engine.rules import MarketRules
from .engine.state import BrokerState
from .engine.tape import Tape
from .period_returns import daily_returns, equal_weight_returns, holding_returns, place_signals
from .pool_strategy import PoolStrategy
from .result import EQUAL_WEIGHT, POSITION_COLUMNS, BacktestResult
from .settings import TradingSettings

# Below this many baskets in all, starting workers takes longer than the books.
_BASKETS_WORTH_WORKERS = 20_000


def run_backtest(
    panel: Panel,
    signals: Sequence[Signal],
    settings: TradingSettings | None = None,
    *,
    end: date | str | None = None,
    jobs: int | None = None,
) -> BacktestResult:
    """Trade every book and threshold, each in its own account, from the session after the first signal to `end`."""
    settings = settings or TradingSettings()
    check_books(settings)
    signals, rows, last = place_signals(panel, signals, end)
    index = equal_weight_returns(holding_returns(panel, signals, settings.frictionless, end))
    tape = Tape.after(panel.take(slice(last + 1)), rows[0], MarketRules.of(settings))
    books = [(book, threshold) for book in settings.books for threshold in settings.thresholds]
    work = partial(_run, tape, signals, panel.dates[[*rows, last]], settings)
    workers = jobs if len(books) * len(signals) >= _BASKETS_WORTH_WORKERS else 1
    done = run_jobs(work, books, total=len(books), label="Trading", workers=workers)
    return build_result(dict(zip([book_name(*book) for book in books], done, strict=True)), index, settings.cash)


def check_books(settings: TradingSettings) -> None:
    """Refuse a book that the rules forbid. It is quick, so call it before any training."""
    if "long_short" in settings.books and not MarketRules.of(settings).shorting:
        raise InputError(SHORTING_IS_OFF)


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


def build_result(books: dict[str, tuple[Records, BrokerState]], index: pd.Series, cash: float) -> BacktestResult:
    """Join the books' records and final states. `index` is the equal-weight index on the same sessions."""
    records = [each for each, _ in books.values()]
    returns = {name: daily_returns(np.append(cash, each.daily["value"])) for name, (each, _) in books.items()}
    tables = {
        name: pd.concat([getattr(each, name) for each in records], ignore_index=True)
        for name in ("orders", "holdings", "actions", "daily")
    }
    positions = [
        (name, stock.symbol, stock.shares, stock.price, stock.shares * stock.price, stock.idle)
        for name, (_, state) in books.items()
        for stock in state.stocks
        if stock.shares
    ]
    return BacktestResult(
        pd.DataFrame({**returns, EQUAL_WEIGHT: index.to_numpy()}, index.index),
        **tables,
        positions=pd.DataFrame(positions, columns=list(POSITION_COLUMNS)),
    )


def _run(
    tape: Tape, signals: list[Signal], stops: pd.DatetimeIndex, settings: TradingSettings, job: tuple[Book, float]
) -> tuple[Records, BrokerState]:
    book, threshold = job
    broker = BasketBroker(tape, settings)
    run_book(broker, stops, signals=signals, book=book, threshold=threshold, direction=settings.direction)
    return broker.records(book_name(book, threshold)), broker.state()
