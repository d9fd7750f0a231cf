from functools import partial
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from clusterpick.models.aligned.partition import expected_coherence, improve, merge_greedily
from tests.kit.series import planted_series


def unit_vectors(count, seed, days=12):
    series = planted_series(groups=3, members=count, days=days, noise=1.5, seed=seed)[0][:count]
    return series / np.linalg.norm(series, axis=1, keepdims=True)


def similarity_of(vectors):
    return (vectors @ vectors.T * (1 - np.eye(len(vectors)))).astype(np.float32)


def value_of(similarity, labels):
    clusters = [np.flatnonzero(labels == label) for label in set(labels)]
    return sum(expected_coherence(len(rows), similarity[np.ix_(rows, rows)].sum()) for rows in clusters)


@pytest.mark.parametrize("seed", range(3))
def test_greedy_merging_equals_trying_every_pair_at_every_step(seed):
    similarity, labels = similarity_of(unit_vectors(16, seed)), np.arange(16)
    for clusters in range(15, 0, -1):
        merged = [np.where(labels == one, other, labels) for one, other in combinations(set(labels), 2)]
        labels = max(merged, key=partial(value_of, similarity))
        assert adjusted_rand_score(labels, merge_greedily(similarity, clusters)) == 1


@pytest.mark.parametrize("size", [2, 3, 7])
def test_expected_coherence_is_exact_when_all_pairs_correlate_alike(size):
    members = np.linalg.cholesky(np.where(np.eye(size), 1, 0.3))
    others = members[1:].sum(0)
    assert expected_coherence(size, 0.3 * size * (size - 1)) == pytest.approx(
        size * members[0] @ others / np.linalg.norm(others)
    )


def everyone(count):
    return np.tile(np.arange(count), (count, 1))


@pytest.mark.parametrize("seed", range(3))
def test_improving_ends_where_no_single_move_gains(seed):
    similarity, start = similarity_of(unit_vectors(14, seed)), np.arange(14) % 4
    labels = improve(similarity + np.eye(14, dtype=np.float32), start, everyone(14))
    moves = [np.where(np.arange(14) == series, cluster, labels) for series in range(14) for cluster in range(4)]
    best_move = max(value_of(similarity, moved) for moved in moves if len(set(moved)) == 4)
    assert value_of(similarity, labels) == pytest.approx(best_move, abs=1e-4)
    assert value_of(similarity, labels) > value_of(similarity, start) + 0.5


@settings(max_examples=40)
@given(st.integers(1, 70), st.floats(0, 1), st.integers(0, 99))
def test_improving_keeps_every_cluster_and_never_loses_value(count, share, seed):
    similarity, clusters = similarity_of(unit_vectors(count, seed)), max(1, round(share * count))
    start = merge_greedily(similarity, clusters)
    labels = improve(similarity, start, everyone(count))
    assert set(labels) == set(range(clusters))
    assert value_of(similarity, labels) >= value_of(similarity, start) - 1e-4
