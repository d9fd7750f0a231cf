import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds import simulate_market
from clusterpick.signals import Signal
from tests.kit.runs import group_signals, study
from tests.kit.trading import market


@pytest.mark.filterwarnings("ignore:::alphalens")
def test_the_rank_ic_equals_that_of_alphalens():
    alphalens = pytest.importorskip("alphalens", reason="alphalens-reloaded comes with the test extra")
    panel = simulate_market(40, "2019-01-01", "2019-12-31", groups=25, effect=0.001)  # lone stocks tie at a score of 0
    run = study(panel, group_signals(panel, every=21), thresholds=0.02, books="buy", frictionless=True)

    factor = run.signals.set_index(["as_of", "symbol"])["score"].rename_axis(["date", "asset"])
    prices = pd.DataFrame(panel.adj_close, panel.dates, panel.symbols).ffill()
    later = alphalens.utils.compute_forward_returns(factor, prices, periods=(1, 5, 21, 63))
    for horizon, name in zip(("1d", "5d", "21d", "63d"), later.columns, strict=True):
        data = later[[name]].assign(factor=factor).dropna()
        expected = alphalens.performance.factor_information_coefficient(data)[name].dropna()
        ours = run.ic.set_index("as_of")[horizon].dropna()
        assert len(ours) >= 8
        assert ours.to_dict() == pytest.approx(expected.to_dict(), abs=1e-12)
    assert list(run.ic["hold"][:-1]) == pytest.approx(list(run.ic["21d"][:-1]))


def test_returns_by_fifth_of_the_score():
    gains = np.array([-4, -2, 0, 0, 1, 1, 2, 4, 5, 13]) / 100
    panel = market({f"S{number}": [1, 1 + gain] for number, gain in enumerate(gains)})
    signal = Signal.from_returns(panel.dates[0], panel.symbols, np.zeros(10, int), -np.arange(10.0))
    run = study(panel, [signal], frictionless=True, thresholds=1)
    assert list(run.quantiles["excess"]) == pytest.approx([0.07, 0.01, -0.01, -0.02, -0.05])
    assert list(run.quantiles["score"]) == pytest.approx([-4, -2, 0, 2, 4])
    assert run.horizons.set_index("horizon")["periods"].to_dict() == {"hold": 1, "1d": 1, "5d": 0, "21d": 0, "63d": 0}
