"""An account's whole history as a backtest's result, for the reports."""

from dataclasses import replace

import pandas as pd

from ...feeds.panel import Panel
from ...signals.books.target import pool_names
from ...signals.ranking import Signal
from ...support.errors import InputError
from ..backtest import build_result
from ..engine.journal import Records
from ..result import EQUAL_WEIGHT, FLOW_KINDS, BacktestResult
from ..settings import TradingSettings
from .account import PaperAccount
from .performance import daily_results, starting_value
from .prices import covering
from .recorded_prices import PriceSource, known_symbols, load_prices
from .stored_signals import read_rebalances, read_signal, read_targets, read_whole_signal

_TEXT_COLUMNS = ["date", "symbol", "side", "reason", "kind"]


def has_history(account: PaperAccount) -> bool:
    """Whether a session has been marked."""
    return bool(account.database.value("SELECT 1 FROM daily"))


def read_history(account: PaperAccount, prices: PriceSource) -> tuple[Panel, list[Signal], BacktestResult]:
    """What a backtest hands to the reports. The signals and the result are as recorded; only the panel is today's.

    The returns are time-weighted. The one book is named after the options of the last holding period.
    """
    if not has_history(account):
        raise InputError("There is nothing to report yet. Try again once `paper run` has marked a session.")
    sessions = account.sessions()
    rebalances = [each for each in read_rebalances(account.database) if each.as_of < sessions[-1]]
    signals = [read_whole_signal(account, rebalance.as_of) for rebalance in rebalances]
    traded = account.database.execute("SELECT symbol FROM orders UNION SELECT symbol FROM actions")
    symbols = (known_symbols(account, sessions[0]) | {symbol for (symbol,) in traded}) - {""}
    panel = load_prices(account, prices, sessions[0], sessions[-1], symbols).until(sessions[-1])
    panel = covering(panel, symbols, panel.dates[panel.dates < sessions[0]].union(sessions))
    return panel, signals, _result(account, signals)


def latest_picks(account: PaperAccount) -> pd.DataFrame:
    """The latest signal's rows, with each stock's `pool` and target `weight`. It may not have been traded yet."""
    signal = read_signal(account, read_rebalances(account.database, 1)[0].as_of)
    (target,) = read_targets(account, [signal])
    count = len(signal.symbols)
    return signal.to_frame().assign(pool=pool_names(target.pool[:count]), weight=target.weights[:count])


def _result(account: PaperAccount, signals: list[Signal]) -> BacktestResult:
    settings = account.settings_after(signals[-1].as_of).trading
    book, cash, results = settings.book, starting_value(account), daily_results(account)
    orders, holdings, actions, daily = (
        _book_table(account, name, book.name) for name in ("orders", "holdings", "actions", "daily")
    )
    # Money that was moved at the first signal's close is part of the starting cash.
    is_starting_cash = actions["kind"].isin(FLOW_KINDS) & (actions["date"] <= signals[0].as_of)
    records = Records(orders, holdings, actions[~is_starting_cash], daily.drop(columns=EQUAL_WEIGHT))
    result = build_result(
        {book.name: (records, account.started_state())},
        results[EQUAL_WEIGHT],
        cash,
        books=(book,),
        targets={book.name: read_targets(account, signals)},
        settings=TradingSettings(**settings.values_of(TradingSettings)).model_copy(update={"cash": cash}),
    )
    return replace(result, returns=result.returns.assign(**{book.name: results["return"]}))


def _book_table(account: PaperAccount, name: str, book: str) -> pd.DataFrame:
    table = account.database.table(name)
    if table.empty:  # without rows, SQLite says nothing of the types
        table = table.astype(dict.fromkeys(table.columns.difference(_TEXT_COLUMNS), float))
    table.insert(0, "book", book)
    return table
