import json

import numpy as np
import pandas as pd
import pytest
import yfinance

from clusterpick.feeds.download.vendor import (
    EmptyReplyError,
    LibraryError,
    NotKnownError,
    OutageError,
    ReplyError,
    ask_once,
)
from clusterpick.feeds.download.yahoo import yahoo_bars
from tests.kit.vendors import YAHOO_META, invented_bars, with_event

COLUMNS = ["open", "high", "low", "close", "volume", "split", "dividend"]


def replay(serve, symbol, reply):
    serve(invented_bars([symbol])).faults[symbol] = (200, json.dumps(reply))
    return yahoo_bars(symbol, None).bars


def chart(closes, **events):
    """A reply for the weekdays from Monday 2024-03-04, with events by the position of their day."""
    stamps = [1709562600 + 86400 * day for day in range(len(closes))]
    quote = {**dict.fromkeys(("open", "high", "low", "close"), closes), "volume": [1000] * len(closes)}
    listed = {
        kind: {stamps[day]: {"date": stamps[day], **what} for day, what in days.items()}
        for kind, days in events.items()
    }
    result = {"meta": YAHOO_META, "timestamp": stamps, "events": listed, "indicators": {"quote": [quote]}}
    return {"chart": {"result": [result], "error": None}}


def total_returns(bars):
    return (bars["close"] * bars["factor"]).dropna().pct_change().to_numpy()[1:]


def test_recorded_dividends_give_yahoos_own_total_returns(serve, shared):
    reply = json.loads((shared / "samples/replies/yahoo_chart_AAPL_6mo.json").read_bytes())
    adjusted = pd.Series(reply["chart"]["result"][0]["indicators"]["adjclose"][0]["adjclose"])
    bars = replay(serve, "AAPL", reply)
    assert len(bars) == 127
    paid = bars["dividend"][bars["dividend"] > 0]
    assert paid.to_dict() == {pd.Timestamp("2025-05-12"): 0.26, pd.Timestamp("2025-08-11"): 0.26}
    np.testing.assert_allclose(total_returns(bars), adjusted.pct_change()[1:], atol=1e-6)


def test_recorded_splits_are_undone_including_one_after_the_window(serve, shared):
    reply = json.loads((shared / "samples/replies/yahoo_chart_NVDA_2021_split.json").read_bytes())
    result = reply["chart"]["result"][0]
    assert len(replay(serve, "NVDA", reply)) == 252
    # The recording stops in 2022. A reply that runs to today also holds the 10:1 split of 2024-06-10.
    result["timestamp"].append(1718026200)
    result["events"]["splits"]["1718026200"] = {"date": 1718026200, "numerator": 10, "denominator": 1}
    for name, values in {**result["indicators"]["quote"][0], **result["indicators"]["adjclose"][0]}.items():
        values.append(1000 if name == "volume" else values[-1])
    bars = replay(serve, "NVDA", reply)
    assert bars.loc["2021-07-19":"2021-07-20", ["close", "split"]].to_numpy().tolist() == [[751.19, 1], [186.12, 4]]
    assert np.abs(total_returns(bars)).max() < 0.13


def test_prices_shares_and_events_come_back_as_traded(serve):
    traded = with_event(invented_bars(["BRK.B"]), "BRK.B", "2024-02-01", dividend=0.5)
    traded = with_event(traded, "BRK.B", "2024-03-01", split=4, dividend=0.1)
    traded = with_event(traded, "BRK.B", "2024-05-01", split=0.1)
    serve(traded)
    np.testing.assert_allclose(yahoo_bars("BRK.B", None).bars[COLUMNS], traded[COLUMNS], rtol=1e-9)


def test_an_event_on_a_day_without_prices_counts_at_the_next_bar(serve):
    reply = chart(
        [50.0, None, 49.0, 49.0], dividends={1: {"amount": 1.0}}, splits={1: {"numerator": 2, "denominator": 1}}
    )
    bars = replay(serve, "AAA", reply).dropna()
    assert bars[["close", "split", "dividend"]].to_numpy().tolist() == [[100, 1, 0], [49, 2, 1], [49, 1, 0]]
    np.testing.assert_allclose(total_returns(bars), 0, atol=1e-12)


def test_a_split_that_yahoo_lists_but_did_not_apply_is_not_undone(serve):
    bars = replay(serve, "AAA", chart([100.0, 101.0, 25.0], splits={2: {"numerator": 4, "denominator": 1}}))
    assert bars["close"].tolist() == [100, 101, 25]
    np.testing.assert_allclose(total_returns(bars), [0.01, 100 / 101 - 1])


def test_a_payout_seen_only_in_the_adjusted_close_is_kept(serve):
    reply = chart([100.0, 98.0, 98.0])
    reply["chart"]["result"][0]["indicators"]["adjclose"] = [{"adjclose": [98.0, 98.0, 98.0]}]
    assert replay(serve, "AAA", reply)["dividend"].tolist() == [0, 2, 0]


def test_a_dividend_above_the_price_makes_no_negative_prices(serve):
    reply = chart([10.0, 10.0, 10.0], dividends={1: {"amount": 25.0}})
    reply["chart"]["result"][0]["indicators"]["adjclose"] = [{"adjclose": [-15.0, 10.0, 10.0]}]
    assert replay(serve, "AAA", reply)["factor"].tolist() == [1, 1, 1]


def test_a_spin_off_listed_as_a_split_and_a_dividend_counts_once(serve):
    reply = chart([70.0, 72.8], dividends={1: {"amount": 24.0}}, splits={1: {"numerator": 1319, "denominator": 1000}})
    reply["chart"]["result"][0]["indicators"]["adjclose"] = [{"adjclose": [46.0, 72.8]}]
    bars = replay(serve, "AAA", reply)
    assert bars[["split", "dividend"]].iloc[1].tolist() == [1.319, 0]
    np.testing.assert_allclose(total_returns(bars), [0.04], atol=1e-6)


@pytest.mark.parametrize(("dividend", "close"), [(0.2, 50.4), (2.5, 47.6)])
def test_a_real_dividend_on_the_day_of_a_split_is_kept(serve, dividend, close):
    reply = chart([50.0, close], dividends={1: {"amount": dividend}}, splits={1: {"numerator": 21, "denominator": 20}})
    assert replay(serve, "AAA", reply)["dividend"].iloc[1] == dividend


def test_an_error_page_is_not_remembered_and_the_users_setting_is_put_back(serve):
    vendors = serve(invented_bars(["AAA"]))
    vendors.faults["AAA"] = "503"
    with pytest.raises(OutageError):
        yahoo_bars("AAA", None)
    assert yfinance.config.debug.hide_exceptions is True
    vendors.faults.clear()
    assert len(yahoo_bars("AAA", None).bars) == 124


def test_a_yfinance_that_has_changed_is_named(serve, monkeypatch):
    serve(invented_bars(["AAA"]))
    monkeypatch.setattr(yfinance.utils, "parse_quotes", lambda reply: reply["moved"])
    with pytest.raises(ReplyError, match="pip install --upgrade yfinance"):
        ask_once(lambda: yahoo_bars("AAA", None))
    monkeypatch.delattr(yfinance.exceptions, "YFPricesMissingError")
    with pytest.raises(LibraryError, match="pip install yfinance=="):
        ask_once(lambda: yahoo_bars("AAA", None))


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("404", NotKnownError),
        ("429", OutageError),
        ("503", OutageError),
        ("drop", OutageError),
        ((404, "<html>Will be right back</html>"), OutageError),
        ((500, '{"chart": {"result": null, "error": {"code": "Internal", "description": "x"}}}'), OutageError),
        ("html", OutageError),
        ("cut", OutageError),
        ((200, "{}"), EmptyReplyError),
        ((200, json.dumps(chart([None, None]))), EmptyReplyError),
    ],
)
def test_only_yahoos_not_found_means_an_unknown_symbol(serve, fault, kind):
    serve(invented_bars(["AAA"])).faults["AAA"] = fault
    with pytest.raises(ReplyError) as failure:
        ask_once(lambda: yahoo_bars("AAA", None))
    assert type(failure.value) is kind
