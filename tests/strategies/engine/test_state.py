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


def resumed(seen, later, *, bought_on=0, forget=None, **tables):
    """Shares and cash of 1,000 put into A, after it has seen the closes `seen` and then the prices `later`."""
    before, after = market({"A": seen}), market({"A": later}, **tables)
    broker = BasketBroker(before, cash=1000, rules=NO_COSTS)
    run_book(broker, before.dates, signals=[picks(before, bought_on, "A")])
    state = as_stored(broker.state())
    if forget:
        state = replace(state, stocks=tuple(map(forget, state.stocks)))
    for _ in range(2):  # the second time must book nothing more
        broker = BasketBroker(after, state=state, rules=NO_COSTS)
        run_book(broker, after.dates[-1:], signals=[])
        state = as_stored(broker.state())
    return state.stocks[0].shares, round(state.cash, 6)


@pytest.mark.parametrize(
    ("seen", "later", "expected"),
    [
        ([10] * 7, [5] * 8, (200, 0)),
        ([10] * 7, [9.9] * 8, (100, 10)),
        ([10] * 7, [4.95] * 8, (200, 10)),
        ([10] * 6 + [100], [10] * 8, (100, 0)),
        ([10] * 6 + [12.5], [10] * 8, (100, 0)),
        ([10] * 4 + [12.5] * 3, [10] * 8, (100, 0)),
        ([10] * 3 + [12.5] * 4, [10] * 8, (100, 0)),
        ([10] * 6 + [12.5], [5] * 8, (200, 0)),  # a correction and a split in one night
        ([10] * 6 + [5], [5] * 8, (200, 0)),  # the vendor allowed for the split a day late
        ([10] * 5 + [5] * 2, [5] * 8, (200, 0)),
        ([10] * 5 + [9.9] * 2, [9.9] * 8, (100, 10)),
    ],
)
def test_a_restatement_is_booked_and_a_correction_is_not(seen, later, expected):
    assert resumed(seen, later) == expected


def test_a_late_dividend_is_booked_for_those_who_held_on_its_ex_date():
    closes, adjusted = [10] * 5 + [9.9] * 3, {"A": 9.9}
    assert resumed(closes[:7], closes, adj_close=adjusted) == (100, 10)
    assert resumed(closes[:7], closes, adj_close=adjusted, bought_on=5) == (101, 0.1)


def test_a_bar_that_arrives_late_brings_its_split():
    assert resumed([10] * 6 + [GAP], [10] * 6 + [5, 5], adj_close={"A": 5}, split={"A": [1] * 6 + [2, 1]}) == (200, 0)


def test_a_restatement_shows_through_the_rounding_of_a_cheap_stock():
    exact = np.append([0.5, 0.5], np.random.default_rng(0).uniform(0.47, 0.53, 19))
    shares, cash = resumed((exact[:-1]).round(2), (exact * 0.98).round(2))
    assert (shares, cash) == (2000, pytest.approx(20, abs=5))
    assert resumed(exact[:-1].round(2), (exact / 3).round(2))[0] == 6000


@pytest.mark.parametrize(
    ("earlier", "seen", "later", "expected"),
    [
        (True, [10] * 6 + [12.5], [10] * 8, (100, 0)),
        (True, [10] * 7, [9.9] * 8, (100, 10)),
        (True, [10] * 7, [5] * 8, (200, 0)),
        (False, [10] * 7, [5] * 8, (200, 0)),
        (False, [10] * 6 + [10.5], [10] * 8, (100, 0)),
    ],
)
def test_an_account_that_kept_no_run_of_closes(earlier, seen, later, expected):
    def forget(stock):
        return replace(stock, closes=(replace(stock.closes[1], adj_close=None),) if earlier else ())

    assert resumed(seen, later, forget=forget) == expected


def test_a_close_out_is_remembered_while_the_prices_lack_the_stock():
    panel = market({"A": [10, 10, *[GAP] * 6, 8], "B": [10] * 9})
    broker = BasketBroker(panel.take(slice(6)), cash=1000, rules=NO_COSTS | {"delist_after": 2})
    run_book(broker, panel.dates[:6], signals=[picks(panel, 0, "A")])
    for piece in (panel.take(slice(4, 7), np.array([1])), panel.take(slice(5, None))):
        state = as_stored(broker.state())
        assert (state.cash, state.stocks) == (1000, ())
        broker = BasketBroker(piece, state=state)
        run_book(broker, piece.dates[-1:], signals=[])
    assert (broker.getvalue(), broker.state().closed_out) == (pytest.approx(800), ())
