"""``clusterpick compare``."""

import datetime
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator
lazy import pandas as pd

from ...feeds.settings import DataSettings
from ...models.catalogue import find_model
from ...signals.clustering.settings import ModelChoice
from ...signals.settings import SignalSettings
from ...support.options import CommaSeparated
from ..console import say, show_table
from ..keywords import with_keywords
from ..settings import Day, OutputSettings, PeriodSettings, WorkSettings, config_text
lazy from ...reports.pages.compare import headline
lazy from ...reports.studies.compare import compare_models
lazy from ...reports.studies.comparison import Comparison
lazy from ...reports.study_folder import write_study
lazy from ...signals.clustering.cache import open_cache
lazy from ...signals.schedule import period_rebalances, rebalance_at
lazy from ...support.workers import on_scheduler
lazy from ..data import Data, history_start
lazy from ..description import describe_command, show_labels

RIVALS = ("dec", "kmeans", "kshape", "spectral", "ward")
_SCORED_DAYS = datetime.timedelta(days=110)  # surely holds the sessions that coherence covers


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not 0 < len(values) <= 100:
        raise ValueError("give from 1 to 100 of them")
    return tuple(dict.fromkeys(values))


Seeds = Annotated[tuple[Annotated[int, Field(ge=0, lt=2**32)], ...], CommaSeparated, AfterValidator(_distinct)]


class CompareSettings(DataSettings, PeriodSettings, SignalSettings, WorkSettings, OutputSettings):
    models: Annotated[tuple[ModelChoice, ...], CommaSeparated, AfterValidator(_distinct)] | None = Field(
        default=None, description=f"Comma-separated; else --model against {', '.join(RIVALS)}."
    )
    seeds: Seeds | None = Field(default=None, description="Comma-separated; else --seed and the one after it.")
    as_of: Day | None = Field(
        default=None, description="One signal's date, in place of --start and --end; else the last session."
    )
    space: Literal["ratios", "residuals", "rebased"] | None = Field(
        default=None, description="Where SC, CH and DB compare the models; else ratios, or rebased with --rebased."
    )

    @model_validator(mode="after")
    def _check_windows(self) -> Self:
        if self.as_of and (self.start or self.end):
            raise ValueError("Give --as-of for one window, or --start and --end for many, not both")
        return self


@with_keywords
def compare(settings: CompareSettings, data: "Data") -> "Comparison":
    """Compare clustering methods, with the command's options as keywords. Files are written only if `out` is given.

    `models` may hold `Model` records and scikit-learn clusterers. Data may be passed in memory, as to `backtest`.
    """
    return _run_and_write(settings, data, settings.out and settings.destination("compare"))[0]


def command(settings: CompareSettings) -> None:
    """Compare clustering methods at equal K, on the training window of one signal or of each in a period."""
    comparison, out = _run_and_write(settings, Data(settings, {}), settings.destination("compare"))
    assert out is not None
    show_table(headline(comparison))
    show_labels(comparison.labels)
    say(f"{comparison.verdict}\nOpen {out / 'index.html'}")


def _run_and_write(settings: CompareSettings, data: Data, out: Path | None) -> tuple[Comparison, Path | None]:
    last = settings.as_of or settings.end
    with on_scheduler(settings.scheduler):
        first = history_start(settings, settings.as_of or settings.start)
        panel = data.panel(first, last and min(last + _SCORED_DAYS, datetime.date.today()))
        if settings.start or settings.end:
            rebalances = [one for one in period_rebalances(panel.dates, settings, settings.start, last) if one.refit]
            dates = {"start": rebalances[0].first_day.date(), "end": last or panel.dates[-1].date()}
        else:
            dates = {"as_of": last or panel.dates[-1].date()}
            rebalances = [rebalance_at(panel.dates, pd.Timestamp(dates["as_of"]))]
        models = settings.models or _distinct((settings.model, *RIVALS))
        seeds = settings.seeds or (settings.seed, (settings.seed + 1) % 2**32)
        space = settings.space or ("rebased" if settings.rebased else "ratios")
        chosen = {**dates, "models": models, "seeds": seeds, "space": space}
        settings = settings.for_prices(panel).model_copy(update=chosen)
        on_record = max(models, key=lambda model: "device" in find_model(model).takes)
        description = describe_command("compare", panel, settings, settings.model_copy(update={"model": on_record}))
        description = replace(description, seed=seeds[0])
        cache = open_cache(settings.cache)
        comparison = compare_models(
            panel,
            rebalances,
            settings,
            models,
            seeds,
            space=space,
            cache=cache,
            jobs=settings.jobs,
            description=description,
        )
    if out:
        out = write_study(comparison, out, config=config_text(settings))
    return comparison, out
