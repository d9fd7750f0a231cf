import exchange_calendars
import pandas as pd
import pytest

from clusterpick.feeds import Market
from clusterpick.feeds.calendar import last_closed_session, next_session, sessions
from clusterpick.support import ClusterpickError


@pytest.mark.parametrize(("market", "exchange"), [("sp500", "XNYS"), ("csi300", "XSHG")])
def test_sessions_are_those_of_the_whole_calendar(market, exchange):
    whole = exchange_calendars.get_calendar(exchange, start="1995-01-01", end="2027-12-31").sessions
    assert sessions(market, "1995-01-01", "2027-12-31").equals(whole)
    assert sessions(market, "2021-12-20", "2021-12-31").equals(whole[whole.slice_indexer("2021-12-20", "2021-12-31")])


def test_any_exchanges_week_and_hours():
    riyadh = Market(name="riyadh", calendar="XSAU")
    assert list(sessions(riyadh, "2024-12-20", "2024-12-29").day) == [22, 23, 24, 25, 26, 29]
    closed = [last_closed_session(riyadh, pd.Timestamp(f"2024-12-22 {hour}:00Z")).day for hour in (11, 13)]
    assert closed == [19, 22]


def test_another_market_trades_on_weekdays():
    assert list(sessions("other", "2024-12-25", "2024-12-30").day) == [25, 26, 27, 30]
    assert sessions("sp500", "2024-12-28", "2024-12-29").empty


@pytest.mark.parametrize(
    ("market", "day", "expected"),
    [
        ("sp500", "2025-01-08", "2025-01-10"),
        ("sp500", "2027-01-02", "2027-01-04"),
        ("csi300", "2024-09-30", "2024-10-08"),
        ("csi300", "2027-12-30", "2027-12-31"),
        ("other", "2024-12-27", "2024-12-30"),
    ],
)
def test_next_session(market, day, expected):
    assert next_session(market, day) == pd.Timestamp(expected)


@pytest.mark.parametrize(
    ("market", "now", "expected"),
    [
        ("sp500", "2026-07-15 19:59Z", "2026-07-14"),
        ("sp500", "2026-07-15 20:00Z", "2026-07-15"),
        ("sp500", "2026-07-16 08:00+08:00", "2026-07-15"),
        ("sp500", "2026-11-27 17:59", "2026-11-25"),
        ("sp500", "2026-11-27 18:00", "2026-11-27"),
        ("csi300", "2026-07-15 06:59Z", "2026-07-14"),
        ("csi300", "2026-07-15 00:00-07:00", "2026-07-15"),
        ("csi300", "2027-01-02 12:00Z", "2026-12-31"),
        ("other", "2026-07-15 23:59Z", "2026-07-14"),
    ],
)
def test_a_session_closes_by_the_exchanges_clock(market, now, expected):
    assert last_closed_session(market, pd.Timestamp(now)) == pd.Timestamp(expected)


def test_past_the_calendars_end_the_message_says_to_upgrade():
    end = exchange_calendars.exchange_calendar_xshg.XSHGExchangeCalendar.bound_max()
    with pytest.raises(ClusterpickError, match="upgrade exchange-calendars"):
        next_session("csi300", end)
    with pytest.raises(ClusterpickError, match="upgrade exchange-calendars"):
        last_closed_session("csi300", end + pd.Timedelta(days=5))
