"""Your own factor, ranked against learned peers: how near is a stock to its high of the past year?"""

from clusterpick.app import backtest
from clusterpick.feeds import simulate_market


def near_its_high(panel):  # the panel ends at the signal's close
    closes = panel.wide("adj_close").tail(252)
    return closes.iloc[-1] / closes.max()


run = backtest(prices=simulate_market(60), score=near_its_high, books="neutral", refit="12m")
print(run)
