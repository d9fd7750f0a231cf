import csv
import json
import re
import shutil
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest

from clusterpick.reports import Run, load_run, redraw_run, write_run
from clusterpick.reports.description import describe
from clusterpick.reports.pages.overview import draw_overview
from clusterpick.strategies import TradingSettings
from clusterpick.support import InputError
from tests.kit.pages import odd_market, read_page, without_scripts
from tests.kit.runs import group_signals, study, table_rows
from tests.kit.trading import GAP, market, picks


@pytest.fixture(scope="module")
def run():
    panel = odd_market(21, groups=4)
    first, *others = group_signals(panel, every=2)
    signals = [replace(first, elbow=np.array([[2, 9.0, 0], [4, 3.0, 1], [8, 2.0, 0]])), *others]
    options = {"model": "sectors", "frictionless": True, "prices": "/home/ann/private/closes.csv"}
    description = describe(panel, TradingSettings(frictionless=True), options)
    index = pd.Series(range(100, 100 + len(panel.dates)), panel.dates, dtype=float, name="<i>Wide</i> 50")
    extras = {"description": replace(description, data_hash="abc"), "index": index}
    return study(panel, signals, thresholds=0.01, frictionless=True, extras=extras)


@pytest.fixture(scope="module")
def written(run, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "run"
    write_run(run, out, config="seed = 0\n", jobs=1)
    return out


@pytest.fixture
def folder(written, tmp_path):
    return shutil.copytree(written, tmp_path / "run")


def page(folder, name="index.html"):
    return read_page(folder / name)


def test_the_files_have_their_documented_columns(written, run):
    def header(name):
        return page(written, name).partition("\n")[0]

    assert header("returns.csv") == "date,buy_0.01,sell_0.01,equal_weight"
    assert header("signals.csv") == "as_of,symbol,cluster,observed_return,cluster_return,score,rank,value,peer_value"
    assert header("orders.csv") == "book,date,symbol,side,ordered,filled,price,fees,reason"
    assert header("holdings.csv") == "book,date,symbol,shares,price,value,weight"
    assert {"book", "total_return", "p_value"} < set(header("summary.csv").split(","))
    assert page(written, "returns.csv").splitlines()[1].startswith("2020-01-30,")
    assert page(written, "config.toml") == "seed = 0\n"
    assert [path.name for path in (written / "tearsheets").iterdir()] == ["buy_0.01.html"]
    facts = json.loads(page(written, "run.json"))
    assert (facts["data_hash"], facts["verdict"], facts["clusterpick_format"]) == ("abc", run.verdict, 2)
    assert (facts["audit"][0]["date"], len(facts["audit"])) == ("2020-02-26", 22)


def test_a_run_reads_back_as_it_was_written(written, run):
    loaded = load_run(str(written))
    assert (loaded.verdict, loaded.settings, loaded.description) == (run.verdict, run.settings, run.description)
    for table in fields(Run):
        if table.type is pd.DataFrame:
            ours, theirs = (getattr(each, table.name) for each in (run, loaded))
            assert ours.to_csv(index=table.name == "returns") == theirs.to_csv(index=table.name == "returns")


def test_the_pages_are_drawn_again_from_the_folder_alone(folder, written):
    (folder / "index.html").unlink()
    shutil.rmtree(folder / "tearsheets")
    redraw_run(folder, jobs=1)
    for name in ("index.html", "tearsheets/buy_0.01.html"):
        assert (folder / name).read_bytes() == (written / name).read_bytes()


def test_another_books_sheets_join_the_run(folder):
    redraw_run(folder, book="sell", jobs=1)
    links = set(re.findall(r'href="(tearsheets/[^"]+)"', page(folder)))
    assert links == {"tearsheets/buy_0.01.html", "tearsheets/sell_0.01.html"}
    assert links < set(json.loads(page(folder, "run.json"))["files"])
    with pytest.raises(InputError, match="this run traded buy, sell"):
        redraw_run(folder, book="tilt")


@pytest.mark.parametrize(
    ("name", "text"),
    [("orders.csv", None), ("summary.csv", "book\n"), ("returns.csv", ""), ("evidence/nulls.csv", "a,b\n1,2\n")],
)
def test_a_damaged_folder_is_refused_and_left_as_it_is(folder, written, name, text):
    (folder / name).unlink()
    if text is not None:
        (folder / name).write_text(text)
    with pytest.raises(InputError, match=r"(missing|damaged).*backtest --config"):
        redraw_run(folder, jobs=1)
    assert page(folder) == page(written)


@pytest.mark.parametrize("name", ["index.html", "tearsheets/buy_0.01.html"])
def test_every_page_carries_the_labels_and_loads_nothing(written, name):
    text = page(written, name)
    for label in ("Simulated data", "Survivorship bias", "Hindsight", "Frictionless", "No adjusted close."):
        assert label in text
    assert not re.search(r'(href|src)="(https?:)?//', text)


def test_the_overview_shows_the_papers_table_and_the_published_index(written, run):
    rows = table_rows(page(written))
    assert rows["To buy"] == [f"{(1 + run.returns['buy_0.01']).prod():.4f}"]
    assert rows["Average (equal weight)"] == [f"{(1 + run.returns['equal_weight']).prod():.4f}"]
    assert rows["<i>Wide</i> 50"] == [f"{175 / 120:.4f}"]
    against = table_rows(page(written).partition("<h3>Against &lt;i&gt;Wide")[2])
    index = 1 / np.arange(120, 175)
    assert against["Book"][:4] == ["Total return", "Return of <i>Wide</i> 50", "Difference", "Beta"]
    beta = np.polyfit(index, run.returns["buy_0.01"], 1)[0]
    assert against["buy_0.01"][3] == f"{beta:,.2f}".replace("-", "−")
    assert "Return a year" not in page(written)
    assert "the ring is the elbow" in page(written)
    assert run.verdict in run._repr_html_()
    assert run.verdict in repr(run)


def test_users_text_stays_text(written):
    text = page(written)
    assert "<script>document.title" not in (written / "index.html").read_text(encoding="utf-8")
    assert "<img" not in text
    assert "<b>9%" not in text
    for path in written.rglob("*.csv"):
        for row in csv.reader(path.read_text(encoding="utf-8").splitlines()):
            assert not any(re.match(r"[=+@]|-\D", cell) for cell in row), path


@pytest.mark.parametrize("name", ["index.html", "tearsheets/buy_0.01.html"])
def test_a_page_names_files_without_their_folders(written, name):
    assert "/home/ann" not in (written / name).read_text(encoding="utf-8")
    assert table_rows(page(written))["prices"] == ["closes.csv"]


def test_every_table_of_the_overview_links_to_a_file_of_the_run(written):
    text = page(written)
    assert len(re.findall(r'</table></div><p class="source"><a href', text)) == text.count("</table>") > 15
    for link in re.findall(r'href="([^"#:]+)"', text):
        assert (written / link).is_file(), link


def test_a_run_of_one_day_in_cash_is_written_and_says_so(tmp_path):
    panel = market({"A": [10, 11], "B": [10, 9]})
    run = study(panel, [picks(panel, 0, sell="AB")], thresholds=0.5, books="buy")
    write_run(run, tmp_path / "run", config="", jobs=1)
    assert "every book stayed in cash" in run.verdict
    assert "Held cash" in page(tmp_path / "run")
    assert "Held cash" in page(tmp_path / "run", "tearsheets/buy_0.5.html")
    assert without_scripts(draw_overview(load_run(tmp_path / "run"), {"buy_0.5"})) == page(tmp_path / "run")


@pytest.mark.filterwarnings("error")
def test_the_overview_survives_a_bust_and_a_period_without_stocks():
    panel = market({"A": [10, 10, 10, 10, GAP, 10], "B": [10, 10, 40, 40, 40, 40]})
    signals = [picks(panel, 0, "A", "B"), picks(panel, 2), picks(panel, 3, "A", "B")]
    run = study(panel, signals, thresholds=0.5, books="long_short,tilt")
    text = without_scripts(draw_overview(run, ()))
    assert run.summary["total_return"][0] == -1
    assert "long_short_0.5 lost its whole account" in text
    assert not re.search(r"\b(nan|inf|None)\b", text)
