"""Every row and chart of a tear-sheet, against values worked out without quantstats."""

import itertools
import math
import re
import statistics
import subprocess
import sys
from statistics import NormalDist, mean, stdev
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from clusterpick.reports.pages.tearsheet import Sheet, draw_sheet, sheet_path
from tests.kit.runs import table_rows

YEAR, HALF = 243, 122
DATES = pd.bdate_range("2018-06-01", periods=800).as_unit("ns")  # to 24 June 2021
_market, _noise = np.random.default_rng(3).normal(0.0004, 0.01, (2, len(DATES)))
INDEX = list(_market)
BOOK = [0.0] * 10 + list(0.8 * _market + 0.5 * _noise - 0.0001)[10:]
CASH = [0.0002] * 400 + [-0.00002] * 400  # the rate turns negative
GREY, BLUE = "#9aa3b0", "#0072b2"


def draw(returns, index, cash=None):
    def series(values):
        return None if values is None else pd.Series(values, DATES[: len(values)], dtype=float)

    labels = {"Simulated data": "Invented."}
    return draw_sheet(Sheet("buy", series(returns), series(index), YEAR, "<i>沪深</i> {{300}}", labels, series(cash)))


@pytest.fixture(scope="module")
def page():
    return draw(BOOK, INDEX, CASH)


def number(cell):
    return float(cell.replace("−", "-").replace(",", "").rstrip("%")) / (100 if cell.endswith("%") else 1)


def check(cell, expected, name=""):
    assert number(cell) == pytest.approx(expected, abs=0.000051 if cell.endswith("%") else 0.0051), name


def total(days):
    return math.prod(1 + day for day in days) - 1


def yearly(days):
    return (1 + total(days)) ** (YEAR / len(days)) - 1


def curve(days):
    return list(itertools.accumulate(days, lambda so_far, day: (1 + so_far) * (1 + day) - 1))


def underwater(days):
    values = list(itertools.accumulate(days, lambda value, day: value * (1 + day), initial=1))
    return [value / peak - 1 for value, peak in zip(values, itertools.accumulate(values, max), strict=True)][1:]


def spells(days):
    """Depth, first day, lowest day and last day of each spell under water, the deepest first."""
    runs = itertools.groupby(zip(underwater(days), DATES, strict=False), key=lambda day: day[0] < 0)
    found = [list(run) for is_under, run in runs if is_under]
    return sorted((min(run)[0], run[0][1], min(run)[1], run[-1][1]) for run in found)


def lengths(days):
    return [(last - first).days + 1 for _, first, _, last in spells(days)]


def by(period, days):
    keys = {"Year": lambda day: day.year, "Quarter": lambda day: (day.year, day.quarter)}
    key = keys.get(period, lambda day: (day.year, day.month))
    groups = itertools.groupby(zip(DATES, days, strict=True), key=lambda pair: key(pair[0]))
    return [total([day for _, day in group]) for _, group in groups]


def since(day, days):
    return [value for date, value in zip(DATES, days, strict=True) if date >= pd.Timestamp(day)]


def over_cash(days):
    return [day - rate for day, rate in zip(days, CASH, strict=True)]


def sharpe(excess):
    return mean(excess) / stdev(excess) * YEAR**0.5


def sortino(excess):
    return mean(excess) * YEAR**0.5 / mean(min(day, 0) ** 2 for day in excess) ** 0.5


def probabilistic_sharpe(excess):
    daily, skew = mean(excess) / stdev(excess), stats.skew(excess, bias=False)
    kurtosis = stats.kurtosis(excess, fisher=False, bias=False)
    return NormalDist().cdf(daily * ((len(excess) - 1) / (1 - skew * daily + (kurtosis - 1) / 4 * daily**2)) ** 0.5)


def wins(days):
    return [day for day in days if day > 0]


def losses(days):
    return [day for day in days if day < 0]


def win_rate(days):
    return len(wins(days)) / len(wins(days) + losses(days))


def streak(flags):
    return max(len(list(run)) for flag, run in itertools.groupby(flags) if flag)


def twentieths(days):
    return statistics.quantiles(days, n=20, method="inclusive")


BY_HAND = {
    "Risk-Free Rate": lambda days: yearly(CASH),
    "Cumulative Return": total,
    "CAGR﹪": yearly,
    "Sharpe": lambda days: sharpe(over_cash(days)),
    "Prob. Sharpe Ratio": lambda days: probabilistic_sharpe(over_cash(days)),
    "Sortino": lambda days: sortino(over_cash(days)),
    "Volatility (ann.)": lambda days: stdev(days) * YEAR**0.5,
    "Max Drawdown": lambda days: min(underwater(days)),
    "Longest DD Days": lambda days: max(lengths(days)),
    "Avg. Drawdown": lambda days: mean(spell[0] for spell in spells(days)),
    "Avg. Drawdown Days": lambda days: round(mean(lengths(days))),
    "Ulcer Index": lambda days: mean(depth**2 for depth in underwater(days)) ** 0.5,
    "Recovery Factor": lambda days: total(days) / -min(underwater(days)),
    "Calmar": lambda days: yearly(days) / -min(underwater(days)),
    "Daily Value-at-Risk": lambda days: twentieths(days)[0],
    "Expected Shortfall (cVaR)": lambda days: mean(sorted(days)[:40]),
    "Best Day": max,
    "Worst Day": min,
    "Win Days": win_rate,
    "Avg. Win": lambda days: mean(wins(days)),
    "Avg. Loss": lambda days: mean(losses(days)),
    "Payoff Ratio": lambda days: mean(wins(days)) / -mean(losses(days)),
    "Profit Factor": lambda days: sum(wins(days)) / -sum(losses(days)),
    "Tail Ratio": lambda days: twentieths(days)[-1] / -twentieths(days)[0],
    "Max Consecutive Wins": lambda days: streak(day > 0 for day in days),
    "Max Consecutive Losses": lambda days: streak(day < 0 for day in days),
    "Skew": lambda days: stats.skew(days, bias=False),
    "Excess Kurtosis": lambda days: stats.kurtosis(days, bias=False),
    "MTD": lambda days: total(since("2021-06-01", days)),
    "YTD": lambda days: total(since("2021-01-01", days)),
    "3M": lambda days: total(since("2021-03-25", days)),
    "6M": lambda days: total(since("2020-12-25", days)),
    "1Y": lambda days: total(since("2020-06-25", days)),
    "3Y (ann.)": lambda days: yearly(since("2018-06-25", days)),
    **{
        f"{word} {period}": lambda days, pick=pick, period=period: pick(by(period, days))
        for word, pick in (("Best", max), ("Worst", min), ("Win", win_rate))
        for period in ("Month", "Quarter", "Year")
    },
}


def test_every_row_of_the_main_table_is_what_its_label_says(page):
    rows = table_rows(page[: page.index('id="eoy"')])
    for name, by_hand in BY_HAND.items():
        for cell, days in zip(rows.pop(name), (INDEX, BOOK), strict=True):
            check(cell, by_hand(days), name)
    for name, place in (("Max DD Period Start", 1), ("Max DD Date", 2), ("Max DD Period End", 3)):
        assert rows.pop(name) == [f"{spells(days)[0][place]:%Y-%m-%d}" for days in (INDEX, BOOK)]
    line = statistics.linear_regression(over_cash(INDEX), over_cash(BOOK))
    against_the_index = {
        "Correlation": statistics.correlation(INDEX, BOOK),
        "R^2": statistics.correlation(INDEX, BOOK) ** 2,
        "Beta": line.slope,
        "Alpha": line.intercept * YEAR,
        "Information Ratio": sharpe([book - index for book, index in zip(BOOK, INDEX, strict=True)]),
        "Treynor Ratio": (yearly(BOOK) - yearly(CASH)) / line.slope,
    }
    for name, expected in against_the_index.items():
        index_cell, cell = rows.pop(name)
        assert index_cell == "-"
        check(cell, expected, name)
    assert set(rows) == {"Metric", ""}, "a row that this test does not check"


def test_the_tables_of_years_and_of_drawdowns(page):
    rows = table_rows(page[page.index('id="eoy"') :])
    for year, index, book in zip(range(2018, 2022), by("Year", INDEX), by("Year", BOOK), strict=True):
        assert rows[str(year)] == [f"{100 * index:.2f}", f"{100 * book:.2f}", "+" if book > index else "-"]
    assert rows["Started"] == ["Last day", "Drawdown", "Days"]
    worst = [
        (f"{first:%Y-%m-%d}", [f"{last:%Y-%m-%d}", f"{100 * depth:.2f}", str((last - first).days + 1)])
        for depth, first, _, last in spells(BOOK)[:10]
    ]
    assert list(rows.items())[-len(worst) :] == worst


class Figure:
    """A chart of the sheet, read as a reader would: by the labels on its axes."""

    def __init__(self, page, name):
        self.svg = ElementTree.fromstring(re.search(f'<div id="{name}">(.*?)</div>', page, re.DOTALL)[1])

    def words(self, anchor):
        texts = [text for text in self.svg.iterfind(".//{*}text") if f"text-anchor: {anchor}" in text.get("style")]
        return [(text.text, float(text.get("x")), float(text.get("y"))) for text in texts]

    def shapes(self, style):
        paths = [path.get("d") for path in self.svg.iterfind(".//{*}path") if style in path.get("style", "")]
        return [np.array(re.findall(r"([-\d.]+) ([-\d.]+)", path), float) for path in paths]

    def values(self, shape, stretch=np.positive, back=np.positive):
        labels, heights = zip(*((number(text), y - 4) for text, _, y in self.words("end")), strict=True)
        return back(np.polyval(np.polyfit(heights, stretch(labels), 1), shape[:, 1]))

    def places(self, shape):
        labels, across = zip(*((number(text), x) for text, x, _ in self.words("middle")), strict=True)
        return np.polyval(np.polyfit(across, labels, 1), shape[:, 0])


def rolling(measure, *series):
    return [measure(*(days[end - HALF : end] for days in series)) for end in range(HALF, len(DATES) + 1)]


def volatility(days):
    return np.std(days, ddof=1) * YEAR**0.5


def test_each_line_ends_peaks_and_dips_where_its_title_says(page):
    excess = np.array(over_cash(BOOK))
    scale = stdev(INDEX) / stdev(BOOK)
    lines = [
        ("returns", BLUE, curve(BOOK)),
        ("returns", GREY, curve(INDEX)),
        ("log_returns", BLUE, curve(BOOK)),
        ("vol_returns", BLUE, curve([scale * day for day in BOOK])),
        ("daily_returns", BLUE, list(itertools.accumulate(BOOK))),
        ("rolling_beta", BLUE, rolling(lambda *days: np.polyfit(*days, 1)[0], INDEX, BOOK)),
        ("rolling_vol", BLUE, rolling(volatility, BOOK)),
        ("rolling_vol", GREY, rolling(volatility, INDEX)),
        ("rolling_sharpe", BLUE, rolling(lambda days: days.mean() * YEAR / volatility(days), excess)),
        (
            "rolling_sortino",
            BLUE,
            rolling(lambda days: days.mean() / (np.mean(days.clip(max=0) ** 2) / YEAR) ** 0.5, excess),
        ),
        ("dd_periods", "#348dc1", curve(BOOK)),
        ("dd_plot", BLUE, underwater(BOOK)),
    ]
    for name, colour, expected in lines:
        figure = Figure(page, name)
        scales = (np.log1p, np.expm1) if name == "log_returns" else ()
        drawn = figure.values(figure.shapes(f"fill: none; stroke: {colour}")[0], *scales)
        within = 0.004 * np.ptp(expected)
        assert [drawn[0], drawn[-1], max(drawn), min(drawn)] == pytest.approx(
            [expected[0], expected[-1], max(expected), min(expected)], abs=within
        ), name
        for mean_line in figure.shapes("stroke: #ff0000") if colour == BLUE else []:
            assert figure.values(mean_line)[0] == pytest.approx(mean(expected), abs=within), name
    by_month = {"eoy_returns", "monthly_dist", "monthly_heatmap"}
    assert set(re.findall(r'<div id="(\w+)"><svg', page)) == {name for name, _, _ in lines} | by_month


def test_the_worst_drawdowns_are_shaded_and_not_the_longest(page):
    figure, deepest = Figure(page, "dd_periods"), spells(BOOK)[:5]
    assert set(deepest) != set(sorted(spells(BOOK), key=lambda spell: spell[1] - spell[3])[:5])
    ends = figure.shapes("fill: none; stroke: #348dc1")[0][[0, -1], 0]
    days = [np.interp(shade[:, 0], ends, [0, (DATES[-1] - DATES[0]).days]) for shade in figure.shapes("fill: #ff0000")]
    shaded = {(round(min(corners)), round(max(corners))) for corners in days}
    assert shaded == {((first - DATES[0]).days, (last - DATES[0]).days) for _, first, _, last in deepest}


def test_the_charts_of_years_and_months(page):
    bars = Figure(page, "eoy_returns")
    assert [text for text, _, _ in bars.words("middle")] == ["2018", "2019", "2020", "2021"]
    histogram, months = Figure(page, "monthly_dist"), by("Month", BOOK)
    edges = np.linspace(min(months + by("Month", INDEX)), max(months + by("Month", INDEX)), 21)
    for colour, days in ((GREY, INDEX), (BLUE, BOOK)):
        heights = [max(bars.values(bar), key=abs) for bar in bars.shapes(f"fill: {colour}")]
        assert heights == pytest.approx(by("Year", days), abs=1e-4)
        [steps] = histogram.shapes(f"fill: {colour}")
        assert histogram.places(steps)[::2] == pytest.approx(edges, abs=1e-4)
        assert histogram.values(steps)[1:-1:2] == pytest.approx(np.histogram(by("Month", days), edges)[0], abs=1e-3)
    cells = [text for text, _, _ in Figure(page, "monthly_heatmap").words("middle")]
    assert cells[12:] == [f"{100 * month:.2f}" for month in months]


def test_a_book_measured_against_cash_is_set_beside_cash_and_a_loss_stays_a_loss():
    returns = [day - 0.002 for day in BOOK[:300]]
    page = draw(returns, None, CASH[:300])
    rows = table_rows(page)
    assert rows["Metric"] == ["Cash", "Strategy"]
    check(rows["Cumulative Return"][0], total(CASH[:300]))
    check(rows["Recovery Factor"][1], total(returns) / -min(underwater(returns)))
    assert rows["Recovery Factor"][1].startswith("-")
    assert rows["Sharpe"][0] == "-"
    assert not {"Beta", "Information Ratio", "3Y (ann.)"} & set(rows)
    assert not re.search("Equal weight|Rolling Beta|Volatility Matched", page)


@pytest.mark.parametrize(
    ("returns", "index"),
    [
        pytest.param([-0.05, 0.01, 0.0212], [0, 0.01, 0.02], id="the index is flat on a losing first day"),
        pytest.param([-0.10, 0.01, 0.01], [0.01, 0.01, 0.02], id="never recovers from the first day"),
        pytest.param([0, 0, 0], [0.01, -0.02, 0.01], id="in cash"),
        pytest.param([0, 1.5], [0, 0], id="returns that look like prices"),
        pytest.param([0.1, -1, 0], [0, 0.1, 0], id="bust"),
        pytest.param([0.01], [-0.01], id="one day"),
    ],
)
def test_a_short_sheet_is_right_and_not_annualised(returns, index):
    page = draw(returns, index)
    rows = table_rows(page)
    for column, days in enumerate((index, returns)):
        check(rows["Cumulative Return"][column], total(days))
        check(rows["Max Drawdown"][column], min(underwater(days)))
    names = list(rows)
    assert not {"CAGR﹪", "MTD", "YTD", "1Y", "Calmar", "Best Month", "Alpha", "Treynor Ratio"} & set(names)
    assert names.index("Worst Day") < names.index("Scaled to a year, so rough:") < names.index("Sharpe")
    assert not re.search(r"\b(nan|inf)\b", " ".join(cell for row in rows.values() for cell in row))
    assert "&lt;i&gt;沪深&lt;/i&gt; {{300}}" in page
    assert "Simulated data" in page
    assert "QuantStats" in page
    assert not re.search(r'(href|src)="(https?:)?//|onload', page)


def test_a_book_that_only_earned_interest_has_no_sharpe_ratio():
    values = np.cumprod([1e6, *(1 + rate for rate in CASH[:200])])
    page = draw(list(values[1:] / values[:-1] - 1), INDEX[:200], CASH[:200])
    assert table_rows(page)["Sharpe"][1] == "-"
    assert not re.search("Rolling Sharpe|Volatility Matched", page)


def test_any_book_gets_a_file_of_its_own_inside_the_folder():
    assert sheet_path("buy_0.06") == "tearsheets/buy_0.06.html"
    paths = [sheet_path(name) for name in ("../up", "a/b", "a?b", "Mine", "mine", "动量", "x" * 300)]
    assert len({path.lower() for path in paths}) == len(paths)
    assert all(re.fullmatch(r"tearsheets/[\w-]{1,80}\.html", path, re.ASCII) for path in paths)


def test_the_users_matplotlib_and_quantstats_are_left_as_they_were():
    script = """
import sys, matplotlib as mpl, matplotlib.pyplot as plt, pandas as pd
from clusterpick.reports.pages.tearsheet import Sheet, draw_sheet
mpl.use("pdf"); mpl.rcParams["font.size"] = 31; mine = plt.figure()
state = lambda: (dict(mpl.rcParams), mpl.get_backend(), plt.get_fignums(), plt.gcf(), mpl.colors.to_hex("r"))
before, returns = state(), pd.Series([0.01, -0.02] * 40, pd.bdate_range("2020", periods=80))
draw_sheet(Sheet("buy", returns, returns / 2, 252, "", {}))
assert state() == before
assert not {"quantstats", "seaborn", "yfinance", "scipy.stats"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
