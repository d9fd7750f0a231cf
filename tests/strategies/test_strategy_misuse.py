"""On a user's own Cerebro, no parameter is passed over and no useless score goes unremarked."""

import backtrader as bt
import pandas as pd
import pytest

from clusterpick.feeds import add_feeds, simulate_market
from clusterpick.strategies import PoolStrategy
from clusterpick.support import InputError

PANEL = simulate_market(6, "2020-01-01", "2020-04-15", messy=False)


def run(**parameters):
    cerebro = bt.Cerebro(stdstats=False)
    add_feeds(cerebro, PANEL)
    cerebro.addstrategy(PoolStrategy, model="none", train="1m", observe="1m", **parameters)
    return cerebro.run()[0]


@pytest.mark.parametrize(
    "parameters", [{"book": "neutral", "threshold": 0.05}, {"book": "neutral", "top": 2}, {"epochs": 3}]
)
def test_a_parameter_without_a_use_is_refused(parameters):
    with pytest.raises(InputError, match=f"{[*parameters][-1]} has no use"):
        run(**parameters)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"top": 50}, "more than the 6 stocks"),
        ({"score": lambda panel: pd.Series(1.0, panel.symbols)}, "the same value"),
        ({"score": pd.DataFrame(1.0, pd.to_datetime(["2001-01-02"]), PANEL.symbols)}, "dated 2001-01-02"),
    ],
)
def test_what_a_backtest_would_refuse_gives_a_warning(parameters, message):
    with pytest.warns(UserWarning, match=message):
        run(**parameters)


def test_exclude_may_be_an_index():
    assert run(exclude=PANEL.symbols[:2]).traded_signals[0].names == PANEL.symbols[2:].tolist()
