"""Pools, buffers, caps and tranches against values worked out by hand or in plain Python."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusterpick.signals import Book, Holdings, Signal, select_pools, target_weights
from clusterpick.signals.books.allocator import Allocator
from clusterpick.signals.books.catalogue import check_pool_sizes, make_books
from clusterpick.signals.books.settings import PortfolioSettings
from clusterpick.signals.books.target import targets_from_frame, targets_to_frame
from clusterpick.signals.selection import cap_weights
from clusterpick.support import InputError

LETTERS = "ABCDEFGHIJKLMNOPQRST"


def scored(scores, cluster=None, symbols=None, day="2020-01-31", **more):
    score = np.array(scores, float)
    cluster = np.array(cluster or [0] * len(score))
    symbols = pd.Index(list(symbols or LETTERS[: len(score)]), dtype=str)
    return Signal(pd.Timestamp(day), symbols, cluster, score, score * 0, score, cluster * 0, **more)


def holding(**shares):
    return Holdings(pd.Index(list(shares), dtype=str), np.array(list(shares.values()), float), np.ones(len(shares)), 10)


def allocator(**options):
    settings = PortfolioSettings(**{"books": "buy", **options})
    return Allocator(make_books(settings)[0], settings)


def held(target):
    return {symbol: weight for symbol, weight in zip(target.symbols, target.weights, strict=True) if weight}


def weights(signal, holdings=None, **options):
    return held(allocator(**options).allocate(signal, holdings or Holdings()))


SIX = scored([4, 1, np.nan, -2, 4, -7])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"top": 1}, {"A": 1}),  # tied with E
        ({"top": 2, "direction": "reversal"}, {"D": 0.5, "F": 0.5}),
        ({"top": "50%"}, {"A": 1 / 3, "B": 1 / 3, "E": 1 / 3}),  # half of the five with a score, rounded
        ({"top": "1%"}, {"A": 1}),
        ({"top": 4, "books": "sell"}, {"A": 0.25, "B": 0.25, "D": 0.25, "F": 0.25}),
        ({"top": 4, "books": "long_short"}, {"A": 0.5, "E": 0.5, "D": -0.5, "F": -0.5}),
        ({"top": 1, "books": "tilt"}, {"A": 2 / 6, "B": 1 / 6, "C": 1 / 6, "D": 1 / 6, "E": 1 / 6}),
        ({"top": 3, "weights": "score"}, {"A": 4 / 9, "B": 1 / 9, "E": 4 / 9}),
        ({"top": 4, "weights": "score"}, {"A": 4 / 9, "B": 1 / 9, "E": 4 / 9}),  # D is below its peers
        ({"top": 3, "weights": "score", "max_weight": 0.4}, {"A": 0.4, "B": 0.2, "E": 0.4}),
        ({"top": 3, "max_weight": 0.25}, {"A": 0.25, "B": 0.25, "E": 0.25}),
        ({"thresholds": 1, "books": "sell", "weights": "score"}, {"D": 2 / 9, "F": 7 / 9}),
        ({"books": "neutral"}, {"A": 4 / 9, "B": 1 / 9, "E": 4 / 9, "D": -2 / 9, "F": -7 / 9}),
        ({"books": "neutral", "max_weight": 0.5}, {"A": 4 / 9, "B": 1 / 9, "E": 4 / 9, "D": -0.5, "F": -0.5}),
    ],
)
def test_weights_worked_by_hand(options, expected):
    assert weights(SIX, **options) == pytest.approx(expected)


def test_inverse_volatility_and_a_stock_that_never_moved():
    signal = scored([3, 2, 1, -6], volatility=np.array([0.01, 0.04, 0.0, 0.02]))
    expected = {"A": 100 / 175, "B": 25 / 175, "C": 50 / 175}  # C counts as the median
    assert weights(signal, top=3, weights="inverse-volatility") == pytest.approx(expected)
    with pytest.raises(InputError, match="volatility"):
        weights(SIX, top=3, weights="inverse-volatility")


def test_a_full_cluster_passes_its_places_on():
    signal = scored([5, 4, 3, 2, 1], cluster=[0, 0, 0, 1, 1])
    assert set(weights(signal, top=3, per_cluster=2)) == {"A", "B", "D"}
    assert set(weights(signal, thresholds=1.5, per_cluster=1)) == {"A", "D"}


@pytest.mark.parametrize(
    ("options", "positions", "expected"),
    [
        ({"top": 2, "buffer": 2}, {"D": 1, "E": 1}, "AD"),
        ({"top": 2, "buffer": 2}, {"B": 1, "C": 1, "D": 1}, "BC"),
        ({"top": 2}, {"C": 1, "D": 1}, "AB"),
        ({"thresholds": 4.5, "buffer": 3}, {"D": 1, "E": 1}, "AD"),
        ({"top": 1, "buffer": 2, "books": "sell"}, {"G": 1}, "G"),
        ({"top": 1, "buffer": 2, "books": "long_short"}, {"B": 1, "G": -1}, "BG"),
        ({"top": 1, "buffer": 2, "books": "long_short"}, {"B": -1, "G": 1}, "AH"),
    ],
)
def test_a_buffer_keeps_what_is_held(options, positions, expected):
    assert "".join(weights(scored([5, 4, 3, 2, 1, -4, -5, -6]), holding(**positions), **options)) == expected


def test_a_tilt_keeps_its_last_pools():
    book = allocator(books="tilt", top=1, buffer=2)
    book.allocate(scored([2, 1, -1, -2]), Holdings())
    assert book.allocate(scored([1, 2, -2, -1]), holding(A=2, B=1, C=1)).pool.tolist() == [1, 0, 0, -1]


@given(
    st.lists(st.tuples(st.integers(-5, 5), st.integers(0, 3), st.booleans()), min_size=1, max_size=20),
    st.integers(1, 8),
    st.integers(1, 3),
    st.sampled_from([1, 1.5, 3]),
)
def test_a_pool_equals_one_filled_stock_by_stock(rows, top, per_cluster, buffer):
    scores, clusters, is_held = map(list, zip(*rows, strict=True))
    ranked = sorted(range(len(rows)), key=lambda stock: (-scores[stock], stock))
    stay = [stock for stock in ranked[: int(min(top, len(rows)) * buffer)] if is_held[stock] and buffer > 1]
    pool = []
    for stock in dict.fromkeys(stay + ranked):
        if len(pool) < top and sum(clusters[other] == clusters[stock] for other in pool) < per_cluster:
            pool.append(stock)
    positions = holding(**{LETTERS[stock]: 1 for stock in ranked if is_held[stock]})
    got = weights(scored(scores, clusters), positions, top=top, per_cluster=per_cluster, buffer=buffer)
    assert got == pytest.approx({LETTERS[stock]: 1 / len(pool) for stock in pool})


@given(st.lists(st.integers(1, 50), min_size=1, max_size=12), st.floats(0.02, 1))
def test_a_cap_keeps_the_proportions_of_those_below_it(sizes, cap):
    before = np.array(sizes) / sum(sizes)
    after = cap_weights(before, cap)
    assert after.max() <= cap
    assert after.sum() == pytest.approx(min(1, cap * len(sizes)))
    growth = (after / before)[after < cap]
    assert growth == pytest.approx(np.full(len(growth), growth.max(initial=0)))


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(-1, 1)), min_size=2, max_size=20))
def test_neutral_nets_to_zero_in_each_cluster(rows):
    cluster, value = map(np.array, zip(*rows, strict=True))
    signal = Signal.from_returns(
        pd.Timestamp("2020-01-31"), pd.Index(list(LETTERS[: len(rows)])), cluster, value.round(6)
    )
    target = allocator(books="neutral").allocate(signal, Holdings())
    assert np.abs(np.bincount(cluster, target.weights)).max() < 1e-8
    assert np.abs(target.weights).sum() == pytest.approx(2 if signal.score.any() else 0)


def test_tranches_average_the_latest_rebalances_and_survive_a_table():
    book = allocator(top=1, tranches=3)
    months = [("AB", [1, 0]), ("BC", [1, 0]), ("BC", [0, 1]), ("BC", [0, 1])]
    signals = [scored(scores, symbols=names, day=f"2020-0{n}-01") for n, (names, scores) in enumerate(months, 1)]
    targets = [book.allocate(signal, Holdings()) for signal in signals]
    expected = [{"A": 1}, {"A": 0.5, "B": 0.5}, dict.fromkeys("ABC", 1 / 3), {"B": 1 / 3, "C": 2 / 3}]
    assert [held(target) for target in targets] == expected
    assert targets[1].symbols.tolist() == ["B", "C", "A"]
    again = targets_from_frame(targets_to_frame(targets), signals)
    pd.testing.assert_frame_equal(targets_to_frame(again), targets_to_frame(targets))
    resumed = Allocator(book.book, PortfolioSettings(tranches=3), again[:3])
    assert held(resumed.allocate(signals[3], Holdings())) == expected[3]


def test_a_function_sees_the_signal_and_the_weights_held():
    def keep_and_add(signal, present):
        return pd.concat([present, pd.Series(0.25, signal.scores.index[:1])])

    assert weights(SIX, holding(Z=5), books=keep_and_add) == {"A": 0.25, "Z": 0.5}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda signal, present: 1 / 0, "on 2020-01-31, raised ZeroDivisionError"),
        (lambda signal, present: np.ones(3), r"ndarray of shape \(3,\)"),
        (lambda signal, present: pd.Series({"A": 60, "B": 40}), "add up to 100"),
        (lambda signal, present: pd.Series({"A": np.inf}), "gave A the value 'inf'"),
    ],
)
def test_a_faulty_book_is_named(function, message):
    with pytest.raises(InputError, match=message):
        weights(SIX, books={"mine": function})


def test_names_of_books():
    class Hedge(Book):
        name = "hedge"

        def weights(self, signal, holdings):
            return pd.Series(dtype=float)

    settings = PortfolioSettings(top="20,2.5%", books=["buy", "neutral", Hedge()])
    assert [book.name for book in make_books(settings)] == ["buy_top20", "buy_top2.5pct", "neutral", "hedge"]
    with pytest.raises(InputError, match="not saved"):
        make_books(PortfolioSettings(**settings.model_dump(mode="json")))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": 5, "thresholds": 0.1}, "one of them"),
        ({"top": 0.1}, "10%"),
        ({"top": "120%"}, "10%"),
        ({"books": "long-shrot"}, "long_short"),
        ({"books": "neutral", "buffer": 2}, "--buffer"),
        ({"books": {"../x": len}}, "cannot be named"),
        ({"weights": pd.DataFrame()}, "books=table"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        PortfolioSettings(**options)


def test_a_top_beyond_the_stocks(caplog):
    with pytest.raises(InputError, match="more than the 5 stocks"):
        check_pool_sizes(make_books(PortfolioSettings(top=6)), [SIX])
    check_pool_sizes(make_books(PortfolioSettings(top=4, books="buy")), [SIX, scored([1, 2])])
    assert "buy_top4 has too few scored stocks in 1 of 2 rebalances" in caplog.text


def test_a_misspelt_direction_or_book_is_refused():
    with pytest.raises(InputError, match="momentum"):
        select_pools(SIX.score, 1, "momentun")
    with pytest.raises(InputError, match="long_short"):
        target_weights(select_pools(SIX.score, 1), "long-short")
