"""Scores and portfolios give the same result by every route."""

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

from clusterpick.app import backtest, peers, pools, sweep
from clusterpick.feeds import add_feeds, load_panel, simulate_market
from clusterpick.feeds.files.values import read_values
from clusterpick.feeds.reading_settings import ReadingSettings
from clusterpick.signals import Book, Score, SignalSettings, make_signals, signal_as_of
from clusterpick.strategies import BasketBroker, PoolStrategy, TradingSettings, run_backtest
from clusterpick.support import InputError
from tests.kit.command_line import run_command

ROWS = simulate_market(20, "2019-06-01", "2020-06-30", seed=4, messy=False).to_frame()
PANEL = load_panel(ROWS)
CLOSES = PANEL.wide()
FACTOR = CLOSES.pct_change(10).iloc[10::5].round(6)
LEARNING = {"model": "ward", "clusters": 4, "train": "3m", "observe": "1m"}
START = "2020-01-01"
PORTFOLIO = {"top": 4, "buffer": 2, "per_cluster": 2, "weights": "inverse-volatility", "max_weight": 0.3, "tranches": 2}


def flags(options):
    return [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]


def own_cerebro(broker=None, **parameters):
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.setbroker(broker or BasketBroker(PANEL))
    add_feeds(cerebro, PANEL)
    cerebro.addstrategy(PoolStrategy, **{"start": START} | parameters)
    return cerebro


def final_value(cerebro):
    cerebro.run()
    return cerebro.broker.getvalue()


def test_the_command_python_and_a_cerebro_agree(tmp_path):
    ROWS.to_csv(tmp_path / "prices.csv", index=False)
    FACTOR.to_csv(tmp_path / "factor.csv", index_label="date")
    options = {**LEARNING, **PORTFOLIO, "exclude": PANEL.symbols[3], "min_trade": 50_000, "max_age": "2w"}
    run = backtest(prices=PANEL, score=FACTOR.stack(), books="buy", start=START, jobs=1, **options)
    value = run.daily["value"].iloc[-1]
    assert run.summary["book"].tolist() == ["buy_top4"]
    assert PANEL.symbols[3] not in set(run.signals["symbol"])
    assert final_value(own_cerebro(score=FACTOR, **options)) == pytest.approx(value)

    files = {"prices": tmp_path / "prices.csv", "score": tmp_path / "factor.csv", "books": "buy", "start": START}
    status, printed = run_command("backtest", *flags(options | files), "--jobs", 1, "--out", tmp_path / "run")
    assert status == 0, printed
    assert pd.read_csv(tmp_path / "run" / "daily.csv")["value"].iloc[-1] == pytest.approx(value)


@pytest.mark.parametrize("score", [{"score": "volatility"}, {"ranked": True}])
def test_other_scores_default_to_a_tenth_by_every_route(score):
    signals = make_signals(PANEL, START, settings=SignalSettings(**LEARNING, **score), jobs=1)
    for given in (signals, pd.concat([signal.to_frame() for signal in signals])):
        result = run_backtest(PANEL, given, TradingSettings())
        assert [book.name for book in result.books] == ["buy_top10pct", "sell_top10pct"]
    value = result.daily.query("book == 'buy_top10pct'")["value"].iloc[-1]
    assert final_value(own_cerebro(signals=signals)) == pytest.approx(value)
    assert "pool_top10pct" in pools(prices=PANEL, **LEARNING, **score)


def test_ready_weights_are_traded_on_their_own_dates():
    a, b, c = PANEL.symbols[:3]
    weights = pd.DataFrame({a: [0.5, np.nan], b: [0.25, 0.4], c: [np.nan, 0.6]}, ["2020-01-15", "2020-03-07"])
    run = backtest(prices=PANEL, books={"mine": weights}, frictionless=True, jobs=1, **LEARNING)
    first = CLOSES.loc["2020-03-09"] / CLOSES.loc["2020-01-15"]  # the 7th was a Saturday
    second = CLOSES.iloc[-1] / CLOSES.loc["2020-03-09"]
    expected = (0.5 * first[a] + 0.25 * first[b] + 0.25) * (0.4 * second[b] + 0.6 * second[c]) - 1
    assert run.summary.set_index("book")["total_return"].to_dict() == pytest.approx({"mine": expected})


@pytest.mark.parametrize(("first", "said"), [("2019-06-12", "has no clusters"), ("2019-11-13", "learns its")])
def test_ready_weights_do_not_wait_for_the_default_windows(first, said, caplog):
    a, b = PANEL.symbols[:2]
    weights = pd.DataFrame({a: [1.0, 0], b: [0, 1.0]}, [first, "2020-03-11"])
    expected = CLOSES[a]["2020-03-11"] / CLOSES[a][first] * CLOSES[b].iloc[-1] / CLOSES[b]["2020-03-11"] - 1
    options = {"prices": PANEL, "books": weights, "frictionless": True, "jobs": 1}
    assert backtest(**options).summary["total_return"][0] == pytest.approx(expected)
    assert said in caplog.text
    assert sweep(**options, grid={"cash": [1e6, 1e7]}).summary["total_return"][0] == pytest.approx(expected)
    (strategy,) = own_cerebro(book=weights, start=None).run()
    assert [signal.as_of for signal in strategy.traded_signals] == list(pd.to_datetime(weights.index))


@pytest.mark.parametrize(
    ("first", "options", "as_of"),
    [
        ("2019-06-04", {}, "2019-06-10"),  # the sixth session
        ("2019-10-21", {"hold": "1m", "start": "2019-10-01"}, "2019-09-30"),
    ],
)
def test_the_first_signal_of_early_weights(first, options, as_of):
    weights = pd.DataFrame({PANEL.symbols[0]: [1.0]}, [first])
    assert backtest(prices=PANEL, books=weights, jobs=1, **options).signals["as_of"].min() == pd.Timestamp(as_of)


def test_early_weights_keep_a_number_of_clusters_that_was_asked_for():
    weights = pd.DataFrame({PANEL.symbols[0]: [1.0]}, ["2019-06-20"])
    assert backtest(prices=PANEL, books=weights, clusters=4, jobs=1).signals["cluster"].nunique() == 4


class DatedPicks(Book):
    name, dates = "picks", pd.to_datetime(["2019-11-13"])

    def weights(self, signal, holdings):
        return signal.scores.head(2) * 0 + 0.5


def test_windows_that_were_given_or_that_another_book_needs_are_kept():
    weights = pd.DataFrame({PANEL.symbols[0]: [1.0]}, ["2019-11-13"])
    for options in ({"books": [weights, "buy"]}, {"books": DatedPicks()}, {"books": weights, "train": "38m"}):
        with pytest.raises(InputError, match="Too little history"):
            backtest(prices=PANEL, **options)


def test_a_top_beside_books_without_pools_is_refused_step_by_step_too():
    signals = make_signals(PANEL, START, settings=SignalSettings(**LEARNING), jobs=1)
    with pytest.raises(InputError, match="None of these books has pools"):
        run_backtest(PANEL, signals, TradingSettings(books="neutral", top=3))


def test_ready_weights_that_a_schedule_passes_over_are_counted(caplog):
    weights = pd.DataFrame(0.1, CLOSES.index[-50:], PANEL.symbols[:5])
    backtest(prices=PANEL, books=weights, hold="1m", jobs=1, **LEARNING)
    assert "Only 2 of the 50 dates" in caplog.text
    with pytest.raises(InputError, match="no prices for NOPE"):
        backtest(prices=PANEL, books=weights.assign(NOPE=0.1), jobs=1, **LEARNING)


def test_neutral_is_refused_where_shorting_is_forbidden():
    a_shares = ROWS.replace({"symbol": {symbol: f"6000{n:02}.SH" for n, symbol in enumerate(PANEL.symbols)}})
    with pytest.raises(InputError, match=r"neutral.*shorting = true"):
        backtest(prices=a_shares, books="neutral", **LEARNING)


def test_pools_lists_the_shares_to_buy(tmp_path):
    ROWS.to_csv(tmp_path / "prices.csv", index=False)
    options = {**LEARNING, "prices": tmp_path / "prices.csv", "top": 3, "cash": 30_000, "exclude": PANEL.symbols[0]}
    table = pools(**options).set_index("symbol")
    worth = table["shares_buy_top3"] * PANEL.wide("close").iloc[-1][table.index]
    assert set(worth.index[worth > 0]) == set(table["score"].nlargest(3).index)
    assert worth[worth > 0].to_numpy() == pytest.approx(10_000, rel=0.05)
    assert worth.sum() <= 30_000
    status, printed = run_command("pools", *flags(options), "--out", tmp_path / "pools")
    assert (status, "Shares for buy_top3" in printed) == (0, True)
    assert "excluded by --exclude" in (tmp_path / "pools" / "index.html").read_text("utf-8")


def test_what_a_cerebro_cannot_honour_is_refused():
    signals = make_signals(PANEL, START, settings=SignalSettings(**LEARNING), jobs=1)
    with pytest.raises(InputError, match=r"BasketBroker\(fill="):
        own_cerebro(signals=signals, fill="close").run()
    with pytest.raises(InputError, match="no interest"):
        own_cerebro(bt.BackBroker(), signals=signals, risk_free=0.02).run()
    sized = own_cerebro(signals=signals)
    sized.addsizer(bt.sizers.AllInSizer)
    with pytest.raises(InputError, match="sizer"):
        sized.run()
    optimised = bt.Cerebro(maxcpus=1)
    add_feeds(optimised, PANEL)
    optimised.optstrategy(PoolStrategy, signals=signals)
    with pytest.raises(InputError, match=r"\[signals\]"):
        optimised.run()


def test_ready_signals_leave_out_what_is_excluded():
    signals = make_signals(PANEL, START, settings=SignalSettings(**LEARNING), jobs=1)
    best, second = signals[0].scores.index[:2]
    (strategy,) = own_cerebro(signals=signals, top=1, exclude=[best]).run()
    first = strategy.targets[0]
    assert first.symbols[first.weights > 0].tolist() == [second]


def traded(**options):
    return backtest(**{"prices": PANEL, "jobs": 1, **LEARNING, **options})


def test_tranches_average_the_buffered_book_that_would_be_held_without_them():
    options = {"score": FACTOR, "books": "buy", "top": 4, "buffer": 2, "hold": "1w", "refit": "6m", "start": START}
    alone, averaged = (
        traded(**options, tranches=count).weights.pivot(index="as_of", columns="symbol", values="weight").fillna(0)
        for count in (1, 3)
    )
    pd.testing.assert_frame_equal(averaged, alone.rolling(3, min_periods=1).mean())


def test_a_table_of_float32_gives_the_values_that_it_holds_and_later_edits_change_nothing():
    table = FACTOR.astype(np.float32)
    table.iloc[-3:, 0] = np.nan
    expected = table.ffill().iloc[-1].astype(np.float64)
    settings = SignalSettings(score=table, **LEARNING)
    table.iloc[:, :] = 0
    signal = signal_as_of(PANEL, PANEL.dates[-1], settings)
    assert signal.value.dtype == np.float64
    assert signal.value.tolist() == expected[signal.symbols].tolist()


def test_the_default_start_waits_for_a_late_table():
    late = FACTOR.loc["2020-03-10":]
    assert traded(score=late).signals["as_of"].min() == pd.Timestamp("2020-03-31")
    assert make_signals(PANEL, settings=SignalSettings(score=late, **LEARNING))[0].as_of == pd.Timestamp("2020-03-31")
    swept = sweep(prices=PANEL, jobs=1, books="buy", grid={"score": ["return", late]}, **LEARNING)
    assert str(swept.description.settings["start"]) == "2020-04-01"
    weights = pd.DataFrame({PANEL.symbols[0]: [1.0]}, pd.to_datetime(["2020-03-10"]))
    assert traded(books=weights, hold="1m").signals["as_of"].min() == pd.Timestamp("2020-03-31")


def test_a_sweep_trades_ready_weights_on_their_own_dates():
    weights = pd.DataFrame([[1.0, 0], [0, 1.0]], pd.to_datetime(["2020-01-15", "2020-03-11"]), PANEL.symbols[:2])
    swept = sweep(prices=PANEL, jobs=1, books=weights, grid={"fill": ["open", "close"]}, **LEARNING)
    assert swept.summary["total_return"][0] == pytest.approx(traded(books=weights).summary["total_return"][0])


def test_a_sweep_gives_skip_and_max_age_to_the_scores_that_take_them():
    common = {"prices": PANEL, "jobs": 1, "books": "buy", "top": 4, "start": START, **LEARNING}
    swept = sweep(**common, max_age="2w", grid={"score": ["return", FACTOR], "skip": ["none", "1w"]})
    each = [{}, {"skip": "1w"}, {"score": FACTOR, "max_age": "2w"}]
    expected = [backtest(**common, **options).summary["total_return"][0] for options in each]
    assert swept.summary["total_return"].tolist() == pytest.approx(expected)
    with pytest.raises(InputError, match="--max-age is for a score from a file"):
        sweep(**common, max_age="2w", grid={"score": ["return", "volatility"]})
    with pytest.raises(InputError, match="--skip is for the built-in scores"):
        sweep(**common, grid={"score": [FACTOR], "skip": ["none", "1w"]})


def test_values_that_just_miss_a_signal_or_have_ended_are_pointed_out(caplog):
    make_signals(PANEL, START, settings=SignalSettings(score=FACTOR, **LEARNING), jobs=1)
    assert not caplog.text
    by_calendar = FACTOR.resample("ME").last()
    make_signals(PANEL, START, settings=SignalSettings(score=by_calendar, **LEARNING), jobs=1)
    assert "(2020-02-29, 2020-05-31), so 2 of 6 rebalances rank by older values" in caplog.text
    make_signals(PANEL, START, settings=SignalSettings(score=FACTOR.loc[:"2020-03-31"], **LEARNING), jobs=1)
    assert "so 2 of 6 rebalances rank by old values" in caplog.text


@pytest.mark.parametrize(("keep", "expected"), [("first", 1.0), ("last", 9.0)])
def test_duplicates_settles_a_score_too(keep, expected):
    rows = pd.DataFrame({"date": "2020-01-02", "symbol": PANEL.symbols[[0, 1, 0]], "value": [1.0, 2.0, 9.0]})
    table = pools(prices=PANEL, score=rows, duplicates=keep, **LEARNING)
    assert table["value"].dropna().tolist() == [expected, 2.0]


def test_a_monthly_score_of_a_shares_in_utc_is_not_known_a_day_early():
    days = pd.to_datetime(["2020-02-29", "2020-04-01"])
    table = pd.DataFrame({"600000.SH": [1.0, 2.0]}, days.tz_localize("Asia/Shanghai").tz_convert("UTC"))
    assert read_values(table, ReadingSettings(market="csi300")).index.tolist() == days.tolist()


def test_options_as_people_write_them():
    assert TradingSettings(max_weight="5%").max_weight == 0.05
    assert SignalSettings(exclude=[600519, "SPY"]).exclude == ("600519", "SPY")
    with pytest.raises(InputError, match=r"^--score cannot be a ndarray of shape \(9, 9\): give a name"):
        SignalSettings(score=np.zeros((9, 9)))
    with pytest.raises(InputError, match="--direction is for the built-in books"):
        TradingSettings(books=lambda signal, held: held, direction="reversal")


def test_a_share_codes_may_be_numbers():
    codes = {symbol: f"{number:06}.SZ" for number, symbol in enumerate(PANEL.symbols, 1)}
    panel = load_panel(ROWS.assign(symbol=ROWS["symbol"].map(codes)))
    weights = pd.DataFrame({1: [0.4], 2: [0.6]}, ["2020-03-10"])
    held = traded(prices=panel, books=weights).weights.set_index("symbol")["weight"]
    assert held.to_dict() == {"000001.SZ": 0.4, "000002.SZ": 0.6}
    assert set(peers(2, prices=panel, jobs=1, **LEARNING).peers["symbol"]) == {"000002.SZ"}


def test_pools_shows_weights_that_are_not_equal():
    table = pools(prices=PANEL, top=3, books="buy", weights="inverse-volatility", **LEARNING).set_index("symbol")
    inverse = 1 / CLOSES.pct_change().loc["2020-06-01":, table["score"].nlargest(3).index].std()
    assert table["weight_buy_top3"][inverse.index].to_dict() == pytest.approx((inverse / inverse.sum()).to_dict())


def test_a_score_of_ones_own_may_give_a_series_in_any_order():
    class Sorted(Score):
        def values(self, history):
            return pd.Series(history.total_return(), history.symbols).sort_values()

    signals = traded(score=Sorted(), start=START).signals
    assert signals["value"].equals(signals["observed_return"])


def test_a_grid_of_ready_weights_trades_each_from_its_first_date():
    a, b = PANEL.symbols[:2]
    books = {"a": pd.DataFrame({a: [1.0]}, ["2019-06-20"]), "b": pd.DataFrame({b: [1.0]}, ["2020-02-12"])}
    swept = sweep(prices=PANEL, grid={"books": books}, frictionless=True, jobs=1)
    expected = [CLOSES[a].iloc[-1] / CLOSES[a]["2019-06-20"] - 1, CLOSES[b].iloc[-1] / CLOSES[b]["2020-02-12"] - 1]
    assert swept.summary["total_return"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(("end", "is_doubted"), [("2020-03-31", False), ("2020-06-30", True)])
def test_a_stock_that_stops_is_doubted_only_by_runs_that_get_that_far(end, is_doubted):
    rows = ROWS[(ROWS["symbol"] != PANEL.symbols[0]) | (ROWS["date"] < "2020-05-15")]
    assert ("Doubtful prices" in traded(prices=rows, start=START, end=end).labels) == is_doubted
