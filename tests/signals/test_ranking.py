import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusterpick.signals import Signal, select_pools, signals_from_frame, signals_to_frame, target_weights


def signal_of(cluster, observed):
    symbols = pd.Index([f"S{number:02}" for number in range(len(cluster))])
    return Signal.from_returns(pd.Timestamp("2018-05-31"), symbols, np.array(cluster), np.array(observed))


def test_scores_and_ranks_worked_by_hand():
    signal = signal_of([0, 1, 0, 0, 2, 1], [0.25, 0.5, -0.5, 1.0, 0.75, 0.5])
    assert signal.cluster_return.tolist() == [0.25, 0.5, 0.25, 0.25, 0.75, 0.5]
    assert signal.score.tolist() == [0, 0, -0.75, 0.75, 0, 0]
    assert signal.rank.tolist() == [2, 1, 3, 1, 1, 2]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(-8, 8)), min_size=1, max_size=40))
def test_scores_and_ranks_equal_a_groupby(rows):
    table = signal_of([cluster for cluster, _ in rows], [eighths / 8 for _, eighths in rows]).to_frame()
    by_cluster = table.groupby("cluster")["observed_return"]
    np.testing.assert_allclose(table["score"], table["observed_return"] - by_cluster.transform("mean"), atol=1e-15)
    assert table["rank"].tolist() == by_cluster.rank(method="first", ascending=False).tolist()
    pd.testing.assert_frame_equal(signals_to_frame(signals_from_frame(table.iloc[::-1])), table)


def test_pools_are_strictly_beyond_the_threshold_and_reversal_swaps_them():
    score = np.array([0.07, 0.06, 0.0, -0.06, -0.07])
    pools, swapped = select_pools(score, 0.06), select_pools(score, 0.06, "reversal")
    assert np.flatnonzero(pools.buy).tolist() == np.flatnonzero(swapped.sell).tolist() == [0]
    assert np.flatnonzero(pools.sell).tolist() == np.flatnonzero(swapped.buy).tolist() == [4]


@pytest.mark.parametrize(
    ("book", "score", "weights"),
    [
        ("buy", [1, 1, 0, -1], [0.5, 0.5, 0, 0]),
        ("sell", [1, 1, 0, -1], [0, 0, 0, 1]),
        ("long_short", [1, 1, 0, -1], [0.5, 0.5, 0, -1]),
        ("tilt", [1, 1, 0, -1], [0.375, 0.375, 0.25, 0]),
        ("buy", [0, 0, 0, -1], [0, 0, 0, 0]),
        ("long_short", [0, 0, 0, -1], [0, 0, 0, 0]),
        ("tilt", [0, 0, 0, -1], [0.25, 0.25, 0.25, 0]),
        ("tilt", [], []),
    ],
)
def test_each_books_weights(book, score, weights):
    assert target_weights(select_pools(np.array(score, float), 0.5), book).tolist() == weights
