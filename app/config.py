"""The config file: reading one, laying typed options over it, and the values that one is written from."""

import os
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

from ..signals.settings import FROM_PYTHON
from ..support.errors import InputError
from ..support.options import Options, flag

# Other ways to say the same thing. An option that is typed replaces these keys of a config file, as well as its own.
_REPLACES = {
    "top": ("thresholds",),
    "thresholds": ("top",),
    "hold": ("rebalance_on",),
    "as_of": ("start", "end"),
    "start": ("as_of",),
    "end": ("as_of",),
    "model": ("models",),
    "seed": ("seeds",),
}


def read_config(
    path: Path, wanted: type[Options], known: Collection[str], typed: Mapping[str, Any], unused: Collection[str] = ()
) -> dict[str, Any]:
    """The values of `wanted` in a TOML file, with the `typed` ones over them.

    Paths count from the file's own folder. Keys that are `known` to other commands, or are `unused` by this one, are
    passed over, so one file serves them all.
    """
    replaced = {other for name in typed for other in _REPLACES.get(name, ())}
    values = {}
    for key, value in _read_toml(path).items():
        name = key.replace("-", "_")
        if name not in known and name not in wanted.model_fields:
            raise InputError(
                f"--config {path} sets {key!r}, which is not a setting. Check its spelling against --help."
            )
        if name not in wanted.model_fields or name in typed or name in replaced or name in unused:
            continue
        if FROM_PYTHON in str(value):
            raise InputError(
                f"--config {path} cannot repeat its run alone, since {name} was passed from Python and not saved. "
                f"Type {flag(name)} as well, with a file or a built-in name, or run it again from Python."
            )
        if name == "grid" and isinstance(value, dict):
            value = {axis: tried for axis, tried in value.items() if axis not in replaced}
        values[name] = value
    return _with_paths_from(path.parent, values, wanted) | dict(typed)


def plain_values(settings: Options, *, without: Collection[str] = ()) -> dict[str, Any]:
    """The settings as JSON and TOML can hold them, with absolute paths. Python objects are named, but not saved."""
    values = settings.model_dump(mode="json", exclude_none=True, exclude=set(without), fallback=_name_object)
    return {name: _resolved(value) for name, value in _with_paths_from(Path(), values, type(settings)).items()}


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read --config {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"--config {path} is not TOML in UTF-8: {error}. Put text in 'single quotes'.") from None


def _with_paths_from(folder: Path, values: Mapping[str, Any], wanted: type[Options]) -> dict[str, Any]:
    """`values`, in which each text that names a file, in a sweep's grid too, has become a path from `folder`."""
    located = dict(values)
    for key, value in values.items():
        field = wanted.model_fields.get(key.replace("-", "_"))
        if key == "grid" and isinstance(value, dict):
            located[key] = _with_paths_from(folder, value, wanted)
        elif field is not None and isinstance(value, list):
            located[key] = [_located(folder, each, field) for each in value]
        elif field is not None:
            located[key] = _located(folder, value, field)
    return located


def _located(folder: Path, value: Any, field: FieldInfo) -> Any:
    """The field's own check tells a file from a built-in score's name or a rate."""
    may_be_path = field.annotation is Any or Path in (field.annotation, *get_args(field.annotation))
    if not may_be_path or not isinstance(value, str) or value.startswith(FROM_PYTHON):
        return value
    if not isinstance(_checked(value, field), Path | None):
        return value
    path = folder / Path(value).expanduser()
    return path if isinstance(_checked(os.fspath(path.absolute()), field), Path) else value


def _checked(text: str, field: FieldInfo) -> Any:
    """What the field makes of `text`, or None if it refuses it."""
    kind: Any = Annotated[(field.annotation, None, *field.metadata)]
    try:
        return TypeAdapter(kind).validate_python(text)
    except ValueError:
        return None


def _resolved(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _resolved(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_resolved(each) for each in value]
    return os.fspath(value.resolve()) if isinstance(value, Path) else value


def _name_object(value: object) -> str:
    return f"{FROM_PYTHON}{getattr(value, '__name__', type(value).__name__)}"
