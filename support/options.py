"""The base of every settings class. Each field is also a command-line option and a key of the config file."""

import inspect
from datetime import date
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, field_validator

from .errors import InputError


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [value] if isinstance(value, Real | date) else value


CommaSeparated = BeforeValidator(_split_commas)


class Options(BaseModel):
    """Frozen, checked settings. A bad value raises `InputError`, naming the option."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True, defer_build=True)

    if not TYPE_CHECKING:  # type checkers keep the signature that pydantic derives from the fields

        def __init__(self, /, **values):
            try:
                super().__init__(**values)
            except ValidationError as error:
                raise InputError(_explain(error.errors()[0])) from None

    @field_validator("*")
    @classmethod
    def _expand_home(cls, value: object) -> object:
        """No shell has done it for a path that comes from Python, and a folder named ~ is dangerous to remove."""
        return value.expanduser() if isinstance(value, Path) else value

    def values_of(self, part: type[Options]) -> dict[str, Any]:
        """The values of the fields that come from one of this class's bases."""
        return {name: getattr(self, name) for name in part.model_fields}


def flag(name: str) -> str:
    """A setting's name as it is typed on the command line."""
    return "--" + name.replace("_", "-")


def names_by_group(settings: type[Options]) -> dict[str, str]:
    """Each field's name, in the order for help, with the name of the base class that declares it."""
    groups: dict[str, str] = {}
    for group in settings.__mro__:
        for name in inspect.get_annotations(group):
            if name in settings.model_fields:
                groups.setdefault(name, group.__name__.removesuffix("Settings"))
    return groups


def _explain(problem: Any) -> str:
    option = flag(str(problem["loc"][0])) if problem["loc"] else ""
    if problem["type"] == "extra_forbidden":
        return f"There is no setting called {problem['loc'][-1]!r}. Check its spelling against --help."
    if problem["type"] == "missing":
        return f"{option} is required."
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        return str(cause)
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should").rstrip(".")
    return f"{option} cannot be {_shown(problem['input'])}: {reason}." if option else f"{reason}."


def _shown(value: object) -> str:
    """A table or an array goes by its kind, since its contents would bury the message."""
    shape = getattr(value, "shape", None)
    return f"a {type(value).__name__} of shape {shape}" if shape else repr(value)
