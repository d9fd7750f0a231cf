"""The scores that have names. Each looks at the observation window, less its skipped end."""

from collections.abc import Callable

import numpy as np

from ...support.arrays import Floats
from ...support.errors import InputError
from .score import History, Score

_NO_MOVEMENT = 1e-12


def total_return(history: History) -> Floats:
    return history.total_return()


def volatility(history: History) -> Floats:
    """The sample standard deviation of daily returns."""
    returns = history.daily_returns()
    missing = np.isnan(returns)
    count = len(returns) - missing.sum(axis=0)
    returns[missing] = 0
    deviations = returns - returns.sum(axis=0) / np.maximum(count, 1)
    deviations[missing] = 0
    variance: Floats = np.square(deviations).sum(axis=0) / np.where(count > 1, count - 1, np.nan)
    return np.sqrt(variance)


def risk_adjusted(history: History) -> Floats:
    """The total return over the volatility. A stock that never moved has no value."""
    risk = volatility(history)
    return total_return(history) / np.where(risk > _NO_MOVEMENT, risk, np.nan)


def liquidity(history: History) -> Floats:
    """The logarithm of the mean money traded in a day."""
    money = history.bars("last_close") * history.bars("volume")
    known = ~np.isnan(money)
    if money.size and not known.any():
        raise InputError(
            f"--score liquidity needs volumes, and the prices have none before {history.as_of:%Y-%m-%d}. "
            "Add a volume column, or choose another score."
        )
    mean = money.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    return np.log(np.where(mean > 0, mean, np.nan))


class BuiltInScore(Score):
    def __init__(self, name: str, measure: Callable[[History], Floats]) -> None:
        self.name, self.measure = name, measure

    def values(self, history: History) -> Floats:
        return self.measure(history)


BUILT_IN_SCORES = {
    "return": BuiltInScore("return", total_return),
    "volatility": BuiltInScore("volatility", volatility),
    "risk-adjusted": BuiltInScore("risk-adjusted", risk_adjusted),
    "liquidity": BuiltInScore("liquidity", liquidity),
}
