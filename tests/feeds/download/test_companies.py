"""Tickers that are renamed, and tickers that pass to another company."""

import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds import fetch_prices, stored_panel, stored_renames
from clusterpick.feeds.download import lists, members
from clusterpick.feeds.download.companies import names_agree
from clusterpick.feeds.download.store import Store
from tests.kit.vendors import invented_bars

FIRST, TODAY = "2024-01-02", "2024-06-28"
STEADY = invented_bars(["ZZZ"], seed=9)
OLD = invented_bars(["AAA"], last="2024-02-29", seed=1)


@pytest.fixture
def load(tmp_path):
    return lambda **more: stored_panel("sp500", FIRST, TODAY, store=tmp_path, **more)


def spells(*rows):
    return pd.DataFrame([*rows, ("ZZZ", "2020-01-01", None, "")], columns=["symbol", "start", "end", "name"])


def closes(panel, symbol):
    return panel.to_frame().query("symbol == @symbol")["close"].tolist()


def reused(panel):
    return " ".join(panel.findings.loc[panel.findings["kind"] == "reused", "detail"])


def test_a_member_under_its_old_tickers_gets_the_history_of_todays(serve, load, tmp_path):
    bars = invented_bars(["NEW", "OLD"])  # the oldest ticker now belongs to another company
    vendors = serve(pd.concat([bars, STEADY]))
    vendors.events = [("2024-05-01", "ticker_change", "MID", "NEW"), ("2024-03-01", "ticker_change", "OLD", "MID")]
    own = spells(
        ("OLD", FIRST, "2024-03-01", ""), ("MID", "2024-03-01", "2024-05-01", ""), ("NEW", "2024-05-01", None, "")
    )
    panel = load(members=own.drop(columns="name"))
    assert list(panel.symbols) == ["NEW", "ZZZ"]
    assert panel.member.all()
    assert stored_renames("sp500", store=tmp_path)[["old", "new"]].to_numpy().tolist() == [
        ["OLD", "MID"],
        ["MID", "NEW"],
    ]
    assert list(load(members=pd.DataFrame({"symbol": ["OLD"]})).symbols) == ["OLD"]


def test_a_list_from_before_a_change_of_ticker_follows_it(serve, load):
    serve(pd.concat([invented_bars(["NEW", "OLD"]), STEADY])).events = [("2024-03-01", "ticker_change", "OLD", "NEW")]

    def stocks(*rows):
        return list(load(members=spells(*rows).drop(columns="name")).symbols)

    assert stocks(("OLD", FIRST, None, "")) == ["NEW", "ZZZ"]
    assert stocks(("OLD", "2024-04-01", None, "")) == ["OLD", "ZZZ"]
    assert stocks(("OLD", FIRST, None, ""), ("NEW", FIRST, None, "")) == ["NEW", "OLD", "ZZZ"]


def test_two_companies_that_stop_in_one_month_both_keep_their_bars(serve, tmp_path):
    days = ("2024-06-26", "2024-06-27", TODAY)
    companies = [invented_bars(["AAA"], last=day, seed=seed) for seed, day in enumerate(days)]
    for day, bars in zip(days, companies, strict=True):
        serve(pd.concat([bars, STEADY])).close(day)
        fetch_prices("sp500", FIRST, symbols=["AAA", "ZZZ"], store=tmp_path)
    store = Store("sp500", tmp_path)
    stored = [store.history(name)["close"].tolist() for name in (*store.status("AAA").former_owners, "AAA")]
    assert stored == [bars["close"].tolist() for bars in companies]


@pytest.mark.parametrize("newcomers_first_day", [FIRST, "2024-06-03"])
def test_a_stored_company_keeps_its_bars_when_its_ticker_passes_on(serve, load, tmp_path, newcomers_first_day):
    serve(pd.concat([OLD, STEADY])).close("2024-02-29")
    fetch_prices("sp500", FIRST, symbols=["AAA", "ZZZ"], store=tmp_path)
    newcomer = invented_bars(["AAA"], first=newcomers_first_day, seed=2)
    serve(pd.concat([newcomer, STEADY]))
    for _ in range(2):
        panel = load(members=pd.DataFrame({"symbol": ["AAA", "ZZZ"]}))
        assert closes(panel, "AAA") == OLD["close"].tolist()
        assert "AAA passed to another company after 2024-02-29" in reused(panel)

    both = spells(("AAA", FIRST, "2024-03-01", ""), ("AAA", "2024-06-10", None, "")).drop(columns="name")
    panel = load(members=both, offline=True)
    assert (closes(panel, "AAA-202402"), closes(panel, "AAA")) == (OLD["close"].tolist(), newcomer["close"].tolist())
    assert list(panel.symbols[panel.member[0]]) == ["AAA-202402", "ZZZ"]
    assert list(panel.symbols[panel.member[-1]]) == ["AAA", "ZZZ"]
    assert Store("sp500", tmp_path).symbols() == ["AAA", "ZZZ"]


def test_a_holding_is_not_valued_at_the_prices_of_its_tickers_new_owner(serve, load):
    old, listed = invented_bars(["AAA"], last="2024-06-27", seed=1), spells(("AAA", FIRST, None, ""))
    serve(pd.concat([old, STEADY]), listed).close("2024-06-27")
    load()
    newcomer = invented_bars(["AAA"], seed=2)
    serve(pd.concat([newcomer, STEADY]), listed)
    assert closes(load(also=["AAA"]), "AAA") == old["close"].tolist()
    panel = load()
    assert closes(panel, "AAA") == newcomer["close"].tolist()
    assert panel.member[-2:, :2].tolist() == [[False, True], [True, False]]


@pytest.mark.parametrize(
    ("name_today", "is_listed_as_gone", "is_priced"),
    [("Acme Anvils, Inc.", False, True), ("Borealis Mining", False, False), (None, True, False), (None, False, True)],
)
def test_a_first_download_gives_a_former_member_no_strangers_prices(
    serve, load, name_today, is_listed_as_gone, is_priced
):
    vendors = serve(pd.concat([invented_bars(["AAA"]), STEADY]), spells(("AAA", FIRST, "2024-03-01", "Acme Corp.")))
    vendors.names["AAA"] = name_today
    if is_listed_as_gone:
        vendors.events = [("2024-03-01", "delisting", "AAA", "")]
    panel = load()
    assert ("AAA" in panel.symbols, bool(reused(panel))) == (is_priced, not is_priced)
    assert ("unpriced" in set(panel.findings["kind"])) == (not is_priced)


def test_of_two_members_with_one_ticker_only_todays_has_prices(serve, load):
    listed = spells(("AAA", FIRST, "2024-03-01", "Acme Corp."), ("AAA", "2024-06-03", None, "Borealis"))
    serve(pd.concat([invented_bars(["AAA"]), STEADY]), listed).names["AAA"] = "Borealis Mining"
    panel = load()
    assert panel.dates[panel.member[:, 0]][0] == pd.Timestamp("2024-06-03")


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Pacific Gas & Electric Company", "PG&E Corporation", True),
        ("J. B. Hunt", "J.B. Hunt Transport Services, Inc.", True),
        ("National Oilwell Varco", "NOV Inc.", True),
        ("Amoco", "AutoNation, Inc.", False),
        ("Alder Financial Group", "Birch Financial Group", False),
        ("", "Birch", None),
    ],
)
def test_names(one, other, expected):
    assert names_agree(one, other) is expected


@pytest.mark.parametrize(
    ("market", "size", "symbol", "day"),
    [
        ("sp500", 500, "META", "2015-06-30"),
        ("nasdaq100", 100, "BKNG", "2015-06-30"),
        ("csi300", 300, "600549.SH", "2015-06-30"),  # its start is blank
        ("csi500", 500, "600008.SH", "2015-06-30"),
    ],
)
def test_the_real_lists(serve, shared, tmp_path, market, size, symbol, day):
    vendors, folder, store = serve(STEADY), shared / "samples/lists", Store(market, tmp_path)
    vendors.close("2026-12-31")
    vendors.faults["dated"] = (200, (folder / f"{market}.csv").read_bytes())
    vendors.faults["events"] = (200, (folder / "events_us.csv").read_bytes())
    assert lists.refresh(store, lists.HISTORY, pd.Timestamp("2026-12-31")) is None
    listed, _ = members.index_members(store)
    days = pd.date_range("2012", "2026-12-31", freq="QE")
    counts = [(~(listed["start"] > each) & ~(listed["end"] <= each)).sum() for each in days]
    np.testing.assert_allclose(counts, size, atol=12)  # share classes count as members of their own
    assert symbol in set(listed["symbol"][~(listed["start"] > day) & ~(listed["end"] <= day)])
    if store.market.renames:
        renames = stored_renames(market, store=tmp_path).set_index("old")["new"]
        assert renames[["FB", "WLP", "ANTM", "BK"]].tolist() == ["META", "ANTM", "ELV", "BNY"]
        assert "XON" not in renames  # a merger is no change of ticker
