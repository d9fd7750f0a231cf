"""Scores, books and options in the forms that users pass from Python."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from clusterpick.app import pools
from clusterpick.feeds import simulate_market
from clusterpick.signals import Score, SignalSettings, make_signals, name_clusters, signals_to_frame
from clusterpick.strategies import TradingSettings, run_backtest
from clusterpick.support import InputError

PANEL = simulate_market(6, "2020-01-01", "2020-04-15", messy=False)
PLAIN = {"model": "none", "train": "1m", "observe": "1m"}


def signals(**options):
    return make_signals(PANEL, settings=SignalSettings(**PLAIN, **options), jobs=1)


def test_a_function_that_changes_its_signal_leaves_the_other_books_alone():
    def negate(signal, held):
        signal.score[:] *= -1
        return pd.Series(dtype=float)

    beside = run_backtest(PANEL, signals(), TradingSettings(books=[negate, "buy"], top=2))
    alone = run_backtest(PANEL, signals(), TradingSettings(books="buy", top=2))
    pd.testing.assert_series_equal(beside.returns["buy_top2"], alone.returns["buy_top2"])


@pytest.mark.parametrize(("given", "message"), [([1, 2], r"shape \(2,\)"), ([1, 2, 3, 4, 5, np.inf], "1 infinities")])
def test_a_score_class_is_checked_as_a_function_is(given, message):
    class Faulty(Score):
        def values(self, history):
            return np.array(given)

    with pytest.raises(InputError, match=message):
        signals(score=Faulty())


def test_clusters_are_named_from_a_table_of_signals():
    assert set(name_clusters(signals_to_frame(signals()))["size"]) == {6}


def test_options_take_any_collection_or_single_value():
    assert TradingSettings(books=np.array(["buy", "tilt"])).books == ("buy", "tilt")
    assert TradingSettings(books={"sell"}, top=np.int64(3)).top == ("3",)
    assert SignalSettings(rebalance_on=date(2020, 1, 31)).rebalance_on == (date(2020, 1, 31),)


def test_a_tilde_means_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    pools(prices=PANEL, out="~/run", cache="~/fits", **PLAIN)
    assert (tmp_path / "home/run/signals.csv").exists()
    assert not (tmp_path / "~").exists()
