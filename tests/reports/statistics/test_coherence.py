import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds import simulate_market
from clusterpick.reports import coherence
from clusterpick.support import InputError

MARKET = simulate_market(14, "2020-01-01", "2020-09-30", groups=3, seed=4)
END = "2020-05-31"


def test_it_follows_its_definition_stock_by_stock():
    closes = pd.DataFrame(MARKET.adj_close, MARKET.dates, MARKET.symbols).ffill()
    returns = closes.pct_change()[END:][:63].fillna(0)
    market, labels = returns.mean(axis=1), pd.Series([0] * 6 + [1] * 5 + [2, 2, 3], MARKET.symbols)
    residuals = returns.apply(lambda stock: stock - np.polyval(np.polyfit(market, stock, 1), market))
    residuals = (residuals / residuals.std()).fillna(0)
    peers = {symbol: labels.index[labels == label].drop(symbol) for symbol, label in labels.items()}
    each = [residuals[symbol].corr(residuals[others].sum(axis=1)) for symbol, others in peers.items() if len(others)]
    assert coherence(MARKET, MARKET.symbols, labels, END) == pytest.approx(np.nansum(each) / 14)


@pytest.mark.parametrize(
    ("symbols", "labels", "end", "words"),
    [
        (["SIM00", "X"], [0, 0], END, "X is not in the prices"),
        (["SIM00", "SIM01"], [0], END, "1 labels for 2 symbols"),
        (["SIM00", "SIM01"], [0, 0], "2020-09-01", "63 sessions after"),
    ],
)
def test_bad_input_is_named(symbols, labels, end, words):
    with pytest.raises(InputError, match=words):
        coherence(MARKET, symbols, labels, end)
