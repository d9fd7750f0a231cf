from dataclasses import replace

import numpy as np
import pandas as pd

from clusterpick.feeds import simulate_market
from clusterpick.signals.channels import tcn_inputs
from tests.kit.panels import panel_of_closes, with_another_future

MARKET = simulate_market(12, "2020-01-01", "2020-06-30", seed=1)


def test_closes_alone_give_one_channel_with_zeros_for_missing_days():
    closes = pd.DataFrame({"A": [10, 11, np.nan, 22], "B": [np.nan, 5, 4, 4]}, pd.bdate_range("2020-01-06", periods=4))
    np.testing.assert_allclose(tcn_inputs(panel_of_closes(closes)), np.log([[[1.1, 1, 2]], [[1, 0.8, 1]]]))


def test_abnormal_volume_equals_pandas_exponential_mean():
    volume = np.log(pd.DataFrame(MARKET.volume))
    expected = (volume - volume.ewm(halflife=10).mean()).fillna(0)[1:].T
    np.testing.assert_allclose(tcn_inputs(MARKET)[:, 3], expected, atol=1e-8)


def test_a_field_that_only_repeats_the_close_is_left_out():
    assert tcn_inputs(replace(MARKET, open=MARKET.close, high=MARKET.close, low=MARKET.close)).shape[1] == 2


def test_no_channel_looks_ahead():
    real, other = tcn_inputs(MARKET), tcn_inputs(with_another_future(MARKET, MARKET.dates[50]))
    assert np.flatnonzero((real != other).any(axis=(0, 1)))[0] == 50
