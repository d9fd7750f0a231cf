import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from clusterpick.models import KShape
from clusterpick.support.errors import InputError
from tests.kit.series import planted_series

STOCK_FIT = """
import pickle, sys
from tslearn.clustering import KShape
model = KShape(5, random_state=0).fit(pickle.load(sys.stdin.buffer))
pickle.dump((model.labels_, model.cluster_centers_, model.inertia_), sys.stdout.buffer)
"""


def test_results_equal_those_of_tslearn_itself():
    X, _ = planted_series(days=41, noise=1)
    X = np.array([np.roll(series, shift % 7 - 3) for shift, series in enumerate(X)])
    # In a process of its own, where numba can be told to skip half a minute of compiling.
    stock = subprocess.check_output(
        [sys.executable, "-c", STOCK_FIT], input=pickle.dumps(X), env=os.environ | {"NUMBA_DISABLE_JIT": "1"}
    )
    labels, centres, inertia = pickle.loads(stock)
    model = KShape(5, random_state=0).fit(X)
    assert np.array_equal(model.labels_, labels)
    assert np.array_equal(model.predict(X), labels)
    np.testing.assert_allclose(model.cluster_centers_, centres, atol=1e-9)
    assert model.inertia_ == pytest.approx(inertia, rel=1e-5)


def test_an_empty_cluster_takes_the_worst_fitted_series():
    X, groups = planted_series(groups=2, noise=0.1)
    model = KShape(2, init=X[[0, 0], :, None]).fit(X)
    assert np.array_equal(model.labels_, groups != groups[0])


def test_several_channels_are_refused():
    with pytest.raises(InputError, match="one channel"):
        KShape(2).fit(planted_series()[0].reshape(24, 2, 40))
