"""A plain ledger that shares no code with the broker: dictionaries, and one session at a time."""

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
    closes = pd.DataFrame(panel.close, panel.dates, panel.symbols).ffill()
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
    """The corporate actions that one book's orders imply, from a panel whose ``adj_close / close`` has no noise."""
    fills = {(row.date, row.symbol): row.filled if row.side == "buy" else -row.filled for row in orders.itertuples()}
    rows = []
    for symbol in orders["symbol"].unique():
        stock, shares, before = panel.symbols.get_loc(symbol), 0, None
        for day, close, adjusted in zip(panel.dates, panel.close[:, stock], panel.adj_close[:, stock], strict=True):
            if not math.isnan(close):
                ratio = 1 if before is None else adjusted / close / before[1]
                if shares and abs(ratio - 1) > 1e-9:
                    scaled = round(shares * ratio, 6)
                    rows.append((day, symbol, int(scaled) - shares, (scaled - int(scaled)) * before[0] / ratio))
                    shares = int(scaled)
                before = close, adjusted / close
            shares += fills.get((day, symbol), 0)
    return pd.DataFrame(rows, columns=["date", "symbol", "shares", "cash"])
