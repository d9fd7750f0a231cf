"""Feeds with raw closes beside adjusted ones, on Backtrader's own broker."""

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

from clusterpick.strategies import PoolStrategy
from clusterpick.support import InputError

DAYS = pd.bdate_range("2020-01-01", "2020-04-24")
TOTAL = pd.DataFrame(50 * np.cumprod(1 + np.random.default_rng(0).normal(0, 0.01, (len(DAYS), 6)), axis=0), DAYS)


class Feed(bt.feeds.PandasData):
    lines = ("adj_close",)
    params = (("adj_close", -1),)


def run(closes):
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.broker.setcash(1e6)
    for stock, close in closes.items():
        bars = pd.DataFrame(dict.fromkeys(("open", "high", "low", "close"), close) | {"adj_close": TOTAL[stock]})
        cerebro.adddata(Feed(dataname=bars), name=f"S{stock}")
    cerebro.addstrategy(PoolStrategy, top=2, model="none", train="1m", observe="1m", start="2020-04-01")
    cerebro.run()
    return cerebro.broker


def raw(step):
    """Closes that fall by `step` on the last day."""
    return pd.concat([TOTAL[:-1], TOTAL[-1:] / step])


def test_a_dividend_is_paid_in_cash():
    clean, paid = run(TOTAL), run(raw(1.02))
    assert paid.getvalue() == pytest.approx(clean.getvalue())
    assert paid.getcash() - clean.getcash() == pytest.approx((clean.getvalue() - clean.getcash()) * (1 - 1 / 1.02))


def test_a_split_is_refused_with_the_remedy():
    with pytest.raises(InputError, match=r"2020-04-24.*BasketBroker"):
        run(raw(2))
