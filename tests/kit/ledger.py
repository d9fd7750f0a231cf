"""A plain ledger that shares only the closing prices with the broker: dictionaries, and one session at a time."""

import math
from collections import defaultdict

import pandas as pd


def replay(panel, orders, actions, cash, dates):
    """Cash and value at each close of `dates`, and the final shares, from one book's orders and corporate actions."""
    entries = defaultdict(list)
    for row in actions.itertuples():
        entries[row.date].append((row.symbol, row.shares, row.cash))
    for row in orders.itertuples():
        shares = row.filled if row.side == "buy" else -row.filled
        entries[row.date].append((row.symbol, shares, -shares * row.price - row.fees))
    closes = panel.wide("last_close")
    held, days = defaultdict(float), []
    for day in dates:
        for entry_day in sorted(entry_day for entry_day in entries if entry_day <= day):
            for symbol, shares, amount in entries.pop(entry_day):
                held[symbol] += shares
                cash += amount
        held = defaultdict(float, {symbol: shares for symbol, shares in held.items() if shares})
        prices = dict(zip(panel.symbols.tolist(), closes.loc[day].tolist(), strict=True))
        days.append((cash, cash + sum(shares * prices[symbol] for symbol, shares in held.items())))
    return pd.DataFrame(days, dates, ["cash", "value"]), dict(held)


def replay_book(panel, result, book, cash):
    orders, actions = (table[table["book"] == book] for table in (result.orders, result.actions))
    return replay(panel, orders, actions, cash, result.returns.index)


def adjustments(panel, orders):
    """The corporate actions that one book's orders imply, where prices have no noise and splits are whole."""
    fills = {(row.date, row.symbol): row.filled if row.side == "buy" else -row.filled for row in orders.itertuples()}
    rows = []
    for symbol in orders["symbol"].unique():
        stock, shares, before = panel.symbols.get_loc(symbol), 0, None
        for day, close, adjusted in zip(panel.dates, panel.close[:, stock], panel.adj_close[:, stock], strict=True):
            if not math.isnan(close):
                ratio = 1 if before is None else adjusted / close / before[1]
                if shares and abs(ratio - 1) > 1e-9:
                    split = round(ratio)
                    rows.append((day, symbol, shares * (split - 1), shares * before[0] * (1 - split / ratio)))
                    shares *= split
                before = close, adjusted / close
            shares += fills.get((day, symbol), 0)
    return pd.DataFrame(rows, columns=["date", "symbol", "shares", "cash"])
