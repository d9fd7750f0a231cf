"""The cells of a tear-sheet, against values worked out without quantstats."""

import math
import re
import statistics
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from clusterpick.reports.pages.tearsheet import Sheet, draw_sheet
from tests.kit.runs import table_rows


def draw(returns, index, year=252):
    dates = pd.bdate_range("2018-06-01", periods=len(returns)).as_unit("ns")
    series = (pd.Series(values, dates, dtype=float) for values in (returns, index))
    return draw_sheet(Sheet("buy_0.06", *series, year, "<i>沪深</i> {{300}}", {"Simulated data": "Invented."}))


def cells(page, name):
    """The index's and the book's figure."""
    return [float(cell.rstrip("%").replace(",", "")) for cell in table_rows(page)[name][:2]]


def total(returns):
    return 100 * (math.prod(1 + day for day in returns) - 1)


def drawdown(returns):
    values = np.cumprod([1, *(1 + day for day in returns)])
    return 100 * min(value / max(values[: at + 1]) - 1 for at, value in enumerate(values))


def figure_words(page, name):
    figure = re.search(f'<div id="{name}">(.*?)</div>', page, re.DOTALL)[1]
    return [text.text for text in ElementTree.fromstring(figure.strip()).iterfind(".//{*}text")]


def test_a_long_sheet_keeps_its_opening_days_in_cash_and_uses_the_markets_year():
    index, noise = np.random.default_rng(0).normal(0.0005, 0.01, (2, 450))
    returns = [0.0] * 10 + list(0.8 * index + 0.5 * noise)[10:]
    page, both = draw(returns, index, year=243), (list(index), returns)
    expected = {
        "Cumulative Return": total,
        "CAGR﹪": lambda days: 100 * ((1 + total(days) / 100) ** (243 / 450) - 1),
        "Sharpe": lambda days: statistics.mean(days) / statistics.stdev(days) * 243**0.5,
        "Sortino": lambda days: (
            statistics.mean(days) / (statistics.mean(min(day, 0) ** 2 for day in days) / 243) ** 0.5
        ),
        "Volatility (ann.)": lambda days: 100 * statistics.stdev(days) * 243**0.5,
        "Max Drawdown": drawdown,
        "Worst Day": lambda days: 100 * min(days),
        "3M": lambda days: total(days[-66:]),  # 21 November 2019 to 20 February 2020
        "2018": lambda days: total(days[:152]),
        "2019": lambda days: total(days[152:413]),
        "Best Year": lambda days: max(map(total, (days[:152], days[152:413], days[413:]))),
    }
    for name, by_hand in expected.items():
        assert cells(page, name) == pytest.approx([by_hand(days) for days in both], abs=0.0051), name
    assert float(table_rows(page)["Beta"][1]) == pytest.approx(statistics.linear_regression(*both).slope, abs=0.0051)
    assert table_rows(page)["R^2"] == ["-", f"{statistics.correlation(*both) ** 2:.2f}"]
    assert "3Y (ann.)" not in table_rows(page)
    assert page.count("<svg") == 14
    assert figure_words(page, "eoy_returns")[:3] == ["2018", "2019", "2020"]
    months = [word for word in figure_words(page, "monthly_heatmap") if re.fullmatch(r"-?\d+\.\d\d", word)]
    assert (len(months), float(months[0])) == (21, pytest.approx(total(returns[:21]), abs=0.0051))


@pytest.mark.parametrize(
    ("returns", "index"),
    [
        pytest.param([-0.05, 0.01, 0.0212], [0, 0.01, 0.02], id="the index is flat on a losing first day"),
        pytest.param([-0.10, 0.01, 0.01], [0.01, 0.01, 0.02], id="never recovers from the first day"),
        pytest.param([0, 0, 0], [0.01, -0.02, 0.01], id="in cash"),
        pytest.param([0, 1.5], [0, 0], id="returns that look like prices"),
        pytest.param([0.01], [-0.01], id="one day"),
    ],
)
def test_a_short_sheet_is_right_and_not_annualised(returns, index):
    page = draw(returns, index)
    assert cells(page, "Cumulative Return") == pytest.approx([total(index), total(returns)], abs=0.0051)
    assert cells(page, "Max Drawdown") == pytest.approx([drawdown(index), drawdown(returns)], abs=0.0051)
    names = list(table_rows(page))
    assert not {"CAGR﹪", "All-time (ann.)", "1Y", "10Y (ann.)", "Calmar", "Expected Yearly"} & set(names)
    assert names.index("Worst Day") < names.index("Scaled to a year, so rough:") < names.index("Sharpe")
    assert not re.search(r"\b(nan|inf)\b", " ".join(cell for row in table_rows(page).values() for cell in row))
    assert "&lt;i&gt;沪深&lt;/i&gt; {{300}}" in page
    assert "Simulated data" in page
    assert "QuantStats" in page
    assert not re.search(r'(href|src)="(https?:)?//|onload', page)


def test_the_users_matplotlib_and_quantstats_are_left_as_they_were():
    script = """
import matplotlib as mpl, matplotlib.pyplot as plt, pandas as pd
from clusterpick.reports.pages.tearsheet import Sheet, draw_sheet
mpl.use("pdf"); mpl.rcParams["font.size"] = 31; mine = plt.figure()
state = lambda: (dict(mpl.rcParams), mpl.get_backend(), plt.get_fignums(), plt.gcf(), mpl.colors.to_hex("r"))
before, returns = state(), pd.Series([0.01, -0.02], pd.bdate_range("2020", periods=2))
draw_sheet(Sheet("buy", returns, returns / 2, 252, "", {}))
assert state() == before
import quantstats
assert quantstats.stats.drawdown_details.__module__ == "quantstats.stats"
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
