"""Splits, dividends, wrong prices, restatements and gaps, in any of the ways files have them, leave the money alone."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clusterpick.app import paper_init, paper_run
from clusterpick.feeds import load_panel
from clusterpick.feeds import panel as panel_module
from clusterpick.feeds.quality import quotes, screening
from clusterpick.signals import Signal
from clusterpick.strategies import TradingSettings, run_backtest
from tests.kit.blemishes import FIRST_SIGNAL, HOLD, SESSIONS, STOCKS, WAYS, Blemished
from tests.kit.paper import history

CASH = 1e7
# A gap or a wrong bar delays a fill by up to three sessions, in which a quarter of the book moves by about 2%.
BOUND = 0.015
# Fed day by day, an account takes as cash the dividends that a finished file has folded in.
DAY_BY_DAY_BOUND = 0.002


def signals_of(market, seed):
    rng, symbols = np.random.default_rng(seed), pd.Index(market.symbols)
    return [
        Signal.from_returns(market.dates[row], symbols, np.zeros(STOCKS, int), rng.permutation(STOCKS) / 10)
        for row in range(FIRST_SIGNAL, SESSIONS - 5, HOLD)
    ]


def growth(panel, signals, **options):
    """What 1 became in the books and in the index."""
    settings = TradingSettings(thresholds=0.01, books="buy,long_short", cash=CASH, **options)
    return (1 + run_backtest(panel, signals, settings).returns).prod()


def day_by_day_and_whole(market, way, folder):
    """The returns of a paper account that got a new file each evening, and of a backtest on the last file."""
    options = {"start": "2021-04-01", "model": "none", "train": "2w", "observe": "1w", "thresholds": 0.0, "cash": CASH}
    evenings = np.flatnonzero((market.dates >= "2021-03-31") & (market.dates <= "2021-05-05"))
    market.misprint[market.dates.isin(pd.to_datetime(["2021-03-31", "2021-04-30", "2021-05-05"]))] = (
        1  # never put right
    )
    paper_init(folder, **options)
    for evening in evenings:
        panel = load_panel(market.export(way, evening))
        paper_run(folder, panel.dates[-1], prices=panel)
    signals, paper = history(folder, panel)
    whole = run_backtest(panel, signals, TradingSettings(thresholds=0.0, books="buy", cash=CASH))
    return [(1 + result.returns).prod().tolist() for result in (paper, whole)]


@pytest.mark.parametrize("way", WAYS)
def test_the_backtest_ends_where_the_clean_one_does(way):
    for seed in range(6):
        market = Blemished.of(seed)
        signals, options = signals_of(market, seed), [{}, {"fill": "close"}, {"frictionless": True}][seed % 3]
        right = growth(load_panel(market.clean()), signals, **options)
        found = growth(load_panel(market.export(way)), signals, **options)
        assert found.tolist() == pytest.approx(right.tolist(), abs=BOUND), seed


@pytest.mark.parametrize(("seed", "way"), list(enumerate(WAYS)))
def test_an_account_fed_day_by_day_ends_where_the_backtest_does(seed, way, tmp_path):
    paper, whole = day_by_day_and_whole(Blemished.of(seed), way, tmp_path / "account")
    assert paper == pytest.approx(whole, abs=DAY_BY_DAY_BOUND)


def assert_nothing_comes_from_later(panel, signals):
    """Cut after each wrong bar and each gap. `replace` makes a panel work everything out afresh."""
    settings = TradingSettings(thresholds=0.01, books="long_short", rules={"delist_after": 2})
    whole = run_backtest(panel, signals, settings)
    jumps = np.abs(np.log(panel.adj_close[1:] / panel.adj_close[:-1])) > 0.4
    cuts = np.flatnonzero((jumps | np.isnan(panel.close[1:])).any(1)) + 1
    for day in panel.dates[cuts[cuts > FIRST_SIGNAL]]:
        part = run_backtest(replace(panel.until(day)), signals, settings)
        pd.testing.assert_frame_equal(part.returns, whole.returns[:day], rtol=1e-9, atol=1e-12)
        pd.testing.assert_frame_equal(part.orders, whole.orders[whole.orders["date"] <= day], rtol=1e-9)


@pytest.fixture
def with_a_crash():
    market = replace(Blemished.of(1), gaps_are_carried=False)
    market.close[40:] *= 0.5
    market.opening[40:] *= 0.5
    return load_panel(market.export("adjusted close")), signals_of(market, 1)


def test_no_bar_is_judged_by_a_later_one(with_a_crash):
    assert_nothing_comes_from_later(*with_a_crash)


def test_believing_a_jump_because_of_the_next_bar_fails_that_check(with_a_crash, monkeypatch):
    def peek(bars):
        honest = screening.screen(bars)
        stays = np.abs(np.log(np.roll(bars.adj_close, -1, 0) / bars.adj_close)) < 0.1
        real = honest.unconfirmed & stays
        adjusted = np.where(real, bars.adj_close, honest.adjusted)
        return replace(honest, unconfirmed=honest.unconfirmed & ~real, adjusted=adjusted)

    monkeypatch.setattr(panel_module, "screen", peek)
    with pytest.raises(AssertionError):
        assert_nothing_comes_from_later(*with_a_crash)


def test_settling_a_suspension_early_fails_that_check(with_a_crash, monkeypatch):
    honest = quotes.Quotes.late_moves

    def at_once(self, row, stock, fill):
        return [move._replace(row=row + 1) for move in honest(self, row, stock, fill)]

    panel, signals = with_a_crash
    close = np.where((np.arange(SESSIONS)[:, None] // 4 == 9) & (np.arange(STOCKS) == 0), np.nan, 1)
    panel = replace(panel, close=panel.close * close, adj_close=panel.adj_close * close)
    signals[1] = Signal.from_returns(signals[1].as_of, panel.symbols[1:], np.zeros(7, int), np.arange(7) / 10)
    assert_nothing_comes_from_later(panel, signals)
    monkeypatch.setattr(quotes.Quotes, "late_moves", lambda *where: iter(at_once(*where)))
    with pytest.raises(AssertionError):
        assert_nothing_comes_from_later(replace(panel), signals)
