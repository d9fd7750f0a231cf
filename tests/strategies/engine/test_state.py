"""An account run in pieces, from plain data, equals one run whole."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter

from clusterpick.feeds import simulate_market
from clusterpick.strategies import BasketBroker, BrokerState, StockState, TradingSettings, run_backtest, run_book
from clusterpick.support import InputError
from tests.kit.trading import GAP, NO_COSTS, market, picks, random_signals


def as_stored(state):
    adapter = TypeAdapter(BrokerState)
    return adapter.validate_json(adapter.dump_json(state))


@pytest.fixture(scope="module")
def panel():
    panel = simulate_market(14, "2020-01-01", "2020-03-20", seed=5)
    close = panel.close.copy()
    close[8:19, :3] = close[25:, 3:6] = GAP
    close[14:, :2] /= 2
    close[33:, 7] *= 3
    adjusted = np.where(np.isnan(close), GAP, panel.adj_close)
    adjusted[33:, 7] *= 3
    member = panel.member.copy()
    member[28:, 3:6] = False
    opens, volume = panel.open * close / panel.close, np.round(panel.volume / 100)
    return replace(panel, close=close, adj_close=adjusted, open=opens, member=member, volume=volume)


@pytest.mark.parametrize(
    ("book", "options", "step"),
    [
        ("tilt", {"market": "csi300"}, 1),
        ("long_short", {"market": "sp500", "rules": {"maintenance_margin": 0.95}}, 1),
        ("buy", {"market": "other"}, 7),
        ("long_short", {"frictionless": True}, 3),
    ],
)
def test_pieces_equal_the_whole_with_little_history_and_rescaled_adjusted_closes(panel, book, options, step):
    settings = TradingSettings(thresholds=0.02, books=book, cash=2e6, **options)
    signals, rng = random_signals(panel, 10), np.random.default_rng(0)
    whole, state, pieces = run_backtest(panel, signals, settings), None, []
    for first in range(0, len(panel.dates) - 1, step):
        last = min(first + step, len(panel.dates) - 1)
        piece = panel.take(slice(max(first - 11, 0), last + 1))
        piece = replace(piece, adj_close=piece.adj_close * rng.uniform(0.2, 2, len(panel.symbols)))
        broker = BasketBroker(piece, settings, state=state)
        run_book(broker, panel.dates[first : last + 1], signals=signals, book=book, threshold=0.02)
        state = as_stored(broker.state())
        pieces.append(broker.records(f"{book}_0.02"))
    for name in ("orders", "actions", "holdings", "daily"):
        joined = pd.concat([getattr(piece, name) for piece in pieces], ignore_index=True)
        pd.testing.assert_frame_equal(joined, getattr(whole, name), rtol=0, atol=1e-4)


def test_a_basket_from_the_last_bar_stays_pending_and_needs_no_other_stock():
    panel = market({"A": [10, 10, GAP, GAP, 6], "B": [30] * 5, "C": [7] * 5}, adj_close={"A": [5, 5, GAP, GAP, 6]})
    broker = BasketBroker(panel.take(slice(4)), cash=1000, rules=NO_COSTS)
    run_book(broker, panel.dates[:4], signals=[picks(panel, 0, "A"), picks(panel, 3, "B")])
    assert broker.pending().to_numpy().tolist() == [["A", "sell", 100, 10, False], ["B", "buy", 33, 30, False]]
    resumed = BasketBroker(panel.take(slice(3, None), np.array([0, 1])), state=broker.state(), rules=NO_COSTS)
    run_book(resumed, panel.dates[4:], signals=[])
    assert resumed.records().orders["filled"].tolist() == [200, 33]
    assert resumed.getvalue() == 1200


@pytest.mark.parametrize(("restated", "value"), [([2.5, 2.5, 2.75], 1100), ([10, 10.2, 11], 1100)])
def test_restated_closes_show_no_false_move(restated, value):
    panel = market({"A": [10, 10]})
    broker = BasketBroker(panel, cash=1000, rules=NO_COSTS)
    run_book(broker, panel.dates, signals=[picks(panel, 0, "A")])
    later = market({"A": restated})
    resumed = BasketBroker(later, state=broker.state())
    run_book(resumed, later.dates[1:], signals=[])
    assert resumed.records().daily["value"].tolist() == [value]


def test_prices_that_do_not_reach_the_state_are_refused():
    panel = market({"A": [10] * 3, "B": [10] * 3})
    state = BrokerState(panel.dates[0].date(), 0, (StockState("A", 1, 0, False, 10, 1, 0),))
    with pytest.raises(InputError, match="2021-03-01"):
        BasketBroker(panel.take(slice(1, None)), state=state)
    with pytest.raises(InputError, match="no prices for A"):
        BasketBroker(panel.take(slice(None), np.array([1])), state=state)
