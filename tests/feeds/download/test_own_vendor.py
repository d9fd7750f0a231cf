"""A vendor of the user's own, whose tables have the blemishes of a real database."""

import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds import DownloadError, Market, Vendor, stored_panel
from clusterpick.feeds.download.store import Store

DAYS = pd.bdate_range("2023-06-05", periods=5)
NAN = np.nan


@pytest.fixture
def load(tmp_path):
    def load(table):
        tables = {"AAA": table, "ZZZ": pd.DataFrame({"close": [5.0, 5.1, 5.2, 5.3, 5.4]}, DAYS)}
        vendor = Vendor(name="Desk", bars=lambda symbol, since: tables[symbol], sure_symbol="ZZZ", pause_seconds=0)
        members = pd.DataFrame({"symbol": list(tables)})
        return stored_panel(Market(name="desk", vendor=vendor), DAYS[0], DAYS[-1], members=members, store=tmp_path)

    return load


@pytest.mark.parametrize(
    "columns",
    [
        {"close": [100, 100, NAN, 50, 55], "split": [1, 1, 2, 1, 1]},
        {"close": [100, 100, 0, 96, 105.6], "dividend": [0, 0, 4, 0, 0]},
        {"close": [100, NAN, NAN, 47, 51.7], "dividend": [0, 4, 0, 1, 0], "split": [0, 0, 2, 0, 0]},
        {"close": [50, 50, 50, 50, 55], "split": [1, 1, 2, 1, 1]},
        {"close": [10, 10, 100, 100, 110], "split": [1, 1, 0.1, 1, 1]},
    ],
    ids=["split without a close", "dividend without a close", "both in one gap", "adjusted closes", "reverse split"],
)
def test_each_split_and_dividend_counts_once(load, columns):
    total = load(pd.DataFrame(columns, DAYS)).adj_close[:, 0]
    assert total[3:] / total[0] == pytest.approx([1, 1.1])


@pytest.mark.parametrize(("column", "value"), [("dividend", 150), ("dividend", -1), ("split", -2)])
def test_an_impossible_event_does_not_reach_the_store(load, tmp_path, column, value):
    table = pd.DataFrame({"close": 100.0, column: [0, 0, value, 0, 0]}, DAYS)
    with pytest.raises(DownloadError, match="AAA: its split or dividend of 2023-06-07"):
        load(table)
    assert Store(Market(name="desk"), tmp_path).symbols() == ["ZZZ"]


def test_several_bars_in_a_day_are_refused(load):
    with pytest.raises(DownloadError, match="one row for each day"):
        load(pd.DataFrame({"close": 100.0}, pd.date_range(DAYS[0], periods=6, freq="12h")))
