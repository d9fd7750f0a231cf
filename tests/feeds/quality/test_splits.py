import numpy as np
import pytest

from clusterpick.feeds.quality.splits import name_split, shows_split, split_ratio, split_within


@pytest.mark.parametrize(
    ("step", "ratio"), [(1.9999999, 2), (0.3333334, 1 / 3), (1.25, 1.25), (1.05, 1.05), (4 / 3, 4 / 3), (0.1, 0.1)]
)
def test_declared_ratios_are_found_exactly(step, ratio):
    assert split_ratio(step, 1e-4) == ratio


@pytest.mark.parametrize("step", [1, 1.02, 1.057, 1 / 0.95, 1.61])
def test_dividends_and_spin_offs_are_no_splits(step):
    assert np.isnan(split_ratio(step, 1e-4))


@pytest.mark.parametrize(("step", "shares"), [(1.039, 1), (1.057, 1), (1.5 * 1.01, 1.5), (0.98, 1), (0.139, 0.139)])
def test_the_part_of_a_step_that_is_shares(step, shares):
    assert split_within(step, 1e-4) == pytest.approx(shares)


def test_raw_closes_move_by_the_split_and_adjusted_ones_do_not():
    assert shows_split([0.52, 0.98, 9.5, 1.02], [2, 2, 0.1, 0.1]).tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    ("move", "name"), [(0.51, "2-for-1"), (0.67, "3-for-2"), (10.2, "1-for-10"), (0.58, None), (0.0099, None)]
)
def test_names(move, name):
    assert name_split(move) == name
