"""An open paper account: its options, its state at the last close, and changes to it that are not trades."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...signals.settings import FROM_PYTHON
from ...support.errors import InputError
from ..engine.rules import MarketRules
from ..engine.state import BrokerState, StockState
from .database import Database, to_dates, to_text
from .settings import AccountSettings
from .stored_state import read_state, write_snapshot, write_state

# Kinds of action. The first sets shares or cash to a broker's count; the second is value that a broker left out.
RECONCILED, NOT_PAID = "reconciled", "not paid"
HALF_A_CENT = 0.005


class Adjustment(NamedTuple):
    """A row of the table `actions`. The symbol is empty where only the cash changes."""

    symbol: str
    kind: str
    shares: float
    cash: float


class PaperAccount:
    """The account in `database`, as a broker sees it. Its methods write in the caller's transaction.

    `folder` is where the order lists go. It is None in a dry run, when `database` is a copy and nothing may be sent.
    `settings` are the options in force, as an object of the class `kind`. `objects` stand in for the options that
    were Python objects, of which the account has only the names.
    """

    def __init__(
        self,
        database: Database,
        folder: Path | None,
        kind: type[AccountSettings] = AccountSettings,
        objects: Mapping[str, Any] | None = None,
    ) -> None:
        self.database = database
        self.folder = folder
        self._kind = kind
        self._objects = objects or {}
        self.id, options = database.execute("SELECT id, options FROM account").fetchone()
        self.options: dict[str, Any] = json.loads(options)
        self.settings = self.settings_from(self.options)
        for name in self._objects:
            if not any(_is_from_python(each, name) for each in (self.options, self.next_options() or {})):
                raise InputError(f"The account stores its {name}, so {name}= has no use. Change it with paper_set.")

    @property
    def is_dry_run(self) -> bool:
        return self.folder is None

    # Options

    def settings_from(self, options: Mapping[str, Any]) -> AccountSettings:
        objects = {name: given for name, given in self._objects.items() if _is_from_python(options, name)}
        return self._kind(**{**options, **objects})

    def use_options(self, **options: object) -> None:
        """Change options for the rest of this command. They last only if `save_options` follows."""
        self.options |= options
        self.settings = self.settings_from(self.options)

    def save_options(self, options: Mapping[str, Any] | None = None) -> None:
        """Store the options in force, or else put `options` in force."""
        if options is not None:
            self.options = dict(options)
            self.settings = self.settings_from(options)
        self.database.execute("UPDATE account SET options = ?", json.dumps(self.options))

    def next_options(self) -> dict[str, Any] | None:
        """All the options as they will be from the next rebalance on, if any will change."""
        text = self.database.value("SELECT next_options FROM account")
        return None if text is None else dict(json.loads(text))

    def next_settings(self) -> AccountSettings:
        """The options under which the next signal will be taken."""
        options = self.next_options()
        return self.settings if options is None else self.settings_from(options)

    def settings_after(self, close: date) -> AccountSettings:
        """The options under which the account traded from that close on."""
        query = "SELECT options FROM earlier_options WHERE until > ? ORDER BY until LIMIT 1"
        text = self.database.value(query, to_text(close))
        return self.settings if text is None else self.settings_from(json.loads(text))

    # The state

    def state(self) -> BrokerState | None:
        """The cash, positions and open orders at the last close, or None before the first signal."""
        return read_state(self.database)

    def started_state(self) -> BrokerState:
        """`state`, for callers who know that the first signal has been taken."""
        state = self.state()
        assert state is not None
        return state

    def save_state(self, state: BrokerState) -> None:
        write_state(self.database, state)
        self.database.overwrite("pending", _pending(state, MarketRules.of(self.settings_after(state.session))))
        if self.settings.broker == "manual":  # a fill that is recorded late takes the account back to one of these
            write_snapshot(self.database, state)

    def sessions(self) -> pd.DatetimeIndex:
        """The first signal's session, and each one that has been marked since."""
        query = "SELECT * FROM (SELECT as_of FROM rebalances ORDER BY as_of LIMIT 1) UNION ALL SELECT date FROM daily"
        return to_dates(sorted(day for (day,) in self.database.execute(query)))

    def is_closing(self) -> bool:
        """Whether the owner has told the account to sell everything, by its last close."""
        query = "SELECT 1 FROM entries WHERE kind = 'close' AND (date IS NULL OR date <= (SELECT session FROM account))"
        return bool(self.database.value(query))

    def notes(self) -> dict[str, Any]:
        """The `labels` and `doubts` that the last run had about its prices."""
        return dict(json.loads(self.database.value("SELECT notes FROM account") or "{}"))

    def adjust(self, adjustments: Iterable[Adjustment], new_stocks: Iterable[StockState] = ()) -> None:
        """Change shares and cash at the last close. `new_stocks` prices those that are neither held nor on order."""
        state = self.started_state()
        cash = state.cash
        stocks = {stock.symbol: stock for stock in (*new_stocks, *state.stocks)}
        for symbol, kind, shares, amount in adjustments:
            if not shares and not amount:
                continue
            self.database.insert(
                "actions", date=str(state.session), symbol=symbol, kind=kind, shares=shares, cash=amount
            )
            cash += amount
            if shares:
                stocks[symbol] = _with_more_shares(stocks[symbol], shares)
        kept = [stock for _, stock in sorted(stocks.items()) if stock.shares or stock.order]
        state = replace(state, cash=cash, stocks=tuple(kept))
        self.save_state(state)
        self._revalue_last_close(state)

    def _revalue_last_close(self, state: BrokerState) -> None:
        long = sum(stock.shares * stock.price for stock in state.stocks if stock.shares > 0)
        short = sum(-stock.shares * stock.price for stock in state.stocks if stock.shares < 0)
        update = "UPDATE daily SET value = ?, cash = ?, long = ?, short = ? WHERE date = ?"
        self.database.execute(update, state.value, state.cash, long, short, str(state.session))


def _is_from_python(options: Mapping[str, Any], name: str) -> bool:
    return FROM_PYTHON in str(options.get(name))


def _with_more_shares(stock: StockState, change: float) -> StockState:
    """An order that closed the position still does. Any other shrinks by as much of it as `change` has done."""
    shares = stock.shares + change
    if stock.order and stock.order == -stock.shares:
        order = 0.0 - shares
    else:
        order = stock.order - float(np.clip(change, min(stock.order, 0), max(stock.order, 0)))
    return replace(stock, shares=shares, order=order, waiting=stock.waiting and order != 0)


def _pending(state: BrokerState, rules: MarketRules) -> pd.DataFrame:
    """symbol, side, shares, price, waiting: the open orders in whole lots, sales first."""
    stocks = sorted((stock for stock in state.stocks if stock.order), key=lambda stock: stock.order > 0)
    symbols = pd.Index([stock.symbol for stock in stocks], dtype=str)
    orders = np.array([stock.order for stock in stocks], float)
    if not rules.frictionless:
        orders = rules.lots(symbols).order(orders, np.array([stock.shares for stock in stocks], float))
    columns = {
        "symbol": symbols,
        "side": np.where(orders > 0, "buy", "sell"),
        "shares": np.abs(orders),
        "price": [stock.price for stock in stocks],
        "waiting": [stock.waiting for stock in stocks],
    }
    return pd.DataFrame(columns).iloc[np.flatnonzero(orders)]
