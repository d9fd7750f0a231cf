"""``clusterpick reproduce``."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from ...feeds.settings import DataSettings
from ...signals.clustering.settings import Clusters
from ...signals.settings import SignalSettings
from ..console import say, show_table
from ..keywords import with_keywords
from ..settings import OutputSettings, WorkSettings, config_text
from .compare import Seeds
lazy from ...reports.pages.reproduce import headlines, reproduction_labels
lazy from ...reports.studies.published import NETWORK, SIMULATION_END, SIMULATION_START, published_for
lazy from ...reports.studies.reproduce import Reproduction, reproduce_paper
lazy from ...reports.study_folder import write_study
lazy from ...signals.clustering.cache import open_cache
lazy from ...support.workers import on_scheduler
lazy from ..data import Data, history_start
lazy from ..description import describe_command, show_labels

_SIGNAL: dict[str, Any] = SignalSettings.model_fields


class ReproduceSettings(DataSettings, WorkSettings, OutputSettings):
    """The windows, models and thresholds are the paper's, so they are not settings."""

    seed: int = _SIGNAL["seed"]
    seeds: Seeds | None = Field(default=None, description="Comma-separated, to show the spread; else --seed alone.")
    rebased_seeds: int = Field(
        default=1, ge=0, description="How many of the seeds also run the variant on rebased prices; 0 skips it."
    )
    epochs: int | None = Field(default=None, ge=0, description="Pre-training passes; else the paper's 100.")
    clusters: Clusters | None = Field(default=None, description="A number, or elbow; else the paper's 150 or 100.")
    coverage: float = Field(default=0.25, ge=0, le=1, description=_SIGNAL["coverage"].description)
    device: Literal["auto", "cpu", "cuda"] = _SIGNAL["device"]
    threads: int | None = _SIGNAL["threads"]


@with_keywords
def reproduce(settings: ReproduceSettings, data: "Data") -> "Reproduction":
    """Repeat the paper's experiments, with the command's options as keywords. Files are written only if `out` is given.

    `prices`, `members` and `sectors` may be DataFrames, `prices` a `Panel`, and `index` a Series.
    """
    return _run_and_write(settings, data, settings.out and settings.destination("reproduce"))[0]


def command(settings: ReproduceSettings) -> None:
    """Repeat the paper's Tables 3-6 and Figures 5-8 on one market, beside its published numbers.

    It trains the paper's network twice, which takes minutes on a CPU; --epochs 2 gives a quick look.
    """
    reproduction, out = _run_and_write(settings, Data(settings, {}), settings.destination("reproduce"))
    assert out is not None
    for caption, table in headlines(reproduction).items():
        say(caption)
        show_table(table)
    show_labels(reproduction_labels(reproduction))
    say(f"{reproduction.verdict}\nOpen {out / 'index.html'}")


def _run_and_write(settings: ReproduceSettings, data: Data, out: Path | None) -> tuple[Reproduction, Path | None]:
    if settings.market is not None:
        published_for(settings.market_record.name)  # refuse another market before reading its prices
    seeds = settings.seeds or (settings.seed,)
    fitting = SignalSettings(model=NETWORK, seed=seeds[0], **settings.model_dump(include=set(_SIGNAL) - {"seed"}))
    with on_scheduler(settings.scheduler):
        panel = data.panel(history_start(fitting, SIMULATION_START), SIMULATION_END)
        settings = settings.for_prices(panel)
        reproduction = reproduce_paper(
            panel,
            settings.market_record.name,
            fitting,
            seeds,
            seeds[: settings.rebased_seeds],
            index=data.index(),
            cache=open_cache(settings.cache),
            jobs=settings.jobs,
            description=describe_command("reproduce", panel, settings, fitting),
        )
    if out:
        out = write_study(reproduction, out, config=config_text(settings))
    return reproduction, out
