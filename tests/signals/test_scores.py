"""Values against plain pandas, and every way to give a score."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from clusterpick.signals import (
    Signal,
    SignalSettings,
    make_signals,
    name_clusters,
    open_cache,
    signal_as_of,
    signals_from_frame,
    signals_to_frame,
)
from clusterpick.signals.schedule import period_rebalances
from clusterpick.signals.verify import VerificationError, verify_signals
from clusterpick.support import InputError
from tests.kit.panels import panel_of_closes

RNG = np.random.default_rng(3)
DAYS = pd.bdate_range("2019-01-01", "2020-06-30")
CLOSES = pd.DataFrame(50 * np.cumprod(1 + RNG.normal(0, 0.01, (len(DAYS), 8)), axis=0), DAYS, list("ABCDEFGH"))
CLOSES.loc["2020-04-06":"2020-04-08", "C"] = np.nan
VOLUMES = CLOSES * 0 + RNG.integers(1000, 9000, CLOSES.shape)
PANEL = panel_of_closes(CLOSES, volume=VOLUMES.to_numpy())
PLAIN = {"model": "none", "train": "2m"}
GIVEN = pd.DataFrame(
    {"A": [1, 5, 9], "B": [2, np.nan, 9], "C": [np.nan, 3, 9]},
    pd.to_datetime(["2020-01-31", "2020-05-29", "2020-06-01"]),
)


def signal(**options):
    return signal_as_of(PANEL, "2020-05-31", SignalSettings(**PLAIN | options))


def values(**options):
    return signal(**options).to_frame().set_index("symbol")["value"].dropna().to_dict()


@pytest.mark.parametrize(("skip", "last"), [(None, "2020-05-29"), ("1m", "2020-04-30"), ("2d", "2020-05-27")])
def test_the_built_in_scores(skip, last):
    window = CLOSES.loc["2020-02-28":last]
    total = window.iloc[-1] / window.iloc[0] - 1
    risk = window.apply(lambda closes: closes.dropna().pct_change().std())
    money = np.log((CLOSES * VOLUMES).loc["2020-03-01":last].mean())
    for score, expected in {
        "return": total,
        "volatility": risk,
        "risk-adjusted": total / risk,
        "liquidity": money,
    }.items():
        assert values(score=score, skip=skip) == pytest.approx(expected.to_dict(), rel=1e-10)


def test_ranked_values_are_percentiles():
    assert values(score=lambda panel: pd.Series({"A": 7, "B": -1e9, "C": 7, "D": 8}), ranked=True) == {
        "A": 0.625, "B": 0.25, "C": 0.625, "D": 1,
    }  # fmt: skip


def test_a_stock_without_a_value_has_no_score_and_is_no_peer():
    table = signal(score=GIVEN).to_frame().set_index("symbol")
    assert table["score"].dropna().to_dict() == pytest.approx({"A": 5 - 10 / 3, "B": 2 - 10 / 3, "C": 3 - 10 / 3})
    assert table["rank"].tolist() == [1, 3, 2, 0, 0, 0, 0, 0]
    pd.testing.assert_frame_equal(
        signals_to_frame(signals_from_frame(table.reset_index())), signal(score=GIVEN).to_frame()
    )


@pytest.mark.parametrize(
    ("max_age", "with_b"), [(None, True), ("4m", True), ("3m", False), ("85d", True), ("84d", False)]
)
def test_the_latest_value_is_used_until_it_is_too_old(max_age, with_b):
    assert values(score=GIVEN, max_age=max_age) == {"A": 5, "C": 3} | ({"B": 2} if with_b else {})


def test_every_form_of_given_values(tmp_path):
    series = GIVEN.rename_axis(index="date", columns="asset").stack().dropna()
    series.rename("alpha").reset_index().to_csv(tmp_path / "long.csv", index=False, sep=";", decimal=",")
    GIVEN.rename(columns=str.lower).to_csv(tmp_path / "wide.csv", index_label="date")
    for score in (series, series.swaplevel(), tmp_path / "long.csv", str(tmp_path / "wide.csv")):
        assert values(score=score) == {"A": 5, "B": 2, "C": 3}
    (GIVEN * 10).to_csv(tmp_path / "wide.csv", index_label="date")
    assert values(score=tmp_path / "wide.csv") == {"A": 50, "B": 20, "C": 30}


def test_a_function_sees_nothing_after_the_close():
    seen = []

    def last_close(panel):
        seen.append(panel.dates[-1])
        return panel.wide("close").iloc[-1]

    assert values(score=last_close) == CLOSES.loc["2020-05-29"].to_dict()
    assert seen == [pd.Timestamp("2020-05-29")]


def test_verify_catches_a_function_that_reaches_past_its_panel():
    def leaky(panel):
        return pd.Series(
            (panel.close.base if panel.close.base is not None else panel.close).reshape(-1, 8)[-1], panel.symbols
        )

    def verify(score):
        settings = SignalSettings(score=score, **PLAIN)
        whole = replace(PANEL, close=PANEL.close.copy(order="C"))
        signals = make_signals(whole, "2020-05-01", settings=settings)
        rebalances = period_rebalances(whole.dates, settings, "2020-05-01", None)

        def cut(day):
            return replace(PANEL.until(day), close=PANEL.until(day).close.copy(order="C"))

        return verify_signals(signals, rebalances, settings, cut)

    assert len(verify(lambda panel: panel.wide("close").iloc[-1])) == 2
    with pytest.raises(VerificationError):
        verify(leaky)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "momentum"}, "risk-adjusted"),
        ({"score": "no-such.csv"}, "does not exist"),
        ({"score": GIVEN.add_prefix("X")}, "No symbol of the score"),
        ({"score": GIVEN.shift(400, freq="D")}, "dated 2021-03-06 to 2021-07-06"),
        ({"score": GIVEN * 0 + 0.1}, "same value"),
        ({"score": GIVEN.replace(5, np.inf)}, "inf"),
        ({"score": lambda panel: {}["x"]}, "on 2020-05-29, raised KeyError"),
        ({"score": lambda panel: panel.wide()}, "DataFrame of shape"),
        ({"score": lambda panel: pd.Series(range(8))}, "have none of these"),
        ({"score": lambda panel: pd.Series({"A": "high"})}, "gave A the value 'high'"),
        ({"score": GIVEN, "skip": "1m"}, "--skip is for the built-in"),
        ({"max_age": "1m"}, "--max-age is for"),
        ({"skip": "3m"}, "leaves nothing"),
    ],
)
def test_a_bad_score_is_refused_with_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        signal(**options)


def test_liquidity_needs_volumes():
    with pytest.raises(InputError, match="needs volumes"):
        signal_as_of(panel_of_closes(CLOSES), "2020-05-31", SignalSettings(score="liquidity", **PLAIN))


def test_an_excluded_stock_is_as_if_it_had_no_prices(caplog):
    settings = SignalSettings(model="ward", clusters=2, train="2m")
    without = signal_as_of(panel_of_closes(CLOSES.drop(columns="B")), "2020-05-31", settings)
    pd.testing.assert_frame_equal(signal(**dict(settings) | {"exclude": "b,ZZZ"}).to_frame(), without.to_frame())
    assert "ZZZ" in caplog.text


def test_runs_with_equal_gaps_share_their_fits(tmp_path):
    closes = CLOSES.copy()
    closes.loc["2020-05-11":"2020-05-20", "D"] = np.nan  # too little of one month, but enough of three
    panel, cache = panel_of_closes(closes), open_cache(tmp_path)

    def run(**options):
        settings = SignalSettings(model="ward", clusters=3, train="4m", **options)
        return signal_as_of(panel, "2020-05-31", settings, cache=cache), sorted(tmp_path.rglob("*"))

    first, files = run()
    for options in ({"observe": "1m"}, {"observe": "12m", "skip": "1m"}, {"score": "volatility", "ranked": True}):
        other, files_after = run(gap="3m", **options)
        assert files_after == files
        assert ("D" in other.symbols) == (options != {"observe": "1m"})
        together = first.cluster[first.symbols.isin(other.symbols)]
        assert pd.factorize(together)[0].tolist() == other.cluster.tolist()
    assert run(observe="1m")[1] != files


def test_weighted_peers_worked_by_hand():
    baskets = csr_array([[0, 0.25, 0.25, 0.5], [0.2, 0, 0.8, 0], [0, 0, 0, 1], [1, 0, 0, 0]])
    value = np.array([1, 2, 6, np.nan])
    made = Signal.from_values(DAYS[0], pd.Index(list("ABCD")), np.arange(4), value, np.zeros(4), baskets)
    np.testing.assert_allclose(made.peer_value, [4, 5, 1.5, np.nan])


@pytest.mark.parametrize("model", ["ward", "tcn"])
def test_weighted_peers_leave_no_stock_unranked_between_refits(model):
    closes = CLOSES.copy()
    closes.loc["2020-04-20":, "H"] = np.nan
    settings = SignalSettings(model=model, clusters=6, train="6m", peers="weighted", refit="6m")
    for each in make_signals(panel_of_closes(closes), "2020-04-01", settings=settings):
        np.testing.assert_allclose(each.peer_value, each.baskets.toarray() @ each.value)
        assert each.score.all()


def test_a_score_put_in_by_hand_is_its_own_value():
    own = np.arange(8.0)
    table = signal().to_frame().assign(score=own)
    for made in (replace(signal(), score=own), *signals_from_frame(table), *signals_from_frame(table.iloc[:, :7])):
        assert (made.value.tolist(), made.peer_value.any()) == (own.tolist(), False)


def test_clusters_are_named_by_their_centre_and_main_sector():
    made = Signal.from_returns(DAYS[0], pd.Index(list("ABCDEF")), np.array([0, 1, 0, 0, 1, 2]), np.zeros(6))
    made = replace(made, centrality=np.array([0.1, 0.5, 0.7, 0.2, 0.5, np.nan]))
    sectors = pd.Series(["Oil", "", "Banks", "Oil", "Food", ""], made.symbols)
    table = name_clusters([made, replace(made, as_of=DAYS[1], centrality=None)], sectors)
    assert table["name"].tolist() == ["C (Oil)", "B (Food)", "F", "A (Oil)", "B (Food)", "F"]
    assert table["size"].tolist() == [3, 2, 1] * 2


def test_a_function_cannot_read_later_splits_or_delistings_from_its_panel():
    # A's closes were adjusted backwards for a 4-for-1 split after the last day, and B is lost after the signal.
    lost = np.full(CLOSES.shape, np.nan)
    lost[DAYS.get_loc("2020-05-29"), 1] = -1
    panel = replace(PANEL, adj_close=PANEL.adj_close / [4, 1, 1, 1, 1, 1, 1, 1], delisting_return=lost)

    def cheap_and_doomed(seen):
        return seen.wide("adj_close").iloc[-1] + seen.wide("delisting_return").iloc[-1].fillna(0)

    made = signal_as_of(panel, "2020-05-31", SignalSettings(**PLAIN, score=cheap_and_doomed))
    assert made.value == pytest.approx(CLOSES.loc["2020-05-29"].to_numpy())
