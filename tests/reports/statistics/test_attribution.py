"""Profits, the parts of the excess return, exposures and groupings, each against sums made another way."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds import simulate_market
from clusterpick.reports.statistics import exposures
from clusterpick.signals import Signal
from tests.kit.panels import with_another_future
from tests.kit.runs import group_signals, study
from tests.kit.trading import NO_COSTS, market

PARTS = ["between", "within", "trading", "cash", "costs"]


def closes_of(panel, field):
    return pd.DataFrame(getattr(panel, field), panel.dates, panel.symbols)


@pytest.fixture(scope="module")
def world():
    panel = simulate_market(30, "2018-01-01", "2019-06-30", groups=4)
    return panel, group_signals(panel, every=30, observe=80)


@pytest.fixture(scope="module")
def run(world):
    return study(*world, thresholds=0.03, books="buy,neutral", market="sp500", cash=100_000, risk_free=0.03)


def test_each_stocks_profit_is_that_of_a_plain_ledger(world, run):
    marks = closes_of(world[0], "last_close")
    starts = list(run.signals["as_of"].unique())
    for book in run.summary["book"]:
        orders, actions = (table[table["book"] == book] for table in (run.orders, run.actions))
        moves = [(row.date, row.symbol, row.shares, row.cash) for row in actions.itertuples()]
        for row in orders.itertuples():
            shares = row.filled if row.side == "buy" else -row.filled
            moves.append((row.date, row.symbol, shares, -shares * row.price - row.fees))
        held, expected = defaultdict(float), defaultdict(float)
        for start, end in zip(starts, [*starts[1:], run.returns.index[-1]], strict=True):
            for symbol, shares in held.items():
                expected[start, symbol] -= shares * marks.loc[start, symbol] if shares else 0
            for _, symbol, shares, cash in (move for move in moves if start < move[0] <= end):
                held[symbol] += shares
                expected[start, symbol] += cash
            for symbol, shares in held.items():
                expected[start, symbol] += shares * marks.loc[end, symbol] if shares else 0
        found = run.profits[run.profits["book"] == book].set_index(["as_of", "symbol"])["profit"]
        assert found[found.abs() > 1e-5].to_dict() == pytest.approx(
            {key: profit for key, profit in expected.items() if abs(profit) > 1e-5}, abs=1e-6
        )
    assert (run.profits.loc[(run.profits["symbol"] == "") & (run.profits["book"] == "buy_0.03"), "profit"] > 0).any()


@pytest.mark.parametrize("seed", range(6))
def test_everything_adds_up_in_any_market(seed):
    rng = np.random.default_rng(seed)
    panel = simulate_market(14, "2020-01-01", "2020-07-31", seed=seed)
    options = {"market": "sp500", "cash": float(rng.choice([3e3, 1e6])), "tranches": int(rng.integers(1, 4))}
    options |= [{"frictionless": True}, {"risk_free": 0.05}, {"fill": "close", "max_weight": 0.1}][seed % 3]
    run = study(panel, group_signals(panel, every=int(rng.integers(5, 25))), top=3, books="sell,long_short", **options)

    value = run.daily.pivot(index="date", columns="book", values="value")
    starts = pd.DatetimeIndex(run.attribution["as_of"].unique())
    ends = value.loc[[*starts[1:], value.index[-1]]].set_axis(starts)
    gains = ends - ends.shift(fill_value=options["cash"])
    for table in (run.profits, run.sector_profits, run.cluster_profits):
        sums = table.pivot_table("profit", "as_of", "book", "sum").reindex_like(gains).fillna(0)
        np.testing.assert_allclose(sums, gains, atol=1e-4)
        np.testing.assert_allclose(
            table.groupby("book")["costs"].sum(), run.daily.groupby("book")["costs"].sum(), atol=1e-4
        )
    np.testing.assert_allclose(run.attribution[PARTS].sum(axis=1), run.attribution["excess"], atol=1e-14)
    if options.get("frictionless"):
        np.testing.assert_allclose(run.attribution[["trading", "costs"]], 0, atol=1e-9)


def test_the_parts_are_those_worked_out_by_hand():
    gains = {"A": 0.10, "B": 0.02, "C": -0.04, "D": 0.0}
    panel = market({symbol: [10, 10, 10 + 10 * gain] for symbol, gain in gains.items()})
    signal = Signal.from_returns(panel.dates[0], panel.symbols, np.array([0, 0, 1, 1]), np.array([1.0, 0, 0, 0]))
    rules = NO_COSTS | {"commission": 0.01}
    run = study(panel, [signal], thresholds=0.1, books="buy", cash=1000, max_weight=0.505, rules=rules)
    # 50 shares of A cost 500 and 5 in fees, and gain 50. A's cluster gains 6%, and the index 2%.
    expected = {"between": 0.505 * 0.04, "within": 0.505 * 0.04, "cash": -0.495 * 0.02, "costs": -0.005}
    expected |= {"trading": -0.005 * 0.10, "excess": 0.045 - 0.02}
    assert run.attribution[list(expected)].iloc[0].to_dict() == pytest.approx(expected)
    assert run.profits[["symbol", "profit", "costs"]].to_numpy().tolist() == [
        ["A", pytest.approx(45), pytest.approx(5)]
    ]
    assert run.summary["gross_return"][0] == pytest.approx(1.045 / 0.995 - 1)
    assert "led the index by 2.50%, mostly because of" in run.causes["sentence"][0]
    assert "in spite of holding cash (-0.99%)" in run.causes["sentence"][0]


def test_a_neutral_book_earns_nothing_between_clusters_and_is_measured_against_cash(run):
    neutral = run.attribution[run.attribution["book"] == "neutral"]
    np.testing.assert_allclose(neutral["between"], 0, atol=1e-12)
    row, rate = run.summary.set_index("book").loc["neutral"], run.risk_free.set_index("date")["rate"]
    over_cash = run.returns["neutral"] - rate
    assert row["sharpe"] == pytest.approx(over_cash.mean() / over_cash.std() * 252**0.5)
    assert row["excess_return"] == pytest.approx((1 + run.returns["neutral"]).prod() - (1 + rate).prod())
    assert 0.03 < row["benchmark_return"] < 0.04


def test_exposures_are_those_of_a_plain_regression():
    panel = simulate_market(30, "2018-01-01", "2019-06-30", groups=4, messy=False)
    signals = group_signals(panel, every=40, observe=300)
    run = study(panel, signals, thresholds=0.03, books="buy", frictionless=True)
    day, end = signals[0].as_of, signals[1].as_of
    prices = closes_of(panel, "adj_close")
    past, later = prices.loc[:day], prices.loc[end] / prices.loc[day] - 1
    moves = past.pct_change().tail(252)
    beta = moves.apply(moves.mean(axis=1).cov) / moves.mean(axis=1).var()
    money = (closes_of(panel, "close") * closes_of(panel, "volume")).loc[:day].tail(63)
    styles = {"momentum": past.iloc[-22] / past.iloc[-253], "volatility": moves.tail(63).std()}
    styles = pd.DataFrame(styles | {"liquidity": np.log(money.mean())})
    styles = ((styles - styles.mean()) / styles.std(ddof=0)).clip(-3, 3)
    traits = (styles - styles.mean()).join(pd.get_dummies(panel.sectors, dtype=float))
    returns = np.linalg.lstsq(traits, later - beta * later.mean())[0]

    weights = run.weights[run.weights["as_of"] == day].set_index("symbol")["weight"].reindex(panel.symbols).fillna(0)
    active = weights - 1 / 30
    earned = [active @ beta * later.mean(), *(active @ traits * returns)]
    found = run.exposures[run.exposures["as_of"] == day]
    assert list(found["exposure"][:-1]) == pytest.approx([weights @ beta, *(weights @ traits)], abs=1e-8)
    assert list(found["earned"]) == pytest.approx([*earned, active @ later - sum(earned)], abs=1e-8)


def test_exposures_use_no_later_price(world, monkeypatch):
    (panel, signals), day = world, world[1][2].as_of

    def differ():
        runs = [
            study(each, signals[:3], thresholds=0.03, books="buy") for each in (panel, with_another_future(panel, day))
        ]
        return not np.allclose(*(run.exposures["exposure"] for run in runs), equal_nan=True)

    assert not differ()
    honest = exposures.stock_traits

    def leaky(grid):
        beta, styles = honest(grid)
        return beta + grid.close_to_close, styles

    monkeypatch.setattr(exposures, "stock_traits", leaky)
    assert differ()


@pytest.mark.parametrize("options", [{"books": "neutral"}, {"books": "buy", "top": 5, "buffer": 2}])
def test_each_grouping_is_the_backtest_of_that_grouping(options):
    panel = simulate_market(24, "2019-01-01", "2020-03-31", messy=False)
    in_sectors = group_signals(panel, every=21)
    signals = {
        "clusters": [signal.regrouped(np.arange(24) % 5) for signal in in_sectors],
        "sectors": in_sectors,
        "none": [signal.regrouped(np.zeros(24, int)) for signal in in_sectors],
    }
    runs = {name: study(panel, own, frictionless=True, **options) for name, own in signals.items()}
    table = runs["clusters"].groupings.set_index("grouping")
    for name, alone in runs.items():
        for figure in ("total_return", "volatility", "sharpe"):
            assert table.loc[name, figure] == pytest.approx(alone.summary[figure][0], abs=1e-9)
        assert table.loc[name, "turnover"] == pytest.approx(alone.summary["turnover"][0], rel=1e-6)
        assert table.loc[name, "ic"] == pytest.approx(alone.horizons["mean"][0])


def test_a_limit_for_each_cluster_leaves_every_grouping_a_full_pool():
    panel = simulate_market(24, "2020-01-01", "2020-03-31", groups=3, messy=False)
    signals = [signal.regrouped(np.arange(24) // 2) for signal in group_signals(panel, every=21)]
    run = study(panel, signals, books="buy", top=6, per_cluster=1)
    assert run.groupings.set_index("grouping")["stocks"].to_dict() == {"clusters": 6, "sectors": 6, "none": 6}


def test_a_users_book_is_not_called_again_and_gets_every_table(world):
    panel, signals = world
    calls = []

    def own(signal, held):
        calls.append(signal.as_of)
        return pd.Series(0.2, signal.scores.index[:4])

    run = study(replace(panel, sectors=None), signals, books=own)
    assert calls == [signal.as_of for signal in signals]
    assert run.groupings[["book", "grouping"]].to_numpy().tolist() == [["neutral", "clusters"], ["neutral", "none"]]
    assert run.nulls["shuffled_high"][0] > run.nulls["shuffled_low"][0]
    assert run.summary["exposure"][0] == pytest.approx(0.8, abs=0.03)
    assert run.sector_profits.empty


def test_books_are_set_against_a_published_index_under_its_name(world):
    panel, signals = world
    closes = closes_of(panel, "last_adj_close").dropna(axis=1).mean(axis=1).rename("Big 30")
    run = study(panel, signals, thresholds=0.03, books="buy", market="sp500", extras={"index": closes})
    book, index = run.returns["buy_0.03"], closes.pct_change().reindex(run.returns.index)
    row = run.against_index.set_index("book").loc["buy_0.03"]
    assert run.index_name == "Big 30"
    assert row["beta"] == pytest.approx(np.polyfit(index, book, 1)[0])
    assert row["tracking_error"] == pytest.approx((book - index).std() * 252**0.5)
    assert row["excess_return"] == pytest.approx((1 + book).prod() - (1 + index).prod())
