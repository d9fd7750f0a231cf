"""The commands, on files, and the account file itself."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from clusterpick.app import paper_deposit, paper_init, paper_run, paper_status
from clusterpick.app.cli import main
from clusterpick.strategies.paper.database import open_database
from clusterpick.support import InputError
from tests.kit.paper import OPTIONS, assert_matches_backtest, bars_of, dump, history, new_account, panel_of, table
from tests.kit.trading import market

FLAGS = [f"--{name}={value}" for name, value in {"market": "sp500", **OPTIONS}.items()]


def cli(*words):
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    return stop.value.code


def execute(account, statement):
    with closing(sqlite3.connect(account / "account.sqlite")) as connection:
        connection.executescript(statement)


@pytest.fixture
def prices(tmp_path):
    panel_of(bars_of()).to_frame().to_csv(tmp_path / "prices.csv", index=False)
    return tmp_path / "prices.csv"


def test_an_account_opened_from_a_runs_config_writes_that_runs_files(tmp_path, prices, monkeypatch, capsys):
    run, account, report = (tmp_path / name for name in ("run", "account", "report"))
    monkeypatch.chdir(tmp_path)
    Path("rules.toml").write_text("[rules]\ncommission = {2024-01-01 = 0.002, 2024-04-01 = 0.001}\n")
    options = ["--prices=prices.csv", "--books=buy", "--end=2024-04-05", "--config=rules.toml"]
    assert cli("backtest", *FLAGS, *options, "--out", run) == 0
    assert cli("paper", "init", "account", "--config", run / "config.toml") == 0
    monkeypatch.chdir(run)
    for day in ("2024-03-22", "2024-03-30", "2024-04-05"):
        assert cli("paper", "run", account, "--as-of", day) == 0
    capsys.readouterr()
    assert cli("paper", "status", account, "--out", report) == 0

    files = [{path.relative_to(each) for path in each.rglob("*") if path.is_file()} for each in (run, report)]
    assert {name.parts[0] for name in files[0] ^ files[1]} == {"account", "overview.html"}
    for name in (name for name in files[0] if name.suffix == ".csv"):
        pd.testing.assert_frame_equal(pd.read_csv(report / name), pd.read_csv(run / name), atol=1e-6, obj=str(name))
    assert (report / "config.toml").read_text() == (run / "config.toml").read_text()
    growth = (1 + pd.read_csv(run / "returns.csv", index_col="date")).prod() - 1
    shown = f"Return {growth['buy_0']:+.2%}; equal-weight index {growth['equal_weight']:+.2%}."
    assert shown in capsys.readouterr().out


def test_the_file_is_read_again_each_day_through_its_link(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    link = Path("latest.csv")
    for day in ("2024-03-22", "2024-03-25"):
        bars_of(last=day).to_csv(f"{day}.csv", index=False)
    link.symlink_to("2024-03-22.csv")
    account = new_account(tmp_path / "account", prices=link)
    assert cli("paper", "run", account, "--as-of", "2024-03-25") == 1
    link.unlink()
    link.symlink_to("2024-03-25.csv")
    monkeypatch.chdir(account)
    assert paper_run(account, "2024-03-25").marked == 1


@pytest.mark.parametrize("threshold", [0, 5])
def test_a_young_account_has_a_status_and_a_report_from_its_first_session(tmp_path, prices, capsys, threshold):
    account, out = new_account(tmp_path / "account", prices=prices, thresholds=threshold), tmp_path / "report"
    for day in ("2024-03-21", "2024-03-22"):
        assert cli("paper", "run", account, "--as-of", day) == 0
        assert cli("paper", "status", account) == 0
        assert cli("paper", "status", account, "--out", out) == 1
        assert "nothing to report yet" in capsys.readouterr().err
    paper_run(account, "2024-03-25")
    assert cli("paper", "status", account, "--out", out) == 0
    assert list(pd.read_csv(out / "returns.csv")["date"]) == ["2024-03-25"]


def test_init_never_overwrites_and_a_report_never_replaces_the_account(tmp_path, prices, capsys):
    account = new_account(tmp_path / "account", prices=prices)
    paper_run(account, "2024-03-25")
    saved = dump(account)
    assert cli("paper", "init", account) == 1
    assert "already holds an account" in capsys.readouterr().err
    assert cli("paper", "status", account, "--out", account) == 1
    assert dump(account) == saved


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thresholds": "0.02,0.04"}, "one book at one threshold"),
        ({"books": "buy,sell"}, "one book at one threshold"),
        ({"market": "csi300", "books": "long_short"}, "Short positions are not allowed"),
        ({"market": "csi300", "broker": "alpaca"}, "needs --market sp500"),
        ({"prices": "no such file.csv"}, "does not exist"),
        ({"start": "2024-02-30"}, "--start"),
    ],
)
def test_bad_options_open_no_account(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        paper_init(tmp_path / "account", **options)
    assert not (tmp_path / "account").exists()


def test_the_default_is_the_buy_book_at_six_percent(tmp_path):
    assert cli("paper", "init", tmp_path) == 0
    assert paper_status(tmp_path).book == "buy_0.06"


def test_a_second_run_at_once_does_nothing_while_status_still_answers(tmp_path, prices, capsys):
    account = new_account(tmp_path / "account", prices=prices)
    with open_database(account):
        assert cli("paper", "run", account, "--as-of", "2024-03-25") == 1
        assert "Another run" in capsys.readouterr().err
        assert paper_status(account).session is None


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda account: execute(account, "PRAGMA user_version = 3"), "newer clusterpick (format 3)"),
        (lambda account: (account / "account.sqlite").write_text("not a database " * 50), "restore it from a backup"),
        (lambda account: (account / "account.sqlite").unlink(), "paper init"),
    ],
)
def test_a_newer_damaged_or_missing_file_is_refused(tmp_path, capsys, damage, message):
    damage(new_account(tmp_path))
    for command in ("run", "status"):
        assert cli("paper", command, tmp_path) == 1
        assert message in capsys.readouterr().err


def test_format_1_still_opens_and_carries_on(tmp_path):
    """Never regenerate the file: it stands for the accounts that users already have."""
    execute(tmp_path, Path(__file__).with_name("format_1.sql").read_text())
    panel = market({"A": [10] * 6 + [11, 12, 13, 14, 15], "B": [20] * 6 + [20, 20, 20, 25, 25]})
    status = paper_status(tmp_path)
    assert (status.book, str(status.session), status.value, status.cash) == ("buy_0.01", "2021-03-10", 1200, 0)
    assert status.positions[["symbol", "shares"]].values.tolist() == [["A", 100]]
    day = paper_run(tmp_path, "2021-03-12", prices=panel)
    assert day.value == 1400
    assert day.orders[["symbol", "side", "shares"]].values.tolist() == [["A", "sell", 100], ["B", "buy", 56]]
    assert list(history(tmp_path, panel)[1].daily["value"]) == [1200, 1300, 1400]


def test_an_upgrade_keeps_the_old_file_and_reading_upgrades_nothing(tmp_path):
    execute(tmp_path, Path(__file__).with_name("format_1.sql").read_text())
    old = (tmp_path / "account.sqlite").read_bytes()
    paper_status(tmp_path)
    assert (tmp_path / "account.sqlite").read_bytes() == old
    assert paper_deposit(tmp_path, 100).positions["cost"].item() == 1100
    assert (tmp_path / "account.format-1.sqlite").read_bytes() == old
    assert table(tmp_path, "pragma_user_version").values.tolist() == [[2]]


DIE_IN_AN_UPGRADE = """
import os, signal, sys
from pathlib import Path
from clusterpick.strategies.paper import database

def dying(connect):
    def connect_and_watch(path):
        connection = connect(path)
        connection.set_trace_callback(lambda sql: "TABLE fills" in sql and os.kill(os.getpid(), signal.SIGKILL))
        return connection
    return connect_and_watch

database._connect = dying(database._connect)
database.open_database(Path(sys.argv[1])).__enter__()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_an_upgrade_survives_a_kill(tmp_path):
    execute(tmp_path, Path(__file__).with_name("format_1.sql").read_text())
    old = dump(tmp_path)
    assert subprocess.run([sys.executable, "-c", DIE_IN_AN_UPGRADE, tmp_path]).returncode == -9
    assert (tmp_path / "account.sqlite-journal").exists()
    assert dump(tmp_path) == old
    assert paper_deposit(tmp_path, 100).value == 1300


DIE_IN_A_TRANSACTION = """
import os, signal, sys
from clusterpick.app.cli import main
from clusterpick.strategies.paper.database import Database

def die(database, *_):
    if database.value("SELECT session FROM account") > "2024-04":
        print(*{"torch", "sklearn", "scipy", "quantstats", "matplotlib", "alpaca"} & set(sys.modules), flush=True)
        os.kill(os.getpid(), signal.SIGKILL)

Database.overwrite = die
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_days_without_a_refit_load_no_model_and_a_killed_process_blocks_nothing(tmp_path, prices):
    account = new_account(tmp_path / "account", prices=prices, refit="12m")
    paper_run(account, "2024-03-25")
    execute(account, "UPDATE account SET options = json_set(options, '$.model', 'tcn')")
    words = [sys.executable, "-c", DIE_IN_A_TRANSACTION, "paper", "run", account, "--as-of", "2024-04-02"]
    killed = subprocess.run(words, capture_output=True, text=True)
    assert (killed.returncode, killed.stdout) == (-9, "\n")
    assert (account / "account.sqlite-journal").exists()
    assert str(paper_status(account).session) == "2024-03-28"
    paper_run(account, "2024-04-02")
    execute(account, "UPDATE account SET options = json_set(options, '$.model', 'none')")
    assert_matches_backtest(account, panel_of(bars_of()))
