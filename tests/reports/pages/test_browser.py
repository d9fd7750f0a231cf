"""The pages in Chromium, used as a reader would use them."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from clusterpick.app import pools
from clusterpick.reports import write_run
from tests.kit.pages import IMAGE, SCRIPT, odd_market
from tests.kit.runs import group_signals, study

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

PATIENCE = 60_000  # milliseconds
CHARTS_ARE_DRAWN = (
    "() => document.querySelector('#stock-rows tr') && shownPlots().every((plot) => plot.data) && !changes.size"
)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs Chromium")
    expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture(scope="module")
def panel():
    return odd_market(120, groups=8)


@pytest.fixture(scope="module")
def run(browser, panel):
    return study(panel, group_signals(panel, every=14), thresholds=(0.001, 0.05), books="buy")


@pytest.fixture(scope="module")
def overview(browser, run, tmp_path_factory):
    """One tab serves every test, since loading plotly is most of their cost."""
    out = tmp_path_factory.mktemp("browser") / "run"
    write_run(run, out, jobs=1)
    yield from open_page(browser, out / "index.html")


def open_page(browser, path):
    page, faults = browser.new_page(viewport={"width": 1280, "height": 900}), []
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    page.goto(path.as_uri())
    page.wait_for_function(CHARTS_ARE_DRAWN)
    yield page
    assert not faults
    assert page.title() != "ran"
    page.close()


@pytest.fixture
def page(overview):
    overview.fill("#search", "")
    overview.select_option("#pool", "")
    return overview


def choose_pool(page, date, threshold):
    page.select_option("#date", f"{date:%Y-%m-%d}")
    page.select_option("#threshold", threshold)
    page.select_option("#pool", "buy")


def buy_pool(run, date, threshold):
    """From the scores alone, highest first."""
    rows = run.signals[(run.signals["as_of"] == date) & (run.signals["score"] > threshold)]
    return list(rows.sort_values("score", ascending=False)["symbol"])


def listed(page, table):
    return page.locator(f"{table} tbody th").all_text_contents()


def pasted(page):
    page.evaluate("document.body.append(Object.assign(document.createElement('textarea'), {id: 'paste'}))")
    page.press("#paste", "ControlOrMeta+V")
    text = page.input_value("#paste")
    page.evaluate("document.getElementById('paste').remove()")
    return text


def hover(page, target, across=0.5):
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    page.mouse.move(box["x"] + across * box["width"], box["y"] + box["height"] / 2, steps=2)
    return box


def test_a_value_is_read_off_a_chart_which_zooms_and_hides_lines(page, run):
    chart = page.locator(".lead .plot")
    first, day, last = run.signals["as_of"].min(), run.returns.index[20], run.returns.index[-1]
    box = hover(page, chart.locator(".nsewdrag"), (day - first) / (last - first))
    grown = (1 + run.returns.loc[:day, "buy_0.05"]).prod()
    expect(chart.locator(".hoverlayer")).to_contain_text(f"{day:%Y-%m-%d}")
    expect(chart.locator(".hoverlayer")).to_contain_text(f"buy_0.05 : {round(grown, 4):g}")

    page.mouse.down()
    page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()
    assert chart.evaluate("plot => plot.layout.xaxis.range[0]") > f"{run.returns.index[18]:%Y-%m-%d}"
    chart.locator(".infolayer .legendtoggle").first.click()
    expect(chart.locator(".scatterlayer .trace")).to_have_count(2)


def test_a_periods_holdings_and_its_largest_loss_are_found(page, run):
    as_of = run.periods["as_of"][1]
    first_day = run.returns.index[run.returns.index > as_of][0]
    page.select_option("#book", "buy_0.05")
    page.select_option("#period", "1")
    expect(page.locator("#period option:checked")).to_contain_text(f"{first_day:%Y-%m-%d} to")
    held = run.holdings.query("book == 'buy_0.05' and date == @first_day and symbol != ''")
    profits = run.profits.query("book == 'buy_0.05' and as_of == @as_of")
    worst = profits.loc[profits["profit"].idxmin()]
    loss = f"{worst['profit']:,.0f}".replace("-", "−")
    expect(page.locator("#period-total")).to_contain_text(f"held {len(held)} stocks")
    expect(page.locator("#period-total")).to_contain_text(f"largest loss was {worst['symbol']}, {loss}.")
    assert listed(page, "#by-stock")[0] == worst["symbol"]
    page.locator("#by-stock").get_by_role("button", name="Weight").dblclick()
    assert set(listed(page, "#by-stock")[: len(held)]) == set(held["symbol"])
    by_sector = profits.merge(run.stocks).groupby("sector")["profit"].sum()
    assert listed(page, "#by-sector") == list(by_sector.sort_values().index)
    expect(page.locator(".book:visible .plot .scatterlayer").first).to_be_attached()
    expect(page.locator(".book:visible")).to_contain_text("buy_0.05 over the whole run")


def test_a_pool_is_copied_whole(page, run):
    date = run.periods["as_of"][0]
    pool = buy_pool(run, date, 0.001)
    choose_pool(page, date, "0.001")
    assert len(pool) > 50
    assert listed(page, "#stock-rows") == pool
    as_text = [f"'{symbol}" if symbol.startswith("=") else symbol for symbol in pool]
    page.click("#copy-symbols")
    assert pasted(page).split("\n") == as_text
    page.click("#copy-table")
    heading, *rows = (line.split("\t") for line in pasted(page).split("\n"))
    scores = run.signals[run.signals["as_of"] == date].set_index("symbol")["score"][pool]
    assert [row[0] for row in rows] == as_text
    assert [float(row[heading.index("Score")]) for row in rows] == pytest.approx(list(scores), rel=1e-5)
    assert "Return in the observation window" in heading
    assert page.locator("#stock-rows tbody td:last-child").first.inner_text().count(", ") == 3


def test_a_stock_says_why_it_is_in_its_pool_and_keeps_the_keyboard(page, run):
    date = run.periods["as_of"][2]
    choose_pool(page, date, "0.05")
    link = page.locator("#stock-rows tbody th button").first
    link.press("Enter")
    expect(page.locator("#stock")).to_be_focused()
    expect(page.locator("#stock")).to_contain_text("is above +5%, so it is in the buy pool")
    clusters = run.signals[run.signals["as_of"] == date].set_index("symbol")["cluster"]
    assert set(listed(page, "#stock .grid > :first-child")) == set(
        clusters.index[clusters == clusters[link.inner_text()]]
    )
    page.keyboard.press("Escape")
    expect(link).to_be_focused()


def test_the_map_follows_the_date_and_names_that_hold_html_stay_text(page, run):
    date = run.periods["as_of"][1]
    page.select_option("#date", f"{date:%Y-%m-%d}")
    page.wait_for_function(CHARTS_ARE_DRAWN)
    scores = run.signals[run.signals["as_of"] == date].set_index("symbol")["score"]
    for symbol in (SCRIPT, "<b>$x$</b>"):
        hover(page, page.locator("#map .slice", has_text=symbol).locator(".surface"))
        label = page.locator("#map .hoverlayer")
        expect(label).to_contain_text(f"{symbol} · {IMAGE}")
        expect(label).to_contain_text(f"Score {scores[symbol]:+.2%}".replace("-", "−"))
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#stock h3")).to_contain_text("<b>$x$</b> on")
    sectors = page.locator(".book:visible .chart", has_text="Weight in each sector")
    hover(page, sectors.locator(".nsewdrag"))
    expect(sectors.locator(".hoverlayer")).to_contain_text(IMAGE)
    assert page.locator("img").count() == 0


def test_printed_on_a4_nothing_overlaps_or_is_cut_off(page, run, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    choose_pool(page, run.periods["as_of"][0], "0.001")
    page.pdf(path=tmp_path / "run.pdf", format="A4")
    command = ["pdftotext", "-bbox", tmp_path / "run.pdf", "-"]
    sheets = ElementTree.fromstring(subprocess.run(command, capture_output=True, check=True).stdout).findall(
        ".//{*}page"
    )
    for sheet in sheets:
        boxes = [[float(word.get(edge)) for edge in ("xMin", "yMin", "xMax", "yMax")] for word in sheet]
        middles = [((left + right) / 2, (top + bottom) / 2) for left, top, right, bottom in boxes]
        for (left, top, right, bottom), word in zip(boxes, sheet, strict=True):
            assert sum(left < x < right and top < y < bottom for x, y in middles) <= 1, word.text
            assert right < float(sheet.get("width")) - 20, word.text
    printed = {word.text for sheet in sheets for word in sheet}
    assert {symbol for symbol in buy_pool(run, run.periods["as_of"][0], 0.001) if symbol.startswith("S")} <= printed


def test_on_a_phone_tables_say_that_they_scroll_and_keep_their_first_heading(page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
    results = page.locator("#results ~ .scroll").first
    expect(results).to_have_class("scroll wide")
    assert "Scroll sideways" in results.evaluate("box => getComputedStyle(box, '::before').content")
    results.evaluate("box => box.scrollLeft = 300")
    edges = [results.locator(cell).first.bounding_box()["x"] for cell in ("thead th", "tbody th")]
    assert edges == [pytest.approx(results.bounding_box()["x"], abs=1)] * 2
    page.set_viewport_size({"width": 1280, "height": 900})


def test_back_from_a_tear_sheet_shows_the_stocks_of_the_chosen_date(page, run):
    date = run.periods["as_of"][1]
    choose_pool(page, date, "0.05")
    page.get_by_role("link", name="buy_0.05").first.click()
    expect(page.locator("h1")).to_have_text("Tear-sheet: buy_0.05")
    page.go_back()
    expect(page.locator("#stock-rows tbody th")).to_have_text(buy_pool(run, date, 0.05))
    assert [page.input_value(control) for control in ("#date", "#pool")] == [f"{date:%Y-%m-%d}", "buy"]


def test_the_pools_page_opens_on_the_buy_list_and_says_why_a_member_is_left_out(browser, panel, tmp_path):
    left_out = panel.symbols[20]
    options = {"model": "none", "train": "1m", "observe": "1m", "score": "volatility", "top": 7, "exclude": left_out}
    table = pools(prices=panel, out=tmp_path / "pools", **options)
    for page in open_page(browser, tmp_path / "pools" / "index.html"):
        assert listed(page, "#stock-rows") == list(table.nlargest(7, "score")["symbol"])
        expect(page.locator("#pool-list")).to_be_in_viewport()
        expect(page.locator("#stock-rows thead")).to_contain_text("Daily volatility in the 1m before the signal")
        page.locator("#stock-rows tbody th button").nth(2).click()
        expect(page.locator("#stock")).to_contain_text("number 3 from the top")
        page.fill("#search", left_out)
        expect(page.locator("#stock")).to_contain_text(f"{left_out} was not eligible")
        expect(page.locator("#stock")).to_contain_text("exclude")
