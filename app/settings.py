"""Settings that several commands share, and how a run's settings are saved."""

import datetime
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import tomli_w
from pydantic import BeforeValidator, Field

from ..models.catalogue import MODELS
from ..signals.settings import FROM_PYTHON
from ..support.folders import usable_destination
from ..support.options import Options
from .config import plain_values


def _parse_day(day: object) -> object:
    if isinstance(day, datetime.datetime):
        return day.date()
    if isinstance(day, datetime.date):
        return day
    try:  # pydantic alone would read 20180601 as seconds since 1970
        return datetime.date.fromisoformat(str(day).strip().replace("/", "-"))
    except ValueError:
        raise ValueError("write a real date as YYYY-MM-DD") from None


Day = Annotated[
    datetime.date, Field(ge=datetime.date(1800, 1, 1), le=datetime.date(2200, 1, 1)), BeforeValidator(_parse_day)
]


class PeriodSettings(Options):
    start: Day | None = Field(default=None, description="First day traded; else the first month with enough history.")
    end: Day | None = Field(default=None, description="Last day traded; else the last session.")


class WorkSettings(Options):
    jobs: int | None = Field(default=None, ge=1, le=1024, description="Workers; else one for each core.")
    scheduler: str | None = Field(default=None, description="Address of a Dask scheduler to send the work to.")
    cache: Path | None = Field(default=None, description="Folder of cached fits; else one in the user's cache folder.")


class OutputSettings(Options):
    out: Path | None = Field(default=None, description="The folder to write; else a new one under runs/.")

    def destination(self, command: str) -> Path:
        """`out`, or a new folder named after the command and the time; checked before any long work."""
        out = self.out or Path("runs", f"{command}-{datetime.datetime.now():%Y%m%d-%H%M%S}")
        return usable_destination(out)


def marked_in_memory[Settings: Options](settings: Settings, tables: Mapping[str, Any]) -> Settings:
    """`settings` with a mark in place of the path of each table, so that their saved form cannot read other data."""
    marks = {name: Path(f"{FROM_PYTHON}{type(table).__name__}") for name, table in tables.items()}
    return settings.model_copy(update=marks)


def holds_path(settings: type[Options], name: str) -> bool:
    """Whether a setting is always a path, if it is given."""
    return bool(settings.model_fields[name].annotation in (Path, Path | None))


def repeatable(settings: Options) -> dict[str, Any]:
    """The settings that decide a result, as plain values, with absolute paths."""
    return plain_values(settings, without=[*WorkSettings.model_fields, *OutputSettings.model_fields])


def config_text(settings: Options) -> str:
    """A ``config.toml`` that repeats the run."""
    values = repeatable(settings)
    if "model" in values:
        values["model"] = _saved_model(values["model"])
    if "models" in values:
        values["models"] = [_saved_model(name) for name in values["models"]]
    return tomli_w.dumps(values)


def _saved_model(name: str) -> str:
    """A user's own model cannot be saved, so its name is marked."""
    return name if name in MODELS else f"{FROM_PYTHON}{name}"
