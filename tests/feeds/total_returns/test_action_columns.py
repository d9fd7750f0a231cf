import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds import load_panel
from clusterpick.feeds.total_returns import action_columns
from clusterpick.support import InputError
from tests.kit.prices import details

DAYS = pd.bdate_range("2019-01-01", periods=260)


def market(seed, stocks=8, size=0.01):
    """Total-return closes, and the raw closes, splits and dividends that give them."""
    rng = np.random.default_rng(seed)
    shape = (len(DAYS), stocks)
    total = 80 * np.cumprod(1 + rng.normal(0, 0.01, shape), axis=0)
    split = np.where(rng.random(shape) < 0.004, rng.choice([2, 1.5, 1.25, 0.2], shape), 1.0)
    paid = np.where(rng.random(shape) < 0.016, size, 0.0)
    split[0], paid[0] = 1, 0
    raw = (total / np.cumprod(split * (1 + paid), axis=0)).round(2)
    return total, raw, split, raw * paid


def table(**fields):
    stacked = {name: pd.DataFrame(values, DAYS).add_prefix("S").stack() for name, values in fields.items()}
    return pd.DataFrame(stacked).rename_axis(["date", "symbol"])


def growth(closes):
    return closes / closes[0]


@pytest.mark.parametrize("seed", range(4))
def test_raw_closes_get_their_splits_and_dividends(seed):
    total, raw, split, dividend = market(seed)
    panel = load_panel(table(close=raw, split=split, dividend=dividend))
    np.testing.assert_allclose(growth(panel.adj_close), growth(total), rtol=0.001)
    np.testing.assert_array_equal(panel.split, split)
    np.testing.assert_array_equal(panel.dividend, dividend)


@pytest.mark.parametrize("seed", range(4))
def test_adjusted_closes_do_not_get_them_twice(seed):
    total, raw, split, dividend = market(seed)
    like_yfinance = table(**{"Close": total, "Stock Splits": np.where(split == 1, 0, split), "Dividends": dividend})
    for frame in (like_yfinance, table(close=raw, adj_close=total, split=split, dividend=dividend)):
        panel = load_panel(frame)
        np.testing.assert_allclose(panel.adj_close, total)
        assert panel.split is panel.dividend is None


def test_the_option_settles_what_the_closes_cannot_show():
    total, raw, _, dividend = market(0, stocks=1, size=0.001)
    frame = table(close=total, dividend=dividend * total / raw)
    assert "--adjusted" in details(load_panel(frame), "adjustment")
    np.testing.assert_array_equal(load_panel(frame, adjusted="yes").adj_close, total)
    gained = load_panel(frame, adjusted=False).adj_close[-1, 0] / total[-1, 0]
    assert gained == pytest.approx(1.001 ** np.count_nonzero(dividend))


def test_a_split_on_a_day_without_a_bar_waits_for_the_next():
    dates = pd.to_datetime(["2020-01-02", "2020-01-03", "2020-01-04", "2020-01-06"])
    frame = pd.DataFrame({"date": dates, "close": [100, 102, None, 51], "split": [None, None, 2, None]})
    assert load_panel(frame).adj_close[:, 0].tolist() == [100, 102, 102]


@pytest.mark.parametrize("days_before", [0, 1])
def test_a_bad_tick_at_an_ex_date_does_not_last(days_before):
    total, raw, split, dividend = market(0)
    for events in (dividend > 0, split != 1):
        session, stock = np.argwhere(events)[-1]
        raw[session - days_before, stock] /= 100
    panel = load_panel(table(close=raw, split=split, dividend=dividend))
    np.testing.assert_allclose(growth(panel.adj_close)[-1], growth(total)[-1], rtol=0.002)


def test_a_yearly_rate_is_not_taken_for_daily_payments():
    total, *_ = market(0)
    with pytest.raises(InputError, match=r"'dividend' of S0.*day after day"):
        load_panel(table(close=total, dividend=np.ones_like(total)))


def assert_blind_to_later_rows():
    total, raw, _, dividend = market(1, size=0.004)
    frame = table(close=total, dividend=dividend * total / raw)  # so little evidence that later rows would tip it
    whole = load_panel(frame).adj_close
    for stop in (20, 60, 140):
        np.testing.assert_array_equal(load_panel(frame, until=DAYS[stop - 1]).adj_close, whole[:stop])


def test_later_rows_change_nothing():
    assert_blind_to_later_rows()


def test_a_planted_leak_is_caught(monkeypatch):
    monkeypatch.setattr(action_columns, "_so_far", lambda _, evidence, asked: np.full(len(asked), evidence.sum()))
    with pytest.raises(AssertionError):
        assert_blind_to_later_rows()


def test_a_dividend_as_large_as_a_crash_is_paid_in_full():
    frame = pd.DataFrame({"close": [100, 101, 100, 60, 61], "dividend": [0, 0, 0, 40, 0]}, DAYS[:5])
    assert load_panel(frame).adj_close[3, 0] == pytest.approx(100)


def test_bonus_shares_written_as_old_for_new_are_turned_over():
    frame = pd.DataFrame({"close": [110, 111, 110, 100, 101], "split": [1, 1, 1, 1 / 1.1, 1]}, DAYS[:5])
    assert load_panel(frame).adj_close[3, 0] == pytest.approx(110)
