"""A clean market, and the same market with blemishes that should not change the money, as vendors would export it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

WAYS = ("adjusted close", "event columns", "all folded in", "splits folded in", "factor", "previous close")
SESSIONS, STOCKS, FIRST_SIGNAL, HOLD = 62, 8, 24, 12


@dataclass(frozen=True)
class Blemished:
    """Arrays are (sessions, stocks). `close` and `opening` are total-return prices; the rest say what befalls them."""

    dates: pd.DatetimeIndex
    symbols: list[str]
    close: np.ndarray
    opening: np.ndarray
    split: np.ndarray
    payout: np.ndarray  # the dividend as a share of the close before
    tick: np.ndarray  # a bar that is wrong by this factor for good
    misprint: np.ndarray  # a close that is wrong by this factor until the next evening
    gap: np.ndarray
    gaps_are_carried: bool

    @staticmethod
    def of(seed):
        rng, shape = np.random.default_rng(seed), (SESSIONS, STOCKS)
        close = rng.uniform(20, 120, STOCKS) * np.exp(rng.normal(0, 0.01, shape).cumsum(0))
        opening = np.vstack((close[:1], close[:-1])) * np.exp(rng.normal(0, 0.003, shape))

        def sprinkled(count, values, usual):
            table = np.full(shape, usual)
            table[rng.integers(3, SESSIONS - 2, count), rng.integers(STOCKS, size=count)] = rng.choice(values, count)
            return table

        split, payout = sprinkled(5, [2, 3, 1.5, 1.25, 0.1], 1.0), sprinkled(10, [0.002, 0.01, 0.03], 0.0)
        tick, misprint = sprinkled(6, [10, 0.1, 0.01, 2.5], 1.0), sprinkled(8, [10, 0.5, 1.05, 0.99], 1.0)
        gap = sprinkled(5, [True], False)
        gap[2:-2] |= gap[1:-3] | gap[:-4]
        gap &= (split == 1) & (payout == 0)  # a file of bars has nowhere to put an event without one
        tick[gap | np.roll(gap, -1, 0) | np.roll(tick != 1, 1, 0)] = 1  # the bar after a wrong one is right
        misprint[gap | (tick != 1) | np.roll(tick != 1, 1, 0)] = 1
        symbols, dates = [f"S{stock}" for stock in range(STOCKS)], pd.bdate_range("2021-03-01", periods=SESSIONS)
        return Blemished(dates, symbols, close, opening, split, payout, tick, misprint, gap, bool(rng.integers(2)))

    def clean(self):
        return self._rows(SESSIONS, open=self.opening, close=self.close)

    def export(self, way, evening=SESSIONS - 1):
        """The file as its vendor has it after the session `evening`, with prices in cents."""
        known = evening + 1
        shares = self.split[:known].cumprod(0)
        factor = shares / (1 - self.payout[:known]).cumprod(0)
        close, opening = self.close[:known] / factor, self.opening[:known] / factor
        if self.gaps_are_carried:
            close = pd.DataFrame(np.where(self.gap[:known], np.nan, close)).ffill().to_numpy()
            opening = np.where(self.gap[:known], close, opening)
        before = pd.DataFrame(np.where(self.gap[:known], np.nan, close)).ffill().shift().bfill().to_numpy()
        dividend = before / self.split[:known] * self.payout[:known]
        close, opening = close * self.tick[:known], opening * self.tick[:known]
        close[-1] *= self.misprint[evening]

        folded = {"all folded in": factor / factor[-1], "splits folded in": shares / shares[-1]}.get(way, 1)
        columns = {"open": (opening * folded).round(2), "close": (close * folded).round(2)}
        if way in ("adjusted close", "splits folded in"):
            columns["adj_close"] = (columns["close"] / folded * factor / factor[-1]).round(6)
        elif way == "event columns":
            columns |= {"split": self.split[:known], "dividend": dividend.round(4)}
        elif way == "factor":
            columns["adj_factor"] = factor
        elif way == "previous close":
            printed = pd.DataFrame(columns["close"]).mask(self.gap[:known]).ffill().shift().to_numpy()
            columns["preclose"] = (printed * (1 - self.payout[:known]) / self.split[:known]).round(2)
        rows = self._rows(known, **columns)
        return rows if self.gaps_are_carried else rows[~self.gap[:known].ravel()]

    def _rows(self, sessions, **columns):
        names = {"date": self.dates[:sessions].repeat(STOCKS), "symbol": self.symbols * sessions}
        return pd.DataFrame(names | {name: values.ravel() for name, values in columns.items()})
