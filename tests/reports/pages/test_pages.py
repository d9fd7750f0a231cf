"""What the pages say for each kind of score, book and command."""

import json
import re

import numpy as np
import pytest

from clusterpick.app import backtest, compare, pools, report, sweep
from clusterpick.feeds import simulate_market
from clusterpick.reports.pages import packing
from clusterpick.reports.pages.overview import draw_overview
from clusterpick.reports.pages.tearsheet import sheet_for
from clusterpick.support import InputError
from tests.kit.command_line import run_command
from tests.kit.pages import read_page, without_scripts
from tests.kit.runs import table_rows

PANEL = simulate_market(24, "2020-01-01", "2020-08-31", groups=4)
OPTIONS = {"prices": PANEL, "model": "ward", "clusters": 4, "train": "2m", "observe": "1m", "jobs": 1}


def run_of(**options):
    return backtest(start="2020-06-01", **OPTIONS | options)


@pytest.fixture(scope="module")
def run():
    return run_of(thresholds=0.02, books="buy,long_short", risk_free=0.05)


def chart(page, title):
    """The last value of each line of a chart."""
    figure = json.loads(re.search(f'<figcaption>{title}.*?json">(.*?)</script>', page, re.DOTALL)[1])
    return {trace["name"]: trace["y"][-1] for trace in figure["data"]}


def signed(value):
    return f"{value:+.2%}".replace("-", "−")


def test_a_books_lead_is_the_same_in_the_table_and_the_chart_and_cash_earns_the_rate(run):
    page, totals = draw_overview(run, ()), (1 + run.returns).prod() - 1
    cash = (1 + run.risk_free["rate"]).prod() - 1
    assert cash == pytest.approx(0.05 / 4, rel=0.1)
    rows = table_rows(without_scripts(page))
    for title, book, benchmark in (
        ("To buy", "buy_0.02", totals["equal_weight"]),
        ("Long-short", "long_short_0.02", cash),
    ):
        assert chart(page, f"{title}: return so far")[book] == pytest.approx(totals[book] - benchmark, abs=1e-6)
        assert rows[book][rows["Book"].index("Less its benchmark's")] == signed(totals[book] - benchmark)
    sheet = sheet_for(run, "long_short_0.02")
    assert (sheet.index, list(sheet.cash)) == (None, list(run.risk_free["rate"]))


def test_the_words_of_the_verdict_are_explained_before_it_and_its_causes_follow(run):
    before, _, after = without_scripts(draw_overview(run, ())).partition('id="verdict"')
    assert all(f"<b>{word}</b>" in before for word in ("the rule", "threshold", "book"))
    sums = run.attribution.query("book == 'buy_0.02'").sum(numeric_only=True)
    parts = table_rows(after.partition('id="why"')[2])
    shown = dict(zip(parts["Book"], parts["buy_0.02"], strict=True))
    assert shown["Within clusters"] == signed(sums["within"])
    assert shown["Excess before costs"] == signed(sums[["between", "within", "trading", "cash"]].sum())
    assert shown["Excess after costs"] == signed(sums["excess"])
    assert [cells[0] for cells in map(table_rows(after.partition('id="groups"')[2]).get, ["Book", "buy_0.02"])] == [
        "Ranked within",
        "clusters",
    ]


def test_a_notebook_gets_the_same_figures(run):
    figures, page = run.figures("buy_0.02", as_of="2020-07-15"), draw_overview(run, ())
    assert {line.name: line.y[-1] for line in figures["growth"].data} == chart(page, "To buy: growth")
    assert figures["attribution"].data[0].y[-1] == pytest.approx(
        run.attribution.query("book == 'buy_0.02'")["excess"].sum(), abs=1e-6
    )
    [tiles], scores = figures["map"].data, run.signals[run.signals["as_of"] == "2020-06-30"].set_index("symbol")
    coloured = {label: colour for label, colour in zip(tiles.labels, tiles.marker.colors, strict=True) if label}
    assert coloured == scores["score"].to_dict()
    assert len(set(tiles.parents) - {""}) == scores["cluster"].nunique()
    with pytest.raises(InputError, match=r"Choose one of buy_0\.02"):
        run.figures("sell")
    with pytest.raises(InputError, match="no signal on or before"):
        run.figures(as_of="2019-01-01")


def best_three(signal, holdings):
    return signal.scores.head(3) * 0 + 1 / 3


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({"top": 3, "cash": 150}, ["top and the bottom of the ranking", "top3", "were unaffordable"], ["hreshold<"]),
        (
            {"books": "neutral", "score": "liquidity"},
            ["log of money traded in the 1m", "Neutral: growth"],
            ["Tables 5"],
        ),
        ({"books": [best_three], "ranked": True}, ["percentile rank by return", "A book of your own"], ["Tables 5"]),
        ({"score": PANEL.wide(), "peers": "weighted"}, ["weighted basket of peers", "top10pct"], ["its return in"]),
    ],
    ids=["top", "neutral", "own book", "own score"],
)
def test_the_words_fit_the_score_and_the_book(options, said, unsaid):
    page = without_scripts(draw_overview(run_of(**options), ()))
    assert [words for words in said if words not in page] == []
    assert [words for words in unsaid if words in page] == []
    assert not re.search(r"\b(nan|inf|None)\b", page)


def test_a_run_too_large_for_a_page_shows_its_latest_periods(run, monkeypatch):
    monkeypatch.setattr(packing, "MOST_ROWS", 1)
    page = without_scripts(draw_overview(run, ()))
    assert "leaves out the first 2 signals" in page
    assert "leaves out the first 2 periods" in page
    assert re.findall(r"<option[^>]*>(2020.*?)<", page) == ["2020-08-03 to 2020-08-31", "2020-07-31"]


def test_runs_are_set_side_by_side_with_the_settings_in_which_they_differ(run, tmp_path):
    other = run_of(thresholds=0.02, books="buy", risk_free=0.05, direction="reversal", out=tmp_path / "other")
    report(run, tmp_path / "other", out=tmp_path / "both")
    drawn = (tmp_path / "both" / "index.html").read_text(encoding="utf-8")
    rows = table_rows(without_scripts(drawn))
    assert rows["direction"] == ["momentum", "reversal"]
    assert "train" not in rows
    assert "Simulated data" in drawn
    grown = [(1 + each.returns["buy_0.02"]).prod() for each in (run, other)] + [
        (1 + run.returns["equal_weight"]).prod()
    ]
    assert list(chart(drawn, "buy_0.02: growth").values()) == pytest.approx(grown, abs=1e-6)
    report(tmp_path / "both")
    assert (tmp_path / "both" / "index.html").read_text(encoding="utf-8") == drawn

    for runs, options, message in [
        ([run, tmp_path / "other"], {"out": tmp_path / "other"}, "would be replaced"),
        ([run, other], {"books": "buy"}, "tear-sheets of one run"),
        ([tmp_path / "other"], {"out": tmp_path / "new"}, "--out is for several runs"),
        ([tmp_path / "both"], {"books": "buy"}, "has no tear-sheets"),
        ([], {}, "needs one run folder"),
    ]:
        with pytest.raises(InputError, match=message):
            report(*runs, **options)


def test_a_sweeps_chart_ends_where_its_sentence_does_and_its_page_has_the_fixed_settings(tmp_path):
    grid = {"direction": ["momentum", "reversal"]}
    swept = sweep(start="2020-05-01", hold="1w", refit="6m", thresholds=0.02, grid=grid, out=tmp_path, **OPTIONS)
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    earned = np.prod(1 + swept.choices["return"]) - 1
    assert f"{earned:+.2%}" in page
    assert chart(page, "Growth of 1")["Chosen on the past"] == pytest.approx(1 + earned, abs=1e-6)
    assert table_rows(without_scripts(page))["hold"] == ["1w"]
    assert "Simulated data" in page
    assert "Simulated data" in swept._repr_html_()


def test_the_compare_page_names_its_market(tmp_path):
    found = compare(prices=PANEL, models="ward,kmeans", train="2m", observe="1m", clusters=4, jobs=1, out=tmp_path)
    assert "<h1>Simulated market: clustering methods" in read_page(tmp_path / "index.html")
    assert repr(found).startswith("Simulated data. ")
    assert f"they explain {found.hedges['variance_explained'].max():.1%} of a stock's variance" in found.verdict


def test_the_shares_and_the_buy_list_open_on_the_same_pool(tmp_path):
    pools(thresholds=[0.005, 0.01, 0.02], cash=100_000, out=tmp_path, **OPTIONS)
    page = read_page(tmp_path / "index.html")
    assert re.findall("<details open><summary>(.*?)<", page) == ["buy_0.01"]
    assert "<option selected>0.01<" in page


def test_drawing_again_prints_the_labels(tmp_path):
    compare(prices=PANEL, models="ward", train="2m", observe="1m", clusters=4, jobs=1, out=tmp_path)
    status, printed = run_command("report", tmp_path)
    assert (status, "Simulated data. " in printed) == (0, True)
