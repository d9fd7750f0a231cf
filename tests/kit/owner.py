"""The owner of a manual paper account, who keeps the books of the real one with no code of clusterpick's."""

import math
from collections import Counter

import numpy as np
import pandas as pd

from clusterpick.app import paper_close, paper_deposit, paper_fills, paper_run, paper_set, paper_status, paper_withdraw


class RealAccount:
    """`bars` has date, symbol, open, close, split and dividend. Returns are time-weighted."""

    def __init__(self, bars, cash):
        self.days = {day: rows.set_index("symbol") for day, rows in bars.groupby("date")}
        self.cash, self.shares, self.prices = cash, Counter(), {}
        self.growth, self.last_value, self.values = 1.0, cash, {}
        self.splits = 0

    @property
    def value(self):
        return self.cash + sum(shares * self.prices[symbol] for symbol, shares in self.held.items())

    @property
    def held(self):
        return {symbol: shares for symbol, shares in self.shares.items() if shares}

    def open(self, day):
        bars = self.days[day]
        for symbol in bars.index.intersection(list(self.held)):
            split, dividend = bars.loc[symbol, ["split", "dividend"]]
            scaled = round(self.shares[symbol] * split, 6)
            self.cash += scaled * dividend + (scaled - math.floor(scaled)) * (self.prices[symbol] / split - dividend)
            self.shares[symbol] = math.floor(scaled)
            self.splits += split != 1

    def fill(self, symbol, side, shares, price, fees):
        signed = shares if side == "buy" else -shares
        self.shares[symbol] += signed
        self.cash -= signed * price + fees

    def close(self, day):
        self.prices |= self.days[day]["close"].to_dict()
        self.growth *= self.value / self.last_value
        self.last_value = self.values[day] = self.value

    def move(self, day, amount):
        self.cash += amount
        self.last_value = self.values[day] = self.value


def enter_orders(real, orders, day, lot, rng):
    """Trade an order list near the open, a third of it only in part, and return the list edited to the fills."""
    bars, filled = real.days[day], []
    for row in orders.to_dict("records"):
        if row["symbol"] not in bars.index or not bars.loc[row["symbol"], "volume"]:
            continue
        price = round(bars.loc[row["symbol"], "open"] * rng.uniform(0.998, 1.002), 2)
        shares = row["shares"] if rng.random() > 1 / 3 else row["shares"] // 2 // lot * lot
        shares = min(
            shares, real.shares[row["symbol"]] if row["side"] == "sell" else real.cash // (price * 1.01 * lot) * lot
        )
        if shares > 0:
            fees = round(max(5, 0.0003 * shares * price), 2)
            real.fill(row["symbol"], row["side"], shares, price, fees)
            filled.append(row | {"shares": int(shares), "price": price, "fees": fees})
    return pd.DataFrame(filled, columns=orders.columns)


def live_with(account, bars, panel, sessions, *, cash, threshold, lot=1):
    """Run a manual account on each of `sessions`, checking it against the real one every evening.

    Fills are recorded before the run, after it or two days late. On the way there is a deposit, a withdrawal and a
    change to `threshold`, and the account is closed near the end. Returns the real account.
    """
    real, rng, file = RealAccount(bars, cash), np.random.default_rng(0), account.with_name("fills.csv")
    deposit, withdrawal, change, closing = (sessions[int(len(sessions) * part)] for part in (0.2, 0.25, 0.45, 0.85))
    order_list, unrecorded = None, []

    def record(prices):
        while unrecorded:
            unrecorded.pop().to_csv(file, index=False)
            yield paper_fills(account, file, prices=prices).order_list

    for number, day in enumerate(sessions):
        tonight, is_event = panel.until(day), day in (deposit, withdrawal, change, closing)
        real.open(day)
        if order_list is not None:
            unrecorded.append(enter_orders(real, pd.read_csv(order_list), day, lot, rng))
        real.close(day)
        if number % 3 == 0:
            list(record(panel.until(sessions[number - 1]) if number % 2 else tonight))
        done = paper_run(account, day, prices=tonight)
        if number % 3 == 2 and not is_event and not done.rebalanced and day < closing:
            order_list = None  # the owner is away tonight, and enters nothing tomorrow
            continue
        order_list = [done.order_list, *filter(None, record(tonight))][-1]
        if day in (deposit, withdrawal):
            amount = 0.2 * cash if day == deposit else -round(real.cash / 4, 2)
            (paper_deposit if amount > 0 else paper_withdraw)(account, abs(amount))
            real.move(day, amount)
        if day == change:
            paper_set(account, thresholds=threshold)
        if day == closing:
            paper_close(account)
            order_list = account / "order-lists" / f"{day:%Y-%m-%d}.csv"
        status = paper_status(account)
        assert status.positions.set_index("symbol")["shares"].to_dict() == real.held, day
        assert abs(status.cash - real.cash) < 0.005, day
        assert abs(status.value - real.value) < 0.005, day
        assert abs(1 + status.total_return - real.growth) < 1e-9, day
        if status.closed:
            break
    return real
