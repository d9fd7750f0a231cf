"""``clusterpick sweep``."""

from pathlib import Path
from typing import Any

from pydantic import Field

from ...feeds.settings import DataSettings
from ...signals.settings import SignalSettings
from ...strategies.settings import TradingSettings
from ..console import say, show_table
from ..keywords import with_keywords
from ..settings import OutputSettings, PeriodSettings, WorkSettings, config_text
lazy from ...reports.pages.sweep import best_trials
lazy from ...reports.studies.sweep import Sweep, sweep_settings
lazy from ...reports.studies.sweep_grid import expand_grid
lazy from ...reports.study_folder import write_study
lazy from ...signals.books.dated import on_books_dates, within_history
lazy from ...signals.clustering.cache import open_cache
lazy from ...signals.walk_forward import rebalances_of
lazy from ...strategies.backtest import check_books
lazy from ...support.workers import on_scheduler
lazy from ..data import Data, history_start
lazy from ..description import describe_command, show_labels


class SweepSettings(DataSettings, PeriodSettings, SignalSettings, TradingSettings, WorkSettings, OutputSettings):
    grid: dict[str, Any] = Field(default={}, description="A list of values to try for each of some settings.")

    @property
    def score_varies(self) -> bool:
        return "score" in self.grid


@with_keywords
def sweep(settings: SweepSettings, data: "Data") -> "Sweep":
    """Try every combination in `grid`, such as ``{"model": ["tcn", "ward"], "seed": [0, 1]}``.

    A list of scores may hold DataFrames and functions, and a dict of them gives each a name.
    The other keywords are the command's options, and data may be passed in memory, as to `backtest`.
    """
    return _run_and_write(settings, data, settings.out and settings.destination("sweep"))[0]


def command(settings: SweepSettings) -> None:
    """Try every combination in the config file's grid table, and judge the best against luck."""
    result, out = _run_and_write(settings, Data(settings, {}), settings.destination("sweep"))
    assert out is not None
    show_table(best_trials(result, 5).drop(columns=["Largest drawdown", "Deflated Sharpe"]))
    show_labels(result.labels)
    say(f"{result.verdict}\n{result.past}\nOpen {out / 'index.html'}")


def _run_and_write(settings: SweepSettings, data: Data, out: Path | None) -> tuple[Sweep, Path | None]:
    grid = expand_grid(settings, settings, settings.grid)
    books = [book for variant in grid.trading for book in variant.settings.books]
    if "hold" not in grid.saved and (dated := on_books_dates(settings, books)) is not settings:
        settings, grid = dated, expand_grid(dated, dated, dated.grid)
    with on_scheduler(settings.scheduler):
        firsts = (history_start(variant.settings, settings.start) for variant in grid.signals)
        panel = data.panel(min(filter(None, firsts), default=None), settings.end)
        if (shortened := within_history(settings, books, panel.dates, settings.start, grid.saved)) is not settings:
            settings, grid = shortened, expand_grid(shortened, shortened, shortened.grid)
        variants = [variant.settings for variant in grid.signals]
        for variant in grid.trading:
            check_books(variant.settings.for_prices(panel))
        schedules = [rebalances_of(panel, each, settings.start, settings.end, books) for each in variants]
        start, end = max(steps[0].first_day for steps in schedules).date(), settings.end or panel.dates[-1].date()
        settings = settings.for_prices(panel).model_copy(update={"start": start, "end": end, "grid": grid.saved})
        fitting = max(variants, key=lambda each: "device" in each.method.takes)
        description = describe_command("sweep", panel, settings, fitting)
        cache = open_cache(settings.cache)
        result = sweep_settings(panel, grid, start, end, description, cache=cache, jobs=settings.jobs)
    if out:
        out = write_study(result, out, config=config_text(settings))
    return result, out
