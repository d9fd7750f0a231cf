"""Settings that several commands share, and the config file."""

import datetime
import os
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import tomli_w
from pydantic import BeforeValidator, Field

from ..support.errors import InputError
from ..support.folders import check_destination
from ..support.options import Options

Settings = TypeVar("Settings", bound=Options)

IN_MEMORY = "(passed in memory)"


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
        check_destination(out)
        return out


def read_config(path: Path, wanted: type[Options], known: Collection[str]) -> dict[str, Any]:
    """The values of `wanted` in a TOML file, with paths counted from the file's own folder.

    Keys that are `known` to other commands are passed over, so one file serves them all.
    """
    try:
        saved = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read --config {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"--config {path} is not TOML in UTF-8: {error}. Put text in 'single quotes'.") from None
    values = {}
    for key, value in saved.items():
        name = key.replace("-", "_")
        if name in wanted.model_fields:
            is_path = holds_path(wanted, name) and isinstance(value, str)
            values[name] = path.parent / Path(value).expanduser() if is_path else value
        elif name not in known:
            raise InputError(
                f"--config {path} sets {key!r}, which is not a setting. Check its spelling against --help."
            )
    return values


def marked_in_memory(settings: Settings, tables: Mapping[str, Any]) -> Settings:
    """`settings` with a mark in place of the path of each table, so that their saved form cannot read other data."""
    return settings.model_copy(update=dict.fromkeys(tables, Path(IN_MEMORY)))


def holds_path(settings: type[Options], name: str) -> bool:
    annotation = settings.model_fields[name].annotation
    return Path in (annotation, *get_args(annotation))


def repeatable(settings: Options) -> dict[str, Any]:
    """The settings that decide a result, as plain values, with absolute paths."""
    incidental = {*WorkSettings.model_fields, *OutputSettings.model_fields}
    values = settings.model_dump(mode="json", exclude_none=True, exclude=incidental, fallback=repr)
    return {
        name: os.fspath(Path(value).resolve()) if holds_path(type(settings), name) and value != IN_MEMORY else value
        for name, value in values.items()
    }


def config_text(settings: Options) -> str:
    """A ``config.toml`` that repeats the run."""
    return tomli_w.dumps(repeatable(settings))
