"""Whole commands, each in a process of its own: the paper's month, seven years, two workers and 5,000 stocks."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.baselines.plain_quantstats import draw_sheets
from benchmarks.baselines.stock_backtrader import stock_backtrader_book, total_return_bars
from benchmarks.books import stock_backtrader_seconds, weight_table
from benchmarks.harness import Ratio, best_of
from benchmarks.markets import simulated_files, sp500_files
from benchmarks.models import published_pass
from benchmarks.processes import run_command
from clusterpick.feeds import load_panel
from clusterpick.reports import load_run
from clusterpick.signals import signals_from_frame

MONTH = {"start": "2018-06-01", "end": "2018-06-30"}
SEVEN_YEARS = {"start": "2014-01-01", "end": "2020-12-31"}


def measure() -> list[Ratio]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data = sp500_files(folder)
        return [_papers_job(data, folder), *_seven_years(data, folder), _whole_market(folder)]


def _papers_job(data: dict[str, object], folder: Path) -> Ratio:
    ours = run_command("backtest", **data, **MONTH, cache=folder / "month", out=folder / "run")
    run, panel = load_run(folder / "run"), load_panel(**data).until(MONTH["end"])
    signals = signals_from_frame(run.signals)
    panel = panel.take(
        slice(panel.dates.get_loc(signals[0].as_of), None), panel.symbols.get_indexer(signals[0].symbols)
    )
    bars = total_return_bars(panel)

    def trade_and_report() -> None:
        weights = {level: weight_table(panel, signals, level) for level in run.settings.thresholds}
        returns = pd.DataFrame({level: stock_backtrader_book(bars, table) for level, table in weights.items()})
        draw_sheets(returns.rename(columns=str), run.returns["equal_weight"], folder)

    return Ratio(
        "The paper's whole job, as a command",
        "100 plain passes, five books in stock Backtrader, quantstats",
        ours.seconds,
        100 * published_pass().baseline_seconds + best_of(trade_and_report, 1),
        20,
        f"{ours.gigabytes:.2f} GB; the baseline has no imports, reading or KL stage",
    )


def _seven_years(data: dict[str, object], folder: Path) -> list[Ratio]:
    options = {**data, **SEVEN_YEARS, "out": folder / "run"}
    alone = run_command("backtest", **options, cache=folder / "alone", jobs=1, cores=1)
    alone_cached = run_command("backtest", **options, cache=folder / "alone", jobs=1, cores=1)
    both = run_command("backtest", **options, cache=folder / "both", jobs=2)
    cached = run_command("backtest", **options, cache=folder / "both", jobs=2)
    return [
        Ratio(
            "84 walk-forward fits, two workers",
            "one worker on one core",
            both.seconds - cached.seconds,
            alone.seconds - alone_cached.seconds,
            1.7,
            f"each is the command's time less its time with the fits cached; {both.gigabytes:.2f} GB",
        ),
        Ratio(
            "84 months, ten books, nulls and pages, fits cached",
            "one book of five years in stock Backtrader",
            cached.seconds,
            stock_backtrader_seconds(),
            2,
            f"{cached.gigabytes:.2f} GB",
        ),
    ]


def _whole_market(folder: Path) -> Ratio:
    usual, whole = (
        run_command(
            "pools", **simulated_files(folder, stocks, "2017-01-01"), cache=folder / "pools", out=folder / "out"
        )
        for stocks in (500, 5000)
    )
    note = f"{whole.gigabytes:.2f} GB"
    return Ratio("`pools`, 5,000 stocks", "twenty times 500 stocks", whole.seconds, 20 * usual.seconds, 1, note)
