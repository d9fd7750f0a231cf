"""What release 0.1.0 stored opens whole. The files in stored/ came from make.py, and must never be made again."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from clusterpick.app import paper_run, paper_status
from clusterpick.feeds import stored_panel
from clusterpick.reports import load_run, read_study
from tests.kit.alpaca import KEY, SECRET, FakeAlpaca
from tests.kit.command_line import run_command

STORED = Path(__file__).parent / "stored"
EXPECTED = json.loads((STORED / "expected.json").read_text(encoding="utf-8"))
ACCOUNTS = {"account": "sp500", "china_account": "csi300", "unnamed_market_account": "csi300"}
NEXT_SESSION, NEXT_REBALANCE, AFTER_IT = "2024-04-15", "2024-04-19", "2024-04-23"


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


def prices(stored, market):
    return stored_panel(market, "2024-01-02", "2024-05-31", store=stored / "store", offline=True)


def as_written(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def assert_holds(table, written, name):
    """Every cell of `written`, a table of text, is in `table`. Later releases may add columns."""
    assert len(table) == len(written), name
    for column, cells in written.items():
        found = table[column]
        if pd.api.types.is_datetime64_any_dtype(found):
            found = found.dt.strftime("%Y-%m-%d")
        if pd.api.types.is_numeric_dtype(found) and not pd.api.types.is_bool_dtype(found):
            numbers = [float(cell or "nan") for cell in cells]
            assert found.tolist() == pytest.approx(numbers, rel=1e-12, nan_ok=True), f"{name}: {column}"
        else:
            assert ["" if pd.isna(cell) else str(cell) for cell in found] == cells.tolist(), f"{name}: {column}"


def assert_stands(account, expected):
    status = paper_status(account)
    for name, value in expected.items():
        if isinstance(value, dict):
            for column, cells in value.items():
                assert getattr(status, name)[column].tolist() == pytest.approx(cells), f"{name}: {column}"
        else:
            assert getattr(status, name) == pytest.approx(value), name


@pytest.mark.parametrize("market", ["sp500", "csi300"])
def test_the_price_store_gives_every_bar(stored, market):
    expected = pd.DataFrame(EXPECTED["store"][market]).T
    sums = prices(stored, market).to_frame().groupby("symbol", observed=True)[list(expected)].sum()
    assert sums.index.tolist() == expected.index.tolist()
    assert sums.to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-12)


def test_a_backtest_opens_with_every_value(stored):
    run = load_run(stored / "backtest")
    assert run.verdict == json.loads((STORED / "backtest/run.json").read_bytes())["verdict"]
    for path in (STORED / "backtest").rglob("*.csv"):
        table = run.returns.reset_index() if path.stem == "returns" else getattr(run, path.stem)
        assert_holds(table, as_written(path), path.stem)


@pytest.mark.parametrize("command", ["sweep", "compare"])
def test_a_study_opens_with_every_value(stored, command):
    study = read_study(stored / command)
    for path in (STORED / command).glob("*.csv"):
        assert_holds(getattr(study, path.stem), as_written(path), path.stem)


@pytest.mark.parametrize(("command", "shown"), [("backtest", "buy_0.01"), ("sweep", "reversal"), ("compare", "kmeans")])
def test_the_pages_are_drawn_again_and_no_table_changes(stored, command, shown):
    status, printed = run_command("report", stored / command, "--jobs", 1)
    assert status == 0, printed
    assert shown in (stored / command / "index.html").read_text(encoding="utf-8")
    for path in (STORED / command).rglob("*.csv"):
        assert (stored / path.relative_to(STORED)).read_bytes() == path.read_bytes()


def test_a_saved_config_gives_the_same_pools_and_replaces_its_own_folder(stored):
    folder = stored / "pools"
    (folder / "notes.txt").write_text("mine")
    status, printed = run_command(
        "pools", "--config", folder / "config.toml", "--store", stored / "store", "--out", folder
    )
    assert status == 0, printed
    for name in ("signals.csv", "pools.csv"):
        table = pd.read_csv(folder / name, keep_default_na=False)
        assert_holds(table, as_written(STORED / "pools" / name), name)
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(("name", "market"), ACCOUNTS.items())
def test_an_account_stands_where_it_stood_fills_its_orders_and_runs_on(stored, name, market):
    account, panel = stored / name, prices(stored, market)
    assert EXPECTED[name]["stored"]["positions"]["symbol"]
    assert EXPECTED[name]["stored"]["orders"]["symbol"]
    assert_stands(account, EXPECTED[name]["stored"])
    paper_run(account, NEXT_SESSION, prices=panel.until(NEXT_SESSION))
    assert_stands(account, EXPECTED[name]["next"])
    assert paper_run(account, NEXT_REBALANCE, prices=panel.until(NEXT_REBALANCE)).rebalanced
    paper_run(account, AFTER_IT, prices=panel.until(AFTER_IT))
    # An account that named no market keeps trading A-shares without their lots.
    in_lots = paper_status(account).positions.query("symbol != '688001.SH'")["shares"] % 100 == 0
    assert in_lots.all() == (name == "china_account")


def test_an_accounts_whole_history_reaches_its_report(stored):
    with closing(sqlite3.connect(stored / "account/account.sqlite")) as database:
        recorded = {name: pd.read_sql(f"SELECT * FROM {name}", database) for name in ("orders", "daily", "signals")}
    paper_status(stored / "account", stored / "report", store=stored / "store")
    run = load_run(stored / "report")
    assert run.orders["filled"].tolist() == recorded["orders"]["filled"].tolist()
    assert run.daily["value"].tolist() == pytest.approx(recorded["daily"]["value"].tolist())
    traded = recorded["signals"].query("as_of < '2024-04-12'")  # the last signal's orders are still pending
    assert sorted(run.signals["score"]) == pytest.approx(sorted(traded["score"]))


def test_an_alpaca_account_books_the_fills_of_its_open_orders(stored, monkeypatch):
    monkeypatch.setenv("APCA_API_KEY_ID", KEY)
    monkeypatch.setenv("APCA_API_SECRET_KEY", SECRET)
    account, panel = stored / "alpaca_account", prices(stored, "sp500")
    with FakeAlpaca(panel) as alpaca:
        vars(alpaca).update(json.loads((STORED / "alpaca_server.json").read_bytes()))
        with closing(sqlite3.connect(account / "account.sqlite")) as database, database:
            database.execute("UPDATE account SET options = json_set(options, '$.alpaca_url', ?)", [alpaca.url])
        assert_stands(account, EXPECTED["alpaca_account"]["stored"])
        alpaca.session(NEXT_SESSION)
        paper_run(account, NEXT_SESSION, prices=panel.until(NEXT_SESSION))
        assert_stands(account, EXPECTED["alpaca_account"]["next"])
