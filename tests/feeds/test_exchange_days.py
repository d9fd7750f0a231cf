import pandas as pd
import pytest

from clusterpick.feeds import load_panel
from clusterpick.feeds.exchange_days import open_sessions, traded_when_last_open
from tests.kit.prices import found, make_bars


def sunday_to_thursday(bars):
    return bars.assign(date=bars["date"] - pd.Timedelta(days=1))


@pytest.mark.parametrize("suffix", ["", ".TA"])
def test_each_stock_is_measured_by_its_own_week(suffix):
    western = make_bars(["A", "B", "C"], 40)
    panel = load_panel(
        pd.concat([western, sunday_to_thursday(make_bars([f"X{suffix}", f"Y{suffix}", f"Z{suffix}"], 40))])
    )
    assert len(panel.dates) == 48
    assert list(open_sessions(panel, slice(0, 48))) == [40] * 6
    assert all(traded_when_last_open(panel, session).all() for session in range(36, 48))


def test_a_holiday_is_excused_and_a_suspension_is_not():
    bars = make_bars(["600000.SH", "000001.SZ", "A", "B", "C"], 40)
    days = bars["date"].unique()
    holiday = bars["symbol"].str.contains(r"\.") & bars["date"].isin(days[35:])
    panel = load_panel(bars[~holiday & ~((bars["symbol"] == "A") & bars["date"].isin(days[38:]))])
    assert list(open_sessions(panel, slice(20, 40))) == [15, 15, 20, 20, 20]
    assert list(traded_when_last_open(panel, 39)) == [True, True, False, True, True]


@pytest.mark.parametrize("time", ["17:25:00", "15:00:00", "16:00:00+02:00", "12:00:00Z"])
def test_a_sunday_exchange_keeps_its_days(time):
    bars = sunday_to_thursday(make_bars())
    panel = load_panel(bars.assign(date=bars["date"].dt.strftime(f"%Y-%m-%d {time}")))
    assert list(panel.dates) == list(bars["date"].unique())
    assert not found(panel, "moved_dates")


def test_midnights_in_utc_are_moved_and_it_is_said():
    bars = make_bars()
    panel = load_panel(bars.assign(date=sunday_to_thursday(bars)["date"].dt.strftime("%Y-%m-%dT16:00:00Z")))
    assert list(panel.dates) == list(bars["date"].unique())
    assert found(panel, "moved_dates") == [("", "", "doubtful")]


def test_a_few_stocks_that_rest_on_fridays_among_many():
    many = make_bars([f"S{number}" for number in range(30)], 40)
    panel = load_panel(pd.concat([many, sunday_to_thursday(make_bars(["X", "Y"], 41)[2:])]))
    assert panel.dates[-1].day_name() == "Friday"
    assert list(open_sessions(panel, slice(10, 40))[-3:]) == [30, 24, 24]
    assert traded_when_last_open(panel, 39).all()
