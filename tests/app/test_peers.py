"""The peers command, against plain pandas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clusterpick.app import peers, pools
from clusterpick.feeds import simulate_market
from clusterpick.reports import read_study
from clusterpick.support import InputError
from tests.kit.command_line import run_command
from tests.kit.pages import read_page
from tests.kit.panels import with_another_future

PANEL = simulate_market(24, "2019-01-01", "2020-09-30", groups=4, seed=1, messy=False)
OPTIONS = {"train": "8m", "as_of": "2020-06-30", "jobs": 1}
STOCK = PANEL.symbols[2]


@pytest.fixture(scope="module")
def found():
    return peers(STOCK.lower(), prices=PANEL, **OPTIONS)


def test_it_prints_its_labels_first(found):
    assert repr(found).startswith("Simulated data.")
    assert found.verdict in repr(found)


def test_tracking_equals_a_calculation_from_the_basket(found):
    basket = found.peers.set_index("peer")["weight"]
    assert (basket.sum(), STOCK in basket, basket.is_monotonic_decreasing) == (pytest.approx(1), False, True)
    assert basket[PANEL.sectors[basket.index] == PANEL.sectors[STOCK]].sum() > 0.5
    returns = PANEL.wide().pct_change().loc["2020-04-01":"2020-06-30"]
    hedged, beyond_market = returns[STOCK] - returns[basket.index] @ basket, returns[STOCK] - returns.mean(axis=1)
    row = found.tracking.iloc[-1]
    assert row["sessions"] == len(returns)
    assert row["variance_explained"] == pytest.approx(1 - (hedged**2).sum() / (beyond_market**2).sum())
    assert (row["risk_with_basket"], row["risk_with_market"]) == pytest.approx((hedged.std(), beyond_market.std()))
    assert found.growth["of_basket"].iloc[-1] == pytest.approx((1 + returns[basket.index] @ basket).prod())


def test_the_history_goes_back_as_far_as_the_prices_allow(found):
    assert found.tracking["as_of"].dt.strftime("%Y-%m-%d").tolist() == ["2019-12-31", "2020-03-31", "2020-06-30"]
    weights = found.history.pivot(index="as_of", columns="peer", values="weight").fillna(0)
    np.testing.assert_allclose(found.tracking["kept"], np.minimum(weights, weights.shift()).sum(axis=1, min_count=1))


def test_another_future_changes_nothing(found):
    other = peers(STOCK, prices=with_another_future(PANEL, "2020-06-30"), **OPTIONS)
    pd.testing.assert_frame_equal(other.history, found.history)
    pd.testing.assert_frame_equal(other.tracking, found.tracking)


def test_weighted_pools_use_the_same_baskets():
    baskets = peers(prices=PANEL, **OPTIONS).peers
    table = pools(prices=PANEL, peers="weighted", **OPTIONS).set_index("symbol")
    expected = (baskets["weight"] * baskets["peer"].map(table["value"])).groupby(baskets["symbol"]).sum()
    np.testing.assert_allclose(table["peer_value"], expected)


def test_an_unknown_or_ineligible_symbol_says_why():
    with pytest.raises(InputError, match=f"{STOCK}X is not in the prices. Did you mean {STOCK}"):
        peers(f"{STOCK}X", prices=PANEL, **OPTIONS)
    member = PANEL.member.copy()
    member[:, 2] = False
    with pytest.raises(InputError, match=f"{STOCK} has no basket on 2020-06-30.*not a member"):
        peers(STOCK, prices=replace(PANEL, member=member), **OPTIONS)


def test_the_command_writes_the_baskets_and_a_page(tmp_path):
    PANEL.to_frame().replace({"symbol": {STOCK: "<B>&"}}).to_csv(tmp_path / "p.csv", index=False)
    out = tmp_path / "peers"
    options = ["--prices", tmp_path / "p.csv", "--model", "ward", "--train", "8m", "--gap", "0d", "--out", out]
    status, printed = run_command("peers", "<B>&", PANEL.symbols[0], *options)
    assert (status, "The basket of <B>& on 2020-09-30" in printed, "Too few days" in printed) == (0, True, True)
    table = pd.read_csv(out / "peers.csv")
    assert table.columns.tolist() == ["as_of", "symbol", "peer", "weight"]
    assert table.groupby("symbol")["weight"].sum().tolist() == pytest.approx([1, 1])
    assert "<h2>&lt;B&gt;&amp;</h2>" in read_page(out / "index.html")
    assert len(read_study(out).peers) == len(table)
    assert run_command("report", out)[0] == 0
