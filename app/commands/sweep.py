"""``clusterpick sweep``."""

from itertools import product
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from ...feeds.settings import DataSettings
from ...signals.settings import SignalSettings
from ...strategies.settings import TradingSettings
from ...support.errors import InputError
from ..console import say, show_table
from ..keywords import with_keywords
from ..settings import OutputSettings, PeriodSettings, WorkSettings, config_text

if TYPE_CHECKING:
    from ...reports.studies.sweep import Sweep
    from ..data import Data

MOST_BOOKS = 5_000
_SIGNAL_AXES = ("model", "clusters", "seed", "train", "observe", "hold", "refit", "epochs", "rebased", "coverage")
_TRADING_AXES = ("direction", "thresholds", "books")


class SweepSettings(DataSettings, PeriodSettings, SignalSettings, TradingSettings, WorkSettings, OutputSettings):
    grid: dict[str, Any] = Field(default={}, description="A list of values to try for each of some settings.")


@with_keywords
def sweep(settings: SweepSettings, data: "Data") -> "Sweep":
    """Try every combination in `grid`, such as ``{"model": ["tcn", "ward"], "seed": [0, 1]}``.

    The other keywords are the command's options, and data may be passed in memory, as to `backtest`.
    """
    return _run_and_write(settings, data, settings.out and settings.destination("sweep"))


def command(settings: SweepSettings) -> None:
    """Try every combination in the config file's grid table, and judge the best against luck."""
    from ...reports.pages.sweep import best_trials
    from ..data import Data
    from ..description import show_labels

    out = settings.destination("sweep")
    result = _run_and_write(settings, Data(settings, {}), out)
    show_table(best_trials(result, 5).drop(columns=["Largest drawdown", "Deflated Sharpe"]))
    show_labels(result.labels)
    say(f"{result.verdict}\n{result.past}\nOpen {out / 'index.html'}")


def _run_and_write(settings: SweepSettings, data: "Data", out: Path | None) -> "Sweep":
    from ...reports.studies.sweep import sweep_settings
    from ...reports.study_folder import write_study
    from ...signals.cache import open_cache
    from ...signals.fitting import NETWORKS
    from ...signals.schedule import period_rebalances
    from ...strategies.backtest import check_books
    from ...support.workers import on_scheduler
    from ..data import history_start
    from ..description import describe_command

    variants, each_way = _expand(settings)
    check_books(each_way[0])
    with on_scheduler(settings.scheduler):
        first = settings.start and min(filter(None, (history_start(each, settings.start) for each in variants)))
        panel = data.panel(first, settings.end)
        each_way = [trading.for_prices(panel) for trading in each_way]
        schedules = [period_rebalances(panel.dates, each, settings.start, settings.end) for each in variants]
        start, end = max(steps[0].first_day for steps in schedules).date(), settings.end or panel.dates[-1].date()
        settings = settings.model_copy(update={"start": start, "end": end})
        fitting = max(variants, key=lambda each: each.model in NETWORKS)
        result = sweep_settings(
            panel,
            variants,
            [trading.direction for trading in each_way],
            each_way[0],
            start,
            end,
            seed=settings.seed,
            cache=open_cache(settings.cache),
            jobs=settings.jobs,
            description=describe_command("sweep", panel, settings, fitting),
        )
    if out:
        write_study(result, out, config=config_text(settings))
    return result


def _expand(settings: SweepSettings) -> tuple[list[SignalSettings], list[TradingSettings]]:
    """Every distinct combination of signal settings, and the trading settings of each direction."""
    grid: dict[str, list[Any]] = {
        name: list(tried) if isinstance(tried, list | tuple | range) else [tried]
        for name, tried in settings.grid.items()
    }
    if not grid:
        raise InputError("A sweep needs a grid. In the --config file, put lists such as seed = [0, 1] under [grid].")
    for name, tried in grid.items():
        if name not in _SIGNAL_AXES + _TRADING_AXES:
            raise InputError(f"[grid] cannot vary {name!r}. Choose from {', '.join(_SIGNAL_AXES + _TRADING_AXES)}.")
        if not tried:
            raise InputError(f"[grid] gives no value for {name}. List at least one, or remove the line.")
    trading = settings.values_of(TradingSettings)
    trading.update({name: grid.pop(name) for name in _TRADING_AXES[1:] if name in grid})
    directions: dict[Any, None] = dict.fromkeys(map(str, grid.pop("direction", [settings.direction])))
    each_way = [TradingSettings(**trading | {"direction": direction}) for direction in directions]
    books = prod(map(len, [*grid.values(), each_way, each_way[0].books, each_way[0].thresholds]))
    if books > MOST_BOOKS:
        raise InputError(f"The grid has {books:,} books, and the limit is {MOST_BOOKS:,}. List fewer values.")
    common = settings.values_of(SignalSettings)
    variants = [SignalSettings(**common | dict(zip(grid, values, strict=True))) for values in product(*grid.values())]
    return list(dict.fromkeys(variants)), each_way
