import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markupsafe import escape

from clusterpick.reports.pages.charts import bar_chart, line_chart
from clusterpick.reports.pages.kit import columns_table, setting_text, signed, table
from tests.kit.runs import table_rows


@pytest.mark.parametrize(
    ("value", "text"), [(0.0123, "+1.23%"), (-0.5, "−50.00%"), (-1e-9, "0.00%"), (np.nan, "–"), (np.inf, "–")]
)
def test_numbers_are_spelt_plainly(value, text):
    assert signed(value) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("/home/ann/secret/prices.csv", "prices.csv"),
        ("C:\\Users\\ann\\prices.csv", "prices.csv"),
        ("\\\\server\\share\\ann\\prices.csv", "prices.csv"),
        (["/a/b.csv", 0.5], "b.csv, 0.5"),
        ({"file": "/a/b.csv"}, "file b.csv"),
        ("BRK/B", "BRK/B"),
    ],
)
def test_a_setting_that_is_a_file_keeps_only_its_name(value, text):
    assert setting_text(value) == text


def test_a_table_leaves_out_empty_columns_and_links_to_its_file():
    rows = pd.DataFrame({"gain": [0.1], "empty": [np.nan]}, pd.Index(["a"], name="Book"))
    columns = {"gain": ("Gain", signed), "empty": ("Empty", signed), "absent": ("Absent", signed)}
    drawn = columns_table(rows, columns, index=True, csv="evidence/gains.csv")
    assert table_rows(drawn) == {"Book": ["Gain"], "a": ["+10.00%"]}
    assert 'href="evidence/gains.csv"' in drawn


def test_a_notebooks_figure_holds_the_values_with_their_dates_and_gaps():
    lines = pd.DataFrame({"a": [0, 0.1, np.nan, 0.4]}, pd.date_range("2020-01-30", periods=4))
    figure = line_chart(lines, "Title", unit="%", dots=[(lines.index[1], 0.1)]).to_figure()
    assert figure.data[0].y == (0, 0.1, None, 0.4)
    assert figure.data[0].x == ("2020-01-30", "2020-01-31", "2020-02-01", "2020-02-02")
    assert (figure.data[1].x, figure.layout.title.text) == (("2020-01-31",), "Title")


@settings(max_examples=40)
@given(st.lists(st.floats(-1e9, 1e9) | st.sampled_from([np.nan, np.inf]), max_size=30), st.booleans())
def test_any_numbers_reach_the_page_and_names_stay_text(values, log):
    frame = pd.DataFrame({"<x>": values}, pd.date_range("2020", periods=len(values)), dtype=float)
    assert "<x>" not in table(frame, index=True, shade=0)
    for chart in (line_chart(frame, "<x>", log=log), bar_chart(frame, "<x>")):
        drawn = str(escape(chart))
        [trace] = json.loads(re.search(r'json">(.*)</script>', drawn)[1])["data"]
        assert "<x>" not in drawn + trace["name"]
        assert trace["y"] == [pytest.approx(value, abs=1e-6) if np.isfinite(value) else None for value in values]
