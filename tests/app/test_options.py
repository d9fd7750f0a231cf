"""What is typed, what a config file holds, and what is saved."""

import tomllib
from pathlib import Path

import pandas as pd
import pytest
from sklearn.cluster import Birch

from clusterpick import app
from clusterpick.app import cli
from clusterpick.app.commands.backtest import BacktestSettings
from clusterpick.app.commands.sweep import SweepSettings
from clusterpick.app.config import read_config
from clusterpick.app.options import settings_class
from clusterpick.app.settings import config_text
from clusterpick.app.unused import NEVER_USED, check_all_used
from clusterpick.feeds import simulate_market
from clusterpick.support import InputError
from tests.kit.command_line import run_command

QUICK = {"model": "none", "train": "1m", "observe": "1m", "jobs": 1}


def from_config(folder, text, wanted=BacktestSettings, **typed):
    folder.mkdir(exist_ok=True)
    (folder / "config.toml").write_text(text, encoding="utf-8")
    return wanted(**read_config(folder / "config.toml", wanted, (), typed))


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("pools", {"hold": "1w"}),
        ("pools", {"frictionless": True}),
        ("compare", {"hold": "1w"}),
        ("compare", {"score": "volatility"}),
        ("compare", {"models": "ward,kmeans", "epochs": 3}),
        ("backtest", {"model": "ward", "epochs": 3}),
        ("backtest", {"prices": "prices.csv", "store": "store"}),
        ("backtest", {"frictionless": True, "fill": "open"}),
        ("backtest", {"books": "neutral", "top": 20}),
        ("backtest", {"volume_unit": "lots"}),
        ("backtest", {"date_order": "dmy"}),
        ("sweep", {"index": "index.csv"}),
        ("sweep", {"prices": "prices", "index": "elsewhere/index.csv"}),
        ("pools", {"books": "neutral", "top": 20}),
        ("backtest", {"model": "ward", "rebased": True}),
    ],
)
def test_an_option_that_would_not_be_used_is_refused_before_any_work(command, options):
    flags = {name: "--" + name.replace("_", "-") for name in options}
    message = f"{[*flags.values()][-1]} would have no effect"
    with pytest.raises(InputError, match=message):
        getattr(app, command)(offline=True, **options)
    words = [flags[name] if value is True else f"{flags[name]}={value}" for name, value in options.items()]
    status, printed = run_command(command, "--offline", *words)
    assert status == 1
    assert message in printed


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("pools", {"frictionless": False, "hold": "1m"}),
        ("pools", {"frictionless": True, "cash": 1e5}),
        ("compare", {"hold": "1w", "start": "2020-01-01", "model": "ward", "epochs": 3}),
        ("sweep", {"model": "ward", "epochs": 3, "grid": {"model": ["ward", "tcn"]}}),
    ],
)
def test_an_option_that_is_used_or_comes_from_a_config_file_is_taken(command, options):
    from_file = {"hold"} if command == "pools" else set()
    settings = settings_class(cli.COMMANDS[command])(**options)
    assert check_all_used(command, settings, {name: options[name] for name in options.keys() - from_file}) is None


def test_a_panel_takes_no_option_for_reading():
    with pytest.raises(InputError, match="--columns would have no effect"):
        app.pools(prices=simulate_market(4, "2020-01-01", "2020-01-31"), columns="date,close")


def test_help_leaves_out_what_a_command_never_uses():
    assert set(NEVER_USED["pools"]) <= set(settings_class(cli.COMMANDS["pools"]).model_fields)
    assert "--tranches" in run_command("backtest", "--help")[1]
    assert "--tranches" not in run_command("pools", "--help")[1]


def test_typed_top_and_thresholds_replace_each_other(tmp_path):
    settings = from_config(tmp_path, "thresholds = [0.5]", top="20")
    assert settings.top == ("20",)
    assert settings.thresholds != (0.5,)
    settings = from_config(tmp_path, "top = [20]", thresholds="0.5")
    assert (settings.top, settings.thresholds) == (None, (0.5,))
    assert from_config(tmp_path, "[grid]\nthresholds = [0.5]\nseed = [1]", SweepSettings, top=5).grid == {"seed": [1]}


@pytest.mark.parametrize(
    ("name", "value", "is_file"),
    [
        ("score", "factor.csv", True),
        ("score", "factors", True),
        ("score", "volatility", False),
        ("risk_free", "rates.csv", True),
        ("risk_free", "2%", False),
        ("model", "ward", False),
    ],
)
def test_a_file_counts_from_the_config_files_folder_and_is_saved_absolute(tmp_path, monkeypatch, name, value, is_file):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study" / value).mkdir(parents=True)  # a built-in name wins over a folder of that name
    settings = from_config(Path("study"), f"{name} = '{value}'\n[grid]\n{name} = ['{value}']", SweepSettings)
    saved = tomllib.loads(config_text(settings))
    expected = str(tmp_path / "study" / value) if is_file else value
    assert saved["grid"][name] == [expected]
    assert saved[name] == (0.02 if value == "2%" else expected)


def test_a_run_on_tables_in_memory_is_not_repeated_on_other_data(tmp_path):
    bars = simulate_market(8, "2020-01-01", "2020-04-30", messy=False).to_frame()
    first = app.pools(prices=bars, market="sp500", offline=True, out=tmp_path / "first", **QUICK)
    again = ["pools", "--config", tmp_path / "first/config.toml", "--out", tmp_path / "again"]
    status, printed = run_command(*again)
    assert status == 1
    assert "prices was passed from Python" in printed
    assert "Type --prices" in printed
    bars.to_parquet(tmp_path / "prices.parquet")
    assert run_command(*again, "--prices", tmp_path / "prices.parquet")[0] == 0
    assert pd.read_csv(tmp_path / "again/signals.csv")["score"].tolist() == pytest.approx(first["score"].tolist())


@pytest.mark.parametrize(
    "options", [{"score": len}, {"books": [len]}, {"model": Birch()}, {"grid": {"score": ["return", len]}}]
)
def test_other_objects_in_memory_are_refused_from_a_saved_config(tmp_path, options):
    with pytest.raises(InputError, match=f"{next(iter(options))} was passed from Python"):
        from_config(tmp_path, config_text(SweepSettings(**options)), SweepSettings)


def test_naming_an_index_keeps_it_out_of_the_stocks_of_any_command(tmp_path):
    closes = simulate_market(4, "2020-01-01", "2020-04-30", messy=False).wide("close").rename_axis("date")
    stocks = list(closes)
    closes.to_csv(tmp_path / "stocks.csv")
    closes.mean(axis=1).rename("MYINDEX").to_csv(tmp_path / "mine.csv")
    assert app.pools(prices=tmp_path, index=tmp_path / "mine.csv", **QUICK)["symbol"].tolist() == stocks
    together = closes.assign(MYINDEX=closes.mean(axis=1))
    assert app.pools(prices=together, index_column="MYINDEX", **QUICK)["symbol"].tolist() == stocks


def test_a_config_files_score_does_not_stop_a_command_that_ranks_nothing(tmp_path):
    simulate_market(6, "2020-01-01", "2020-04-30").to_frame().to_csv(tmp_path / "prices.csv", index=False)
    config = "prices = 'prices.csv'\nscore = 'gone.csv'\nmodel = 'none'\ntrain = '1m'\nobserve = '1m'"
    (tmp_path / "config.toml").write_text(config)
    status, printed = run_command("peers", "--config", tmp_path / "config.toml", "--out", tmp_path / "peers")
    assert status == 0, printed


def test_a_pick_without_a_bar_today_is_sized_at_its_last_close(tmp_path):
    closes = simulate_market(4, "2020-01-01", "2020-04-30", messy=False).wide("close").copy()
    closes.iloc[-1, 0] = float("nan")
    weights = pd.DataFrame({closes.columns[0]: [1.0]}, closes.index[-1:])
    app.pools(prices=closes, books=weights, cash=1e6, frictionless=True, out=tmp_path, **QUICK)
    assert pd.read_csv(tmp_path / "shares.csv")["shares"].tolist() == pytest.approx([1e6 / closes.iloc[-2, 0]])
