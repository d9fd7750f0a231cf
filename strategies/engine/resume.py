"""Carrying on from a saved account, with prices that their vendor may have changed since it was saved."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...feeds.days import day_numbers
from ...feeds.panel import Panel
from ...feeds.quality.corporate_actions import CorporateAction, read_step
from ...feeds.quality.restatements import Restatement, find_restatement, restatement_of_last_close
from ...feeds.quality.splits import shows_split
from ...support.arrays import Floats
from ...support.errors import InputError
from ..basket import Roster
from ..settings import TradingSettings
from .account import Account, Balances, Treatment
from .frictionless import open_account
from .rules import MarketRules
from .state import BrokerState, StockState
from .tape import Handover, Tape


def restore_state(
    state: BrokerState, panel: Panel, settings: TradingSettings, rules: MarketRules, treat: Treatment
) -> tuple[Account, dict[str, float]]:
    """The account of `state`, ready for the panel's later sessions, and the step of each stock that was restated.

    The splits and dividends that restatements stand for are booked at once, dated at the next session if there is one.
    """
    if pd.Timestamp(state.session) not in panel.dates:
        raise InputError(f"The account was last marked on {state.session}, so the prices must include that session.")
    row = int(panel.dates.searchsorted(pd.Timestamp(state.session)))
    listed = [*state.stocks, *(each for each in state.closed_out if each.symbol in panel.symbols)]
    stocks = Roster(panel.symbols).locate([each.symbol for each in listed])
    saved = dict(zip(stocks.tolist(), listed, strict=True))

    panel = _with_saved_prices(panel, row, saved)
    restatements = {stock: _restatement(panel, row, stock, each) for stock, each in saved.items()}
    tape = Tape(panel, settings, rules, _handover(panel, row, saved, restatements))
    late_moves = {
        stock: restatements[stock].step * tape.price.item(row, stock) / each.price
        for stock, each in saved.items()
        if each.provisional
    }
    account = open_account(tape, row, _balances(state, saved, late_moves, len(panel.symbols)), treat)

    day = tape.days.item(min(row + 1, len(tape.days) - 1))
    for stock, multiple in late_moves.items():
        if abs(difference := saved[stock].provisional * (multiple - 1)) >= 0.005:
            account.add_cash(difference, "reopened", stock, day)
    restated = {stock: found for stock, found in restatements.items() if found.step != 1}
    for stock, found in restated.items():
        _book_restatement(account, stock, saved[stock], found, day)
    return account, {saved[stock].symbol: found.step for stock, found in restated.items()}


def _with_saved_prices(panel: Panel, row: int, saved: dict[int, StockState]) -> Panel:
    """Give a stock that has no price by `row` its saved one, in a bar without trading."""
    unpriced = [stock for stock in saved if np.isnan(panel.last_close[row, stock])]
    if not unpriced:
        return panel
    arrays: dict[str, Any] = {name: getattr(panel, name).copy() for name in ("close", "adj_close", "volume")}
    for stock in unpriced:
        arrays["close"][row, stock] = saved[stock].price
        arrays["adj_close"][row, stock] = saved[stock].price * saved[stock].factor
        arrays["volume"][row, stock] = 0
    return replace(panel, **arrays)


def _restatement(panel: Panel, row: int, stock: int, saved: StockState) -> Restatement:
    now = _closes_now(panel, stock, [past.day.toordinal() for past in saved.closes])
    if any(past.adj_close is not None for past in saved.closes):
        return find_restatement(saved.closes, now, saved.factor, panel.quotes.factor.item(row, stock))
    if saved.idle > row or not panel.traded[row - saved.idle, stock]:
        return Restatement()
    # Without its run of closes, an account has only the one that it was valued at, and perhaps one earlier.
    close = panel.last_close.item(row, stock) if saved.idle else panel.close.item(row, stock)
    last_day = panel.dates[row - saved.idle].date()
    pairs = zip(saved.closes, now[:, 0].tolist(), strict=True)
    earlier = [past.close / today for past, today in pairs if past.day < last_day and today > 0]
    if saved.idle and panel.traded[row - saved.idle + 1 : row + 1, stock].any():  # a bar came late
        close = panel.close.item(row - saved.idle, stock)
    return restatement_of_last_close(saved.price / close, earlier[-1] if earlier else None)


def _closes_now(panel: Panel, stock: int, days: list[int]) -> Floats:
    """(days, 2): the close and adjusted close of each of `days`; NaN where the panel has none."""
    known = day_numbers(panel.dates)
    rows = known.searchsorted(days).clip(max=len(known) - 1)
    closes = np.column_stack((panel.close[rows, stock], panel.adj_close[rows, stock]))
    return np.where((known[rows] == days)[:, None], closes, np.nan)


def _handover(panel: Panel, row: int, saved: dict[int, StockState], found: dict[int, Restatement]) -> Handover:
    factors, idle = panel.quotes.actions.factors_at(row), panel.quotes.idle[row].astype(np.int64)
    for stock, each in saved.items():
        factors[stock] = found[stock].factor
        if idle[stock] > row:  # the panel does not reach back to its last trade
            idle[stock] = each.idle
    return Handover(row, factors, idle)


def _balances(state: BrokerState, saved: dict[int, StockState], late_moves: dict[int, float], count: int) -> Balances:
    balances = Balances.of_cash(state.cash, count)
    for stock, each in saved.items():
        balances.shares[stock], balances.orders[stock], balances.waiting[stock] = each.shares, each.order, each.waiting
    return replace(
        balances,
        provisional={stock: saved[stock].provisional * multiple for stock, multiple in late_moves.items()},
        rebalanced=None if state.rebalanced is None else state.rebalanced.toordinal(),
        margin_called=state.margin_called,
    )


def _book_restatement(account: Account, stock: int, saved: StockState, found: Restatement, day: int) -> None:
    price = account.tape.price.item(account.row, stock)
    ratio, dividend = read_step(np.array(found.step), np.array(price * found.step), np.array(found.tolerance))
    action = CorporateAction(account.row, stock, float(ratio), float(dividend))
    bought_since = sum(past.bought for past in saved.closes if found.since and past.day >= found.since)
    # An order that was sized after the ex-date is in the new shares already.
    scales_order = bool(shows_split(price / saved.price, action.ratio))
    account.restate(action, saved.shares - bought_since, day, scales_order=scales_order)
