"""Dividends, interest, deposits and fills at the close, on cases worked out by hand."""

from dataclasses import replace

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds import simulate_market
from clusterpick.strategies import BasketBroker, TradingSettings, cash_returns, run_backtest, run_book
from clusterpick.support import InputError
from tests.kit.ledger import replay_book
from tests.kit.trading import GAP, NO_COSTS, frames, market, picks, random_signals, run_cerebro, trade


def actions(result):
    return [
        (kind, shares, round(cash, 6)) for kind, shares, cash in result.actions[["kind", "shares", "cash"]].to_numpy()
    ]


def test_a_small_step_in_the_adjusted_close_is_cash():
    panel = market({"A": [10, 10, 9.8]}, adj_close={"A": [9.8, 9.8, 9.8]})
    assert actions(trade(panel, picks(panel, 0, "A"))) == [("dividend", 0, 20)]


@pytest.mark.parametrize("tables", [{}, {"split": {"A": [1, 1, 1.5]}}, {"dividend": {"A": [0, 0, 0.2]}}])
def test_bonus_shares_with_a_dividend_whichever_of_them_is_listed(tables):
    panel = market({"A": [15, 15, 9.8]}, adj_close={"A": [15 * 0.98 / 1.5] * 3}, **tables)
    result = trade(panel, picks(panel, 0, "A"), cash=1500)
    assert result.positions["shares"].tolist() == [150]
    assert result.daily["cash"].iloc[-1] == pytest.approx(30)


def test_dividends_smaller_than_the_rounding_of_prices_add_up():
    clean = simulate_market(10, "2019-01-01", "2020-12-31", messy=False)
    total = 3 * (clean.close / clean.close[0]) ** 0.1
    factor = 1.002 ** (np.arange(len(total)) // 21)[:, None]
    panel = replace(clean, close=(total / factor).round(2), adj_close=((total / factor).round(2) * factor).round(2))
    panel = replace(panel, open=panel.close)
    result = trade(panel, picks(panel, 0, list(panel.symbols)), cash=1e5)
    assert set(result.actions["kind"]) == {"dividend"}
    assert result.actions["cash"].sum() == pytest.approx(1e5 * (1 - 1 / factor[-1, 0]), rel=0.08)


def test_fill_close_moves_the_book_and_the_index_to_the_next_close():
    panel = market({"A": [10, 10, 12], "B": [10] * 3}, open={"A": [10, 8, 11]})
    settings = TradingSettings(thresholds=0.5, books="buy", cash=1000, rules=NO_COSTS, fill="close")
    result = run_backtest(panel, [picks(panel, 0, "A")], settings)
    assert result.orders["price"].tolist() == [10]
    assert result.returns.to_numpy().ravel().tolist() == pytest.approx([0, 0, 0.2, 0.2])


@pytest.mark.parametrize("frictionless", [False, True])
def test_cash_earns_the_yearly_rate(frictionless):
    panel = market({"A": [10] * 1044}, start="2021-03-04")
    settings = TradingSettings(thresholds=0.5, books="buy", cash=1000, risk_free="5%", frictionless=frictionless)
    result = run_backtest(panel, [picks(panel, 0), picks(panel, 500)], settings)
    assert (panel.dates[-1] - panel.dates[0]).days == 4 * 365.25
    assert result.daily["value"].iloc[-1] == pytest.approx(1000 * 1.05**4)
    assert result.actions.query("kind == 'interest' and symbol == ''")["cash"].sum() == pytest.approx(215.50625)


def test_interest_is_on_each_closes_cash_through_trades_dividends_and_fees():
    panel = simulate_market(10, "2020-01-01", "2020-06-30", seed=1)
    settings = TradingSettings(thresholds=0.02, books="long_short", risk_free=0.1)
    result = run_backtest(panel, random_signals(panel), settings)
    ledger, _ = replay_book(panel, result, "long_short_0.02", settings.cash)
    np.testing.assert_allclose(result.daily[["cash", "value"]], ledger, rtol=1e-12)
    days = panel.dates.to_series().diff().dt.days.to_numpy()[1:]
    owed = np.append(settings.cash, ledger["cash"][:-1]) * (1.1 ** (days / 365.25) - 1)
    np.testing.assert_allclose(result.actions.query("kind == 'interest'")["cash"], owed, rtol=1e-9)


def test_a_dated_rate_applies_from_the_close_of_its_date(tmp_path):
    (tmp_path / "rates.csv").write_text("date,rate\n2021-03-02,0.02\n2021-03-04,0.04\n")
    returns = cash_returns(
        TradingSettings(risk_free=str(tmp_path / "rates.csv")), pd.bdate_range("2021-03-01", periods=5)
    )
    assert (1 + returns) ** 365.25 == pytest.approx([1, 1.02, 1.02, 1.04])


@pytest.mark.parametrize("rate", [2, "nan", -0.5, [0.02]])
def test_a_rate_that_cannot_be_meant_is_refused(rate):
    with pytest.raises(InputError, match="--risk-free"):
        TradingSettings(risk_free=rate)


def test_cash_can_be_paid_in_and_taken_out():
    class Saver(bt.Strategy):
        def next(self):
            if len(self) == 2:
                self.broker.add_cash(-300)

    broker = BasketBroker()
    broker.add_cash(500)
    run_cerebro(frames(market({"A": [10] * 3})), Saver, broker=broker)
    assert broker.getvalue() == 1200
    assert broker.records().actions[["kind", "cash"]].to_numpy().tolist() == [["deposit", 500], ["withdrawal", -300]]
    with pytest.raises(InputError, match="1,200"):
        broker.add_cash(-1201)


def test_each_setter_of_backtraders_own_broker_works_or_names_the_remedy():
    for name in (name for name in dir(bt.BackBroker) if name.startswith("set") and "cash" not in name[:8]):
        with pytest.raises(InputError, match=r"BasketBroker\(|Cerebro\(|drop the call|so use"):
            getattr(BasketBroker(), name)(1)


def test_fills_made_elsewhere_come_off_the_open_orders():
    panel = market({"A": [10, 10, GAP], "B": [10] * 3})
    broker = BasketBroker(panel, cash=1000)
    run_book(broker, panel.dates[:1], signals=[picks(panel, 0, "AB")])
    ordered = broker.account.open_orders()
    broker.account.follow(np.array([0, 0, 1]), np.array([10.0, 20, 60]), np.array([9.0, 11, 10]), np.ones(3))
    assert broker.account.shares.tolist() == [30, 60]
    assert broker.account.open_orders().tolist() == [ordered[0] - 30, 0]
    assert broker.getvalue() == 1000 - 90 - 220 - 600 - 3 + 900


def test_rates_that_begin_late_are_mentioned_once(tmp_path, caplog):
    (tmp_path / "rates.csv").write_text("date,rate\n2021-04-01,0.02\n")
    panel = market({"A": [10] * 30})
    run_backtest(panel, [picks(panel, 0)], TradingSettings(thresholds=0.5, risk_free=tmp_path / "rates.csv"))
    assert sum("begin on 2021-04-01" in message for message in caplog.messages) == 1


@pytest.mark.parametrize("option", [{"min_trade": 500}, {"max_weight": 0.1}])
def test_a_books_options_are_refused_by_the_broker(option):
    with pytest.raises(InputError, match="Give it to PoolStrategy"):
        BasketBroker(**option)
