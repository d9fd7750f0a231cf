"""Which bars are believed, on cases worked out by hand."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clusterpick.feeds import load_panel
from clusterpick.support import InputError
from tests.kit.trading import GAP, market


@pytest.mark.parametrize(
    ("closes", "believed"),
    [
        ([10, 100, 11], [10, 10, 11]),
        ([10, 100, 1, 11], [10, 10, 10, 11]),
        ([10, 100, 1000, 11], [10, 10, 10, 11]),
        ([10, 1000, 1010, 990, 11], [10, 10, 10, 10, 11]),  # pence for pounds
        ([10, 0.1, 0.11, 11], [10, 10, 10, 11]),
        ([10, 100, 101, 102, 103, 104, 105], [10] * 6 + [105]),
        ([10, 1, 1.1], [10, 10, 1.1]),
        ([10, 5, 4.9, 5], [10, 10, 4.9, 5]),
        ([10, 5, 2.5, 2.4], [10, 10, 2.5, 2.4]),  # a crash that goes on
        ([10, 100, GAP, 11], [10, 10, 10, 11]),
        ([10, GAP, 3, 3.1], [10, 10, 10, 3.1]),
        ([10, 13.9, 10], [10, 13.9, 10]),
        ([10, 2, *[GAP] * 6], [10] * 6 + [2, 2]),  # a last bar stands
        ([10, 100, *[GAP] * 6], [10] * 8),
    ],
)
def test_a_jump_counts_once_the_next_bar_agrees(closes, believed):
    panel = market({"A": closes})
    assert panel.last_adj_close[:, 0].tolist() == panel.last_close[:, 0].tolist() == believed


def test_a_shares_have_a_narrower_bound():
    assert market({"600000.SH": [10, 7.5], "A": [10, 7.5]}).unconfirmed[1].tolist() == [True, False]


def test_a_split_is_no_jump_and_a_wrong_close_beside_a_right_adjusted_one_is():
    closes, adjusted = {"A": [10, 5, 5], "B": [10, 5, 10]}, {"A": 5, "B": 10}
    assert market(closes, adj_close=adjusted, open={"B": 10}).unconfirmed[1].tolist() == [False, True]
    assert market(closes, adj_close=adjusted, split={"A": [1, 2, 1]}).unconfirmed[1].tolist() == [False, True]


def test_bonus_shares_are_believed_where_the_open_is_within_the_bounds_and_the_close_is_not():
    stock = "600000.SH"  # 3 for 10, on a day that opens 2% up and closes 1% down
    panel = market({stock: [13, 9.9]}, adj_close={stock: [10, 9.9]}, open={stock: [13, 10.2]})
    assert not panel.unconfirmed.any()


def test_a_copied_close_is_not_dealt_at():
    closes = {name: [10, 11, 11, 11, 11] for name in "ABCD"}
    unknown = {"C": GAP}
    volumes = {"A": [7, 8, 8, 8, 8], "B": [1, 2, 3, 4, 5], "C": GAP, "D": [9, 10, 11, 12, 13]}
    panel = market(closes, open=unknown, high=unknown, low=unknown, volume=volumes)
    assert panel.screened.dealt.T.tolist() == [[1, 1, 0, 0, 0], [1] * 5, [1, 1, 0, 0, 0], [1] * 5]
    assert panel.traded.T.tolist() == [[1, 1, 0, 0, 0], [1] * 5, [1, 1, 1, 1, 0], [1] * 5]


def test_a_frozen_bar_is_not_dealt_at_although_the_volume_is_a_placeholder():
    closes = {"A": [9] + [10] * 11 + [3], "B": [*range(20, 33)]}
    assert market(closes, volume={"A": 1e9, "B": 1e9}).screened.dealt[:, 0].tolist() == [1] * 10 + [0, 0, 1]


def test_a_copy_of_a_wrong_close_does_not_confirm_it():
    assert market({"A": [10, 100, 100, 11]}, volume={"A": GAP}).last_close[:, 0].tolist() == [10, 10, 10, 11]


@settings(max_examples=60)
@given(st.lists(st.sampled_from([GAP, GAP, 1, 4, 9, 10, 11, 15, 100]), min_size=2, max_size=14), st.booleans())
def test_no_row_depends_on_a_later_one(closes, has_volume):
    panel = market({"A": closes}, volume={} if has_volume else {"A": GAP})
    whole = panel.last_close, panel.last_adj_close, panel.unconfirmed, panel.traded
    for stop in range(1, len(closes)):
        for part in (panel.take(slice(stop)), replace(panel.take(slice(stop)))):
            found = part.last_close, part.last_adj_close, part.unconfirmed, part.traded
            for values, expected in zip(found, whole, strict=True):
                np.testing.assert_array_equal(values, expected[:stop])


def test_good_bars_tables_and_copies():
    panel = market({"A": [10, 100, 11]})
    np.testing.assert_array_equal(panel.good_bars(slice(1, None)).close[:, 0], [GAP, 11])
    assert pickle.loads(pickle.dumps(panel)).wide("last_close")["A"].tolist() == [10, 10, 11]
    with pytest.raises(InputError, match="adj_close"):
        panel.wide("price")


def test_the_audit_names_wrong_bars_and_stocks_whose_fate_is_unknown():
    closes = pd.DataFrame(
        10 + np.arange(48.0).reshape(12, 4) / 100, pd.bdate_range("2021-03-01", periods=12), [*"ABCD"]
    )
    closes.iloc[3, 0], closes.iloc[9:, 1], closes.iloc[5:, 2:] = 100, 0, np.nan
    members = pd.DataFrame({"symbol": [*"ABCD"], "start": "2020-01-01", "end": [None, None, None, "2021-03-09"]})
    findings = load_panel(closes, members=members).findings.query("severity == 'doubtful'")
    assert findings.query("kind == 'stopped'")["symbol"].tolist() == ["B", "C"]
    assert "taken as wrong" in findings.query("kind == 'jump'")["detail"].iloc[1]
