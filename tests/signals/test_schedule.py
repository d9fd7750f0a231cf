import pandas as pd
import pytest

from clusterpick.feeds.calendar import sessions
from clusterpick.signals import SignalSettings
from clusterpick.signals.schedule import period_rebalances, rebalance_at, schedule, windows
from clusterpick.support import InputError

day = pd.Timestamp
WEEKDAYS = pd.bdate_range("2014-01-01", "2018-12-31")


def days(timestamps):
    return [f"{timestamp:%m-%d}" for timestamp in timestamps]


def test_the_defaults_give_the_papers_windows():
    nyse = sessions("sp500", day("2014-06-01"), day("2018-12-31"))
    [rebalance] = period_rebalances(nyse, SignalSettings(), "2018-06-01", "2018-06-30")
    seen = windows(nyse, SignalSettings(), rebalance)
    train, observe = nyse[seen.train], nyse[seen.observe]
    assert (train[0], train[-1], len(train)) == (day("2015-01-02"), day("2018-02-28"), 795)
    assert (observe[0], observe[-1]) == (day("2018-03-01"), day("2018-05-31"))
    assert rebalance == rebalance_at(nyse, day("2018-05-31"))


def test_months_count_from_the_start_without_drifting():
    rebalances = schedule(WEEKDAYS, SignalSettings(), day("2018-01-31"), day("2018-05-01"))
    assert days(step.first_day for step in rebalances) == ["01-31", "02-28", "03-31", "04-30"]
    assert days(step.as_of for step in rebalances) == ["01-30", "02-27", "03-30", "04-27"]


def test_days_are_sessions():
    settings = SignalSettings(train="10d", observe="3d", hold="5d", refit="10d")
    rebalances = schedule(WEEKDAYS.drop("2018-06-08"), settings, day("2018-06-02"), day("2018-06-25"))
    assert days(step.as_of for step in rebalances) == ["06-01", "06-11", "06-18"]
    assert [step.refit for step in rebalances] == [True, False, True]
    seen = windows(WEEKDAYS, settings, rebalances[0])
    assert days(WEEKDAYS[seen.observe]) == ["05-30", "05-31", "06-01"]
    assert days(WEEKDAYS[seen.train][[0, -1]]) == ["05-16", "05-29"]


def test_a_week_without_a_session_is_no_period():
    golden_week = WEEKDAYS.drop(pd.bdate_range("2018-10-01", "2018-10-05"))
    rebalances = schedule(golden_week, SignalSettings(hold="1w"), day("2018-09-24"), day("2018-10-19"))
    assert days(step.as_of for step in rebalances) == ["09-21", "09-28", "10-12"]


@pytest.mark.parametrize(("hold", "refit"), [("1m", "3m"), ("2w", "1m"), ("7d", "5w"), ("2m", "3d")])
def test_the_schedule_so_far_needs_only_the_next_session(hold, refit):
    settings, start = SignalSettings(hold=hold, refit=refit), day("2018-03-03")
    whole = schedule(WEEKDAYS, settings, start)
    for count, step in enumerate(whole, 1):
        assert schedule(WEEKDAYS[: WEEKDAYS.get_loc(step.as_of) + 2], settings, start) == whole[:count]


def test_without_dates_the_period_is_all_that_history_allows():
    rebalances = period_rebalances(WEEKDAYS, SignalSettings(), None, None)
    assert (rebalances[0].first_day, rebalances[-1].first_day) == (day("2017-06-01"), day("2018-12-01"))


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [
        ("2019-06-01", "2019-06-30", "outside the prices"),
        ("2018-06-01", "2019-06-30", "outside the prices"),
        ("2010-06-01", "2018-06-30", "outside the prices"),
        ("2018-06-30", "2018-06-01", "no session"),
        ("2018-06-02", "2018-06-03", "no session"),
    ],
)
def test_a_period_that_the_prices_do_not_cover_is_refused(start, end, message):
    with pytest.raises(InputError, match=message):
        period_rebalances(WEEKDAYS, SignalSettings(), start, end)


def test_too_little_history_is_refused():
    with pytest.raises(InputError, match=r"Too little history.*2014-01-01.*--train"):
        windows(WEEKDAYS, SignalSettings(), rebalance_at(WEEKDAYS, day("2016-05-31")))


@pytest.mark.parametrize("span", ["0m", "-1m", "m", "3", "3 months!", "1.5m", "99999m"])
def test_a_bad_length_is_refused(span):
    with pytest.raises(InputError, match="--hold cannot be"):
        SignalSettings(hold=span)
