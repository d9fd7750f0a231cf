"""Sizing a basket in whole lots."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clusterpick.feeds import simulate_market
from clusterpick.signals import SignalSettings, make_signals
from clusterpick.strategies import TradingSettings, run_backtest
from clusterpick.strategies.basket import Portfolio, shares_to_buy, size_basket
from clusterpick.strategies.engine.rules import Lots, MarketRules


def account(prices, value, held=0.0, **more):
    """Stocks A, B, C and so on, in lots of 100."""
    count = len(prices)
    symbols, hundreds = pd.Index([chr(65 + number) for number in range(count)]), np.full(count, 100.0)
    portfolio = Portfolio(
        symbols, np.zeros(count) + held, np.array(prices, float), value, lots=Lots(hundreds, hundreds)
    )
    return replace(portfolio, **more)


def sized(portfolio, weights, **options):
    """The shares held once the basket has filled, and the picks that it left out."""
    weights = np.array(weights, float)
    basket = size_basket(portfolio, np.flatnonzero(weights), weights[weights != 0], **options)
    return portfolio.shares + portfolio.lots.order(basket.shares, portfolio.shares), basket.unaffordable


def test_what_a_dear_pick_cannot_use_goes_to_the_others_and_it_is_named():
    shares, unaffordable = sized(account([1, 2, 500], 12_000), [1 / 3] * 3)
    assert shares.tolist() == [5800, 2900, 0]  # the least that leaves no more than 4% idle, in equal parts
    assert unaffordable == ("C",)


def test_a_lot_that_is_a_little_over_its_target_is_bought():
    shares, unaffordable = sized(account([1, 60], 10_000), [0.5, 0.5])
    assert (shares.tolist(), unaffordable) == ([4000, 100], ())


def test_rounding_up_never_passes_the_cap():
    shares, unaffordable = sized(account([1, 60], 10_000), [0.5, 0.5], max_weight=0.5)
    assert (shares.tolist(), unaffordable) == ([5000, 0], ("B",))


def test_a_large_account_is_only_rounded():
    portfolio = account([7, 13], 1e9)
    assert size_basket(portfolio, np.arange(2), np.array([0.5, 0.5])).shares == pytest.approx([5e8 / 7, 5e8 / 13])


def test_a_small_change_to_a_kept_position_is_skipped_but_not_a_new_one_or_an_exit():
    portfolio = account([1, 1, 1, 1], 100_000, held=[49_500, 50_000, 500, 0])
    assert sized(portfolio, [0.5, 0.48, 0, 0.005], min_trade=1000)[0].tolist() == [49_500, 48_000, 0, 500]
    fractions = size_basket(replace(portfolio, lots=None), np.arange(2), np.array([0.5, 0.48]), 1000)
    assert fractions.shares.tolist() == [0, -2000, -500, 0]


@pytest.mark.parametrize("count", [2, 3, 4, 5, 10])
def test_it_comes_as_close_as_trying_every_combination(count):
    rng, value, weights = np.random.default_rng(count), 10_000, np.full(count, 1 / count)
    ratios = []
    for _ in range(40):
        lots = rng.uniform(0.8 if count == 10 else 0.3, 2.5, count) * value / count
        most = np.minimum(value // lots, 2 if count == 10 else 12).astype(int)
        every = np.indices(most + 1).reshape(count, -1).T * lots
        every = every[(every.sum(axis=1) <= value) & (every.sum(axis=1) >= 0.96 * value)]
        if len(every):
            ours = sized(account(lots / 100, value), weights)[0] * lots / 100
            assert 0.96 * value <= ours.sum() <= value
            every = np.vstack([ours, every])
            distances = np.sqrt(((every - weights * value) ** 2).sum(axis=1) + (value - every.sum(axis=1)) ** 2)
            ratios.append(distances[0] / distances[1:].min())
    assert len(ratios) >= 5
    assert np.mean(ratios) < 1.02
    assert max(ratios) < 1.25


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(1, 70), st.sampled_from([0, 1500]), st.booleans())
def test_orders_are_whole_lots_that_the_cash_covers_after_costs(seed, count, min_trade, shorts):
    rng, value = np.random.default_rng(seed), 100_000
    prices = np.exp(rng.normal(3, 1, count))
    sides = rng.choice([-1, 0, 1] if shorts else [0, 1, 1], count)
    weights = sides / np.array([max((sides == side).sum(), 1) for side in sides])
    held = np.floor(rng.dirichlet(np.ones(count)) * value / prices) * rng.choice(
        [-1, 0, 1] if shorts else [0, 1], count
    )
    star = rng.random(count) < 0.2
    lots = Lots(np.where(star, 200.0, 100.0), np.where(star, 1.0, 100.0))

    def costs(worth):
        return np.maximum(np.abs(worth) * 0.002, 5 * (worth != 0))

    shares, unaffordable = sized(account(prices, value, held, lots=lots, costs=costs), weights, min_trade=min_trade)
    changes = shares - held
    kept = (held * weights > 0) & (shares != 0)
    assert not shares[weights == 0].any()
    assert len(unaffordable) == ((weights != 0) & (shares == 0)).sum()
    assert (np.abs(changes * prices)[kept & (changes != 0)] >= min_trade).all()
    if not min_trade and np.abs(shares * prices - weights * value).sum() > 0.02 * value:  # so lots were chosen
        assert (shares * weights >= 0).all()
        assert np.maximum(shares, 0) @ prices + costs(changes * prices).sum() <= value + 1e-6
        assert np.maximum(-shares, 0) @ prices <= value


def test_small_moves_cause_few_trades():
    rng, weights = np.random.default_rng(0), np.full(58, 1 / 58)
    prices = np.exp(rng.normal(3, 0.8, 58))
    held, cash, traded = np.zeros(58), 200_000.0, []
    for _ in range(12):
        shares, _ = sized(account(prices, cash + held @ prices, held), weights)
        traded.append(np.abs(shares - held) @ prices / 200_000)
        cash, held = cash - (shares - held) @ prices, shares
        prices = prices * rng.normal(1, 0.01, 58)
    assert traded[0] > 0.96
    assert np.mean(traded[1:]) < 0.015


@pytest.mark.parametrize(("book", "lot", "cash"), [("buy", 100, 200_000), ("long_short", 1, 3000)])
def test_a_small_account_stays_invested_through_its_rebalances(book, lot, cash):
    panel = simulate_market(80, "2020-01-01", "2020-09-30", messy=False)
    signals = make_signals(panel, settings=SignalSettings(model="none", train="1m", observe="1m"), jobs=1)
    trading = TradingSettings(top=30, books=book, cash=cash, rules={"lot": lot})
    daily = run_backtest(panel, signals, trading).daily.set_index("date")
    first_days = daily.groupby(daily.index.month).first()
    assert len(first_days) >= 6
    for side in ["long", "short"] if book == "long_short" else ["long"]:
        assert (first_days[side] / first_days["value"]).between(0.95, 1.05).all()


def test_the_shares_to_buy_leave_room_for_the_fees():
    weights = pd.Series({"600000.SH": 0.5, "600519.SH": 0.25, "688001.SH": 0.25, "000001.SZ": 0})
    prices = pd.Series({"688001.SH": 20, "600519.SH": 1500, "600000.SH": 10})
    rules = MarketRules.of(TradingSettings(market="csi300"))
    table = shares_to_buy(weights, prices, 20_000, rules, date(2024, 1, 2)).set_index("symbol")
    assert table.index.tolist() == ["600000.SH", "600519.SH", "688001.SH"]
    assert table["shares"].tolist()[:2] == [1200, 0]
    assert 0.96 * 20_000 <= table["value"].sum() <= 20_000 - 2 * 5
