"""A manual account from day to day: what it prints, and its books against an independent ledger."""

import json

import pytest

from clusterpick.app import (
    paper_run,
    paper_status,
)
from tests.kit.command_line import run_command
from tests.kit.manual_account import (
    BOUGHT,
    FRIDAY,
    THURSDAY,
    record,
)
from tests.kit.owner import live_with
from tests.kit.paper import SYMBOLS, bars_of, history, new_account, panel_of
from tests.kit.vendors import with_event


def test_the_evening_is_printed_and_json_says_the_same(account):
    record(account, BOUGHT)
    paper_run(account, THURSDAY)
    record(account, f"{FRIDAY},A,buy,10,14,0")
    day = json.loads(run_command("paper", "run", account, "--as-of", FRIDAY, "--dry-run", "--json")[1])
    assert (day["session"], day["profit"], day["next_rebalance"]) == (FRIDAY, pytest.approx(60), "2021-03-17")
    assert [order["reason"].split(";")[0] for order in day["orders"]] == ["no longer picked", "new pick"]
    printed = run_command("paper", "run", account, "--as-of", FRIDAY)[1]
    index = (14 / 12 + 25 / 20) / (13 / 12 + 1) - 1
    assert f"The day's profit: +60.00 ({60 / 1252:+.2%}); equal-weight index {index:+.2%}." in printed
    for words in ("Fills:", "no longer picked", "Next rebalance: at the close of 2021-03-17", "Survivorship bias"):
        assert words in printed
    status = json.loads(run_command("paper", "status", account, "--json")[1])
    assert (status["positions"][0]["cost"], len(status["fill_costs"])) == (pytest.approx(868), 2)
    assert "more than the built-in broker's" in run_command("paper", "status", account)[1]


@pytest.mark.parametrize("market", ["sp500", "csi300"])
def test_a_month_of_real_life_agrees_with_a_ledger_to_the_cent(tmp_path, market):
    bars = bars_of(market, last="2024-04-26")
    for number, symbol in enumerate(SYMBOLS[market]):
        bars = with_event(bars, symbol, "2024-04-02", dividend=0.35)
        bars = with_event(bars, symbol, "2024-04-10", split=2 if number % 2 else 1.5)
    account, panel = new_account(tmp_path / "account", market=market, broker="manual", cash=5e5), panel_of(bars, market)
    sessions = panel.dates[panel.dates >= "2024-03-22"]
    real = live_with(account, bars, panel, sessions, cash=5e5, threshold=0.01, lot=100 if market == "csi300" else 1)
    assert real.splits
    assert paper_status(account).closed
    result = history(account, panel)[1]
    assert result.daily["value"].tolist() == pytest.approx(list(real.values.values())[1:], abs=0.005)
    assert (1 + result.returns["buy_0.01"]).prod() == pytest.approx(real.growth)
