from dataclasses import replace

import numpy as np
import pandas as pd

from clusterpick.feeds import simulate_market
from clusterpick.signals.clustering.channels import tcn_inputs
from tests.kit.panels import panel_of_closes, with_another_future

MARKET = simulate_market(12, "2020-01-01", "2020-06-30", seed=1)


def test_closes_alone_give_one_channel_with_zeros_for_missing_days():
    closes = pd.DataFrame({"A": [10, 11, np.nan, 22], "B": [np.nan, 5, 4, 4]}, pd.bdate_range("2020-01-06", periods=4))
    expected = [[[1 / 10.5, 0, 11 / 16.5]], [[0, -1 / 4.5, 0]]]
    np.testing.assert_allclose(tcn_inputs(panel_of_closes(closes)), expected, rtol=1e-6)


def test_abnormal_volume_equals_pandas_exponential_mean():
    roots = pd.DataFrame(MARKET.volume).replace(0, np.nan) ** 0.25
    usual = roots.ewm(alpha=0.067).mean()
    expected = (8 * (roots - usual) / (roots + usual)).fillna(0)[1:].T
    np.testing.assert_allclose(tcn_inputs(MARKET)[:, 2], expected, atol=2e-5)


def test_a_field_that_only_repeats_the_close_is_left_out():
    assert tcn_inputs(replace(MARKET, open=MARKET.close, high=MARKET.close, low=MARKET.close)).shape[1] == 2


def test_no_channel_looks_ahead():
    real, other = tcn_inputs(MARKET), tcn_inputs(with_another_future(MARKET, MARKET.dates[50]))
    assert np.flatnonzero((real != other).any(axis=(0, 1)))[0] == 50
