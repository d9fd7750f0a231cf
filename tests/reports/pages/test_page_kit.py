import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clusterpick.reports.pages.charts import bar_chart, line_chart
from clusterpick.reports.pages.kit import signed, table


@pytest.mark.parametrize(
    ("value", "text"), [(0.0123, "+1.23%"), (-0.5, "−50.00%"), (-1e-9, "0.00%"), (np.nan, "–"), (np.inf, "–")]
)
def test_numbers_are_spelt_plainly(value, text):
    assert signed(value) == text


def test_a_line_passes_through_its_values_on_the_labelled_axis_and_lifts_at_a_gap():
    chart = line_chart(pd.DataFrame({"a": [0, 0.1, np.nan, 0.4]}), "Title", unit="%")
    labelled = {text: 100 - float(at) for at, text in re.findall(r'class="y" style="bottom:([\d.]+)%">(.*?)<', chart)}
    steps = re.findall(r"([ML])[\d.]+ ([\d.]+)", re.search(r'class="line".*? d="(.*?)"', chart)[1])
    assert [(pen, float(y)) for pen, y in steps] == [
        (pen, pytest.approx(labelled[text])) for pen, text in (("M", "0%"), ("L", "10%"), ("M", "40%"))
    ]


@settings(max_examples=40)
@given(st.lists(st.floats(-1e9, 1e9) | st.just(np.nan), max_size=30), st.sampled_from(["D", "MS"]), st.booleans())
def test_any_numbers_stay_inside_the_plot_and_names_stay_text(values, step, log):
    frame = pd.DataFrame({"<x>": values}, pd.date_range("2020", periods=len(values), freq=step), dtype=float)
    for drawn in (line_chart(frame, "<x>", log=log), bar_chart(frame, "<x>"), table(frame, index=True, shade=0)):
        assert "<x>" not in drawn
        assert "nan" not in drawn
        assert all(
            -0.01 <= float(at) <= 100.01 for pair in re.findall(r"[ML]([-\d.]+) ([-\d.]+)", drawn) for at in pair
        )
