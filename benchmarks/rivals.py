"""Whole studies against what a quant would use instead: Ward with vectorbt and quantstats, qlib, and alphalens."""

import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import SHARED_DATA, Ratio, best_in_turns, best_of
from benchmarks.markets import simulated_files, sp500_files
from benchmarks.processes import run_command, run_process
from clusterpick.app import backtest, sweep
from clusterpick.feeds import Panel, load_panel
from clusterpick.reports import study_score

END = "2020-12-31"
STACK = "SciPy's Ward, a warm vectorbt and quantstats"
DAILY = {"train": "1m", "observe": "1m", "hold": "1d"}


@dataclass(frozen=True)
class Plan:
    """The full sizes, or small ones that only show that the jobs work."""

    folder: Path
    quick: bool
    qlib_python: Path | None
    vectorbt_python: Path | None

    @property
    def period(self) -> dict[str, str]:
        return {"start": "2020-10-01" if self.quick else "2014-01-01", "end": END}

    @property
    def repeats(self) -> int:
        return 1 if self.quick else 2


def measure(job: str, *, quick: bool, qlib_python: Path | None, vectorbt_python: Path | None) -> list[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        return JOBS[job](Plan(Path(folder), quick, qlib_python, vectorbt_python))


def against_the_stack(plan: Plan) -> list[Ratio]:
    """Both sides are whole processes that read the same files, and take turns."""
    if plan.vectorbt_python is None:
        print("Skipped the stack: it needs --vectorbt-python.", file=sys.stderr)
        return []
    data, cache = sp500_files(plan.folder), plan.folder / "fits"
    stack = [plan.vectorbt_python, "-m", "benchmarks.baselines.ward_stack", data["prices"], data["members"]]
    run_process(*stack, "2020-11-01", END, plan.folder)  # vectorbt compiles on its first run, and keeps the result
    rounds = []
    for _ in range(plan.repeats):
        shutil.rmtree(cache, ignore_errors=True)
        rival = run_process(*stack, *plan.period.values(), plan.folder)
        rival = replace(rival, seconds=rival.seconds - float(rival.printed.split()[-1]))
        ours = [run_command("backtest", **data, **plan.period, cache=cache, out=plan.folder / "run") for _ in range(2)]
        rounds.append([rival, *ours])
    rival, empty, cached = (min(costs, key=lambda cost: cost.seconds) for costs in zip(*rounds, strict=True))

    panel = load_panel(**data)
    closes = panel.wide("last_adj_close")
    momentum = closes.shift(21) / closes.shift(252) - 1

    def one_more_score() -> None:
        backtest(prices=panel, score=momentum, top="2%,5%,10%,20%,30%", cache=cache, **plan.period)

    rows = [
        ("`backtest`, default settings, empty cache", empty.seconds, 1.25, f"{empty.gigabytes:.2f} GB"),
        ("The same, fits cached", cached.seconds, 3, f"{cached.gigabytes:.2f} GB"),
        (
            "One more score from Python, fits cached, ten books and statistics",
            best_of(one_more_score, plan.repeats),
            10,
            "prices loaded; no pages",
        ),
    ]
    return [Ratio(work, STACK, seconds, rival.seconds, target, note) for work, seconds, target, note in rows]


def whole_market(plan: Plan) -> list[Ratio]:
    """Five years of monthly refits with the default model and workers, from an empty cache."""
    few, many, start = (50, 500, "2020-10-01") if plan.quick else (500, 5000, "2016-01-01")
    usual, whole = (
        run_command(
            "backtest",
            **simulated_files(plan.folder, stocks),
            start=start,
            cache=plan.folder / f"fits{stocks}",
            out=plan.folder / "run",
        )
        for stocks in (few, many)
    )
    work = f"`backtest`, {many:,} simulated stocks, monthly refits"
    note = f"{whole.seconds / usual.seconds:.1f} times {few} stocks; {whole.gigabytes:.2f} GB, where 8 are allowed"
    return [Ratio(work, f"25 times {few} stocks", whole.seconds, 25 * usual.seconds, 1, note)]


def against_qlib(plan: Plan) -> list[Ratio]:
    """Neither side is charged for imports, for the score, or for putting the prices in its own form."""
    if plan.qlib_python is None or not (SHARED_DATA / "csi300.parquet").exists():
        print("Skipped qlib: it needs the CSI 300 data, and --qlib-python with pyqlib installed.", file=sys.stderr)
        return []
    prices = SHARED_DATA / "csi300.parquet"
    panel = load_panel(prices, members=SHARED_DATA / "csi300_members.csv", market="csi300")
    score = daily_score(panel)
    score.to_parquet(plan.folder / "score.parquet")
    script = Path(__file__).parent / "baselines/qlib_topk.py"
    words = [prices, plan.folder / "score.parquet", *plan.period.values(), plan.folder / "qlib", plan.repeats]
    turnover, seconds = map(float, run_process(plan.qlib_python, script, *words).printed.split()[-2:])
    runs = []

    def ours() -> None:
        options = {"model": "none", "top": 50, "buffer": 2, "books": "buy", **DAILY, **plan.period}
        runs.append(backtest(prices=replace(panel), score=score, **options))  # a copy has nothing cached

    best = best_of(ours, plan.repeats)
    own_turnover = (runs[0].daily["traded"] / runs[0].daily["value"]).mean()
    note = f"ours includes the statistics; {own_turnover:.0%} of the account traded a day, and {turnover:.0%} in qlib"
    return [Ratio("A daily score as a buffered top 50, CSI 300", "qlib's `backtest_daily`", best, seconds, 10, note)]


def against_alphalens(plan: Plan) -> list[Ratio]:
    """Both start from the same tables of scores and prices, and the same groups."""
    from benchmarks.baselines.plain_alphalens import study_factor

    panel = load_panel(**sp500_files(plan.folder))
    sectors = pd.Series([f"sector {number % 11}" for number in range(len(panel.symbols))], panel.symbols)
    start = "2020-07-01" if plan.quick else plan.period["start"]  # the longest horizon needs three months
    score, closes = daily_score(panel).loc[start:], panel.wide("last_adj_close")

    works = [lambda: study_score(replace(panel), score, sectors), lambda: study_factor(score, closes, dict(sectors))]
    seconds, rival = best_in_turns(works, plan.repeats)
    work = "Group-neutral IC at four horizons, quantile and factor returns; a daily score"
    return [Ratio(work, "alphalens", seconds, rival, 10, "eleven invented groups")]


def sweep_of_scores(plan: Plan) -> list[Ratio]:
    """With the fits cached, so that their fixed cost does not flatter the larger sweep."""
    panel = load_panel(**sp500_files(plan.folder))
    closes = panel.wide("last_adj_close")
    few, many = (2, 4) if plan.quick else (10, 100)
    scores = [(closes / closes.shift(days) - 1).astype(np.float32) for days in range(5, 5 + 2 * many, 2)]

    def sweeps_of(count: int, total: int = many) -> None:
        options = {"top": "10%", "books": "buy", "cache": plan.folder / "fits", **plan.period}
        for first in range(0, total, count):
            sweep(prices=panel, grid={"score": scores[first : first + count]}, **options)

    with_fits = best_of(lambda: sweeps_of(few, few), 1)
    together, apart = best_in_turns([lambda: sweeps_of(many), lambda: sweeps_of(few)], plan.repeats)
    note = f"fits cached; with the fits, {few} scores took {with_fits:.1f} s"
    return [Ratio(f"A sweep of {many} scores", f"the same in sweeps of {few}", together, apart, 1, note)]


def daily_score(panel: Panel) -> pd.DataFrame:
    """A month's reversal, for each day's members."""
    closes = panel.wide("last_adj_close")
    return (1 - closes / closes.shift(21)).where(panel.member & np.isfinite(panel.close))


JOBS = {
    "stack": against_the_stack,
    "qlib": against_qlib,
    "alphalens": against_alphalens,
    "sweep": sweep_of_scores,
    "scale": whole_market,
}
