import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds import build_panel, load_index, load_panel
from clusterpick.feeds.quality import audit
from clusterpick.support import InputError
from tests.kit.prices import assert_reads_as, details, found, make_bars

PRICES = ["open", "high", "low", "close", "adj_close"]


def one_stock(**columns):
    length = len(columns["close"])
    return pd.DataFrame({"date": pd.bdate_range("2020-01-06", periods=length), "symbol": "AAA", **columns})


def returns(panel):
    return list(panel.adj_close[1:, 0] / panel.adj_close[:-1, 0] - 1)


def rows_of(bars, symbol, first, last="2099"):
    return (bars["symbol"] == symbol) & bars["date"].between(first, last)


def test_subtractive_adjustment_is_refused():
    with pytest.raises(InputError, match=r"AAA has a negative price on 2020-01-06.*subtracting.*Export unadjusted"):
        load_panel(one_stock(close=[9, 9.5, 9.8], adj_close=[-0.77, -0.10, 0.20]))


@pytest.mark.parametrize(
    "columns",
    [
        {"adj_close": [50, 51, 52.02, 52.02]},
        {"adj_factor": [3, 3, 6, 6]},
        {"qfq_factor": [2, 2, 1, 1]},
        {"pre_close": [7, 100, 51, 52.02]},
    ],
)
def test_total_return_across_a_split(columns):
    panel = load_panel(one_stock(close=[100, 102, 52.02, 52.02], **columns))
    assert returns(panel) == pytest.approx([0.02, 0.02, 0])
    assert list(panel.close[:, 0]) == [100, 102, 52.02, 52.02]
    assert not found(panel, "jump") + found(panel, "unadjusted")


def test_a_factor_that_the_closes_already_include_is_not_applied_again():
    panel = load_panel(one_stock(close=[100, 101, 102, 101, 102], factor=[0.5, 0.5, 1, 1, 1]))
    assert list(panel.adj_close[:, 0]) == [100, 101, 102, 101, 102]


def test_a_previous_close_in_other_units_is_not_used():
    close = np.arange(100.0, 110)
    panel = load_panel(one_stock(close=close, pre_close=3 * (close - 1)))
    assert list(panel.adj_close[:, 0]) == list(close)
    assert ("", "AAA", "doubtful") in found(panel, "adjustment")


def test_a_blank_close_does_not_lose_its_return_to_the_previous_close():
    panel = load_panel(one_stock(close=[100, np.nan, 121], pre_close=[99, 100, 110]))
    assert returns(panel) == pytest.approx([0.21])


def test_an_additive_adjusted_close_is_refused():
    close = np.array([11.56, 11.40, 11.31, 11.50, 11.62, 11.48, 11.70, 11.55, 11.42, 11.66, 11.51, 11.39])
    with pytest.raises(InputError, match=r"AAA.*adding or subtracting"):
        load_panel(one_stock(close=close, adj_close=np.round(162.5 * close + 252.54, 2)))


@pytest.mark.parametrize("adjusted", [[50, np.nan, 60.5], [np.nan, 55, 60.5]])
def test_a_missing_adjusted_close_makes_no_jump(adjusted):
    panel = load_panel(one_stock(close=[100, 110, 121], adj_close=adjusted))
    assert returns(panel) == pytest.approx([0.1, 0.1])
    assert len(found(panel, "missing_adjustment")) == 1


def test_an_unadjusted_split_and_a_real_crash_are_listed_and_left_in():
    bars = make_bars()
    bars.loc[rows_of(bars, "AAA", "2020-01-20"), PRICES] /= 4
    bars.loc[rows_of(bars, "BBB", "2020-01-22"), PRICES] *= 0.42
    panel = assert_reads_as(bars, bars)
    assert found(panel, "jump") == [("2020-01-20", "AAA", "doubtful"), ("2020-01-22", "BBB", "doubtful")]
    assert details(panel, "jump").count("split") == details(panel, "jump").count("4-for-1") == 1
    assert not panel.barred.any()


@pytest.mark.parametrize(
    ("bar", "kept", "severity"),
    [
        ([10.01, 10, 9, 9.5], [10.01, 10, 9, 9.5], "note"),
        ([95, 10, 9, 9.5], [np.nan, 10, 9, 9.5], "wrong"),
        ([9.5, 9, 10, 9.5], [np.nan, np.nan, np.nan, 9.5], "wrong"),
        ([95, 100, 90, 9.5], [np.nan, np.nan, np.nan, 9.5], "wrong"),
        ([9.5, 10, 9, 95], [np.nan] * 4, "wrong"),
    ],
)
def test_the_impossible_part_of_a_bar_is_kept_out(bar, kept, severity):
    bars = make_bars(price=9.5, sessions=3).drop(columns="adj_close")
    bars.loc[2, PRICES[:4]] = bar
    panel = load_panel(bars)
    np.testing.assert_array_equal([getattr(panel, name)[1, 0] for name in PRICES[:4]], kept)
    assert found(panel, "impossible_bar") == [("2020-01-07", "AAA", severity)]


def test_columns_in_the_wrong_order_are_refused():
    with pytest.raises(InputError, match="mislabelled"):
        load_panel(make_bars().rename(columns={"high": "low", "low": "high"}))


def test_frozen_bars_are_barred_from_the_tenth_until_they_move():
    bars = make_bars()
    bars.loc[rows_of(bars, "AAA", "2020-01-13", "2020-01-28"), PRICES] = 50.5
    panel = load_panel(bars)
    assert found(panel, "stale") == [("2020-01-24", "AAA", "wrong")]
    assert list(panel.dates[panel.barred[:, 0]].day) == [24, 27, 28]
    assert not panel.barred[:, 1].any()


def test_gaps_and_short_histories():
    bars = make_bars(sessions=270)
    missing = rows_of(bars, "AAA", "2020-02-03", "2020-02-14") | bars["date"].between("2020-06-01", "2020-06-19")
    panel = load_panel(bars[~missing])
    assert found(panel, "gap") == [("2020-02-07", "AAA", "note"), ("2020-06-22", "", "doubtful")]
    assert found(panel, "short_history") == [("", "AAA", "note")]


@pytest.mark.parametrize(("day", "stocks"), [("2020-01-11", 2), ("2020-01-20", 12)])
def test_a_stray_row_makes_no_session(day, stocks):
    bars = make_bars([f"S{number:02}" for number in range(stocks)])
    bars = bars[bars["date"] != "2020-01-20"]
    panel = assert_reads_as(pd.concat([bars, bars[:1].assign(date=pd.Timestamp(day))]), bars)
    assert len(panel.dates) == 29
    assert found(panel, "stray_date") == [(day, "S00", "wrong")]


def test_weekends_filled_from_friday_are_no_sessions():
    closes = make_bars().pivot(index="date", columns="symbol", values="close")
    assert list(load_panel(closes.asfreq("D").ffill()).dates) == list(closes.index)


def test_a_last_day_with_volume_but_no_prices_is_missing_and_said_so():
    bars = make_bars()
    bars.loc[bars["date"] == "2020-02-14", PRICES] = np.nan
    panel = load_panel(bars)
    assert panel.dates[-1] == pd.Timestamp("2020-02-13")
    assert found(panel, "no_price") == [("2020-02-14", "", "wrong")]


def test_zero_volume_is_a_suspension_only_where_the_column_is_in_use():
    bars = make_bars()
    assert load_panel(bars.assign(volume=0)).traded.all()
    bars.loc[(bars["symbol"] == "BBB") | (bars["date"] == "2020-01-08"), "volume"] = 0
    assert [list(np.flatnonzero(~column)) for column in load_panel(bars).traded.T] == [[2], [0]]


def test_st_status_carries_forward_and_never_back():
    panel = load_panel(one_stock(close=[9, 9.1, 9.2, 9.3, 9.4], is_st=[None, True, None, False, None]))
    assert list(panel.is_st[:, 0]) == [False, True, True, False, False]


@pytest.mark.parametrize("beside_an_adjusted_stock", [False, True])
def test_build_panel_applies_corporate_actions_without_an_adjusted_close(beside_an_adjusted_stock):
    bars = pd.DataFrame({"date": pd.bdate_range("2021-03-01", periods=4), "symbol": "A", "close": [100, 50, 48, 48.0]})
    bars = bars.assign(split=[1, 2, 1, 1], dividend=[0, 0, 2, 0])
    if beside_an_adjusted_stock:
        bars = pd.concat([bars, bars.assign(symbol="B", adj_close=48.0)])
    total = build_panel(bars).adj_close
    np.testing.assert_allclose(total / total[0], 1)


def test_build_panel_keeps_corporate_actions():
    bars = make_bars(sessions=4).astype({"symbol": "category"}).assign(split=1.0, dividend=0.0).drop(index=1)
    bars.loc[2, "split"], bars.loc[4, "dividend"] = 2, 0.5
    panel = build_panel(bars)
    assert panel.split.tolist() == [[1, 1], [2, 1], [1, 1], [1, 1]]
    assert panel.dividend.tolist() == [[0, 0], [0, 0], [0.5, 0], [0, 0]]
    assert not panel.close.flags.writeable


def defective_bars(seed):
    """Every kind of defect, at seeded places."""
    rng = np.random.default_rng(seed)
    bars = make_bars([f"S{number}" for number in range(6)], 60, seed)
    bars["is_st"] = rng.choice([np.nan, 0, 1], len(bars), p=[0.8, 0.1, 0.1])
    bars.loc[rows_of(bars, "S0", "2020-01-27", "2020-02-28"), PRICES] = 50.0
    bars.loc[rows_of(bars, "S1", "2020-01-01", "2020-02-20"), "volume"] = 0
    bars.loc[rows_of(bars, "S2", "2020-01-01", "2020-02-12"), "adj_close"] = np.nan
    bars.loc[rows_of(bars, "S3", "2020-02-10"), PRICES] /= 2
    for field, factor in (("close", 10), ("open", 0.1), ("close", np.nan), ("adj_close", np.nan), ("volume", -1)):
        bars.loc[rng.choice(len(bars), 4), field] *= factor
    stray = bars[:1].assign(date=pd.Timestamp("2020-02-01"))
    return pd.concat([bars[~rows_of(bars, "S4", "2020-02-03", "2020-02-21")], stray], ignore_index=True)


def assert_blind_to_later_data(bars, day):
    whole, later = load_panel(bars).until(day), bars["date"] > day
    changed = bars.copy()
    changed.loc[later, [*PRICES, "volume"]] *= np.random.default_rng(0).uniform(0.2, 5, (later.sum(), 6))
    for other in (load_panel(bars[~later]), load_panel(changed).until(day)):
        assert other.fingerprint == whole.fingerprint
        assert other.findings.dropna().to_numpy().tolist() == whole.findings.dropna().to_numpy().tolist()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("day", ["2020-01-10", "2020-02-04", "2020-02-11", "2020-03-02"])
def test_later_data_changes_nothing(seed, day):
    assert_blind_to_later_data(defective_bars(seed), day)


def test_a_planted_leak_is_caught(monkeypatch):
    causal = audit._run_lengths

    def whole_runs(extends, pauses, shortest):
        return causal(extends, pauses, shortest) + causal(extends[::-1], pauses[::-1], shortest)[::-1]

    monkeypatch.setattr(audit, "_run_lengths", whole_runs)
    with pytest.raises(AssertionError):
        assert_blind_to_later_data(defective_bars(0), "2020-02-04")


@pytest.mark.parametrize(
    ("market", "bars", "index", "jumps"),
    [
        ("sp500", 1_445_125, 2718.37, [("2016-07-05", "DHR"), ("2013-05-24", "DF"), ("2019-01-14", "PCG")]),
        ("csi300", 990_113, 3510.98, [("2013-08-20", "600688.SH"), ("2018-09-27", "600733.SH")]),
    ],
)
def test_real_markets_load_whole_with_their_defects_listed(shared, market, bars, index, jumps):
    folder = shared / "data"
    lists = {name: folder / f"{market}_{name}.csv" for name in ("members", "sectors")}
    panel = load_panel(folder / f"{market}.parquet", market=market, **lists)
    assert np.count_nonzero(panel.close > 0) == bars
    assert {(*jump, "doubtful") for jump in jumps} <= set(found(panel, "jump"))
    assert load_index(folder / "indices.csv", market)["2018-06-29"] == pytest.approx(index)
