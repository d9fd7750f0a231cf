"""The description of a command's result, and its labels in the terminal."""

from collections.abc import Mapping
from dataclasses import replace

from ..feeds.markets.settings import MarketSettings
from ..feeds.panel import Panel
from ..reports.description import Description, describe
from ..reports.labels import labels_text
from ..signals.clustering.fitting import describe_compute
from ..signals.clustering.settings import ModelSettings
from ..support.workers import run_job
from .console import say
from .settings import repeatable


def describe_command(
    command: str, panel: Panel, settings: MarketSettings, fitting: ModelSettings | None = None
) -> Description:
    """Describe what `command` makes from `panel` under `settings`.

    `fitting` names the model whose device is recorded, if that is not `settings` itself. Call it while the scheduler
    is open, since the device is that of a worker.
    """
    last = getattr(settings, "as_of", None) or getattr(settings, "end", None)
    description = describe(panel, settings, repeatable(settings), command=command, last=last)
    model = fitting or settings
    assert isinstance(model, ModelSettings)
    return replace(description, **run_job(describe_compute, model))


def show_labels(labels: Mapping[str, str]) -> None:
    if labels:
        say(labels_text(labels))
