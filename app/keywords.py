"""Python keywords made from settings classes, so that each option is declared once.

`help` and `inspect.signature` see them through the decorators here. Editors read ``__init__.pyi``, which
``.ci/stub.py`` writes from the same signatures.
"""

import datetime
import functools
import inspect
import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from ..support.options import Options, names_by_group
from .settings import marked_in_memory
from .unused import NEVER_USED, check_all_used
lazy from .data import Data, take_tables

_HANGING = textwrap.TextWrapper(116, subsequent_indent="    ", break_on_hyphens=False)

# What the data keywords take from Python, besides a path.
_TABLE_TYPES = {
    "prices": ("pd.DataFrame", "Panel"),
    "members": ("pd.DataFrame",),
    "sectors": ("pd.DataFrame",),
    "index": ("pd.Series", "pd.DataFrame"),
}
# What the fields take whose own types do not say, since a function checks them.
_CHECKED_TYPES = {
    "score": ("str", "PathLike[str]", "pd.DataFrame", "pd.Series", "Callable[[Panel], Any]", "Score"),
    "books": ("str", "Book", "pd.DataFrame", "Callable[..., Any]", "Sequence[Any]", "Mapping[str, Any]"),
    "broker": ("str", "PaperBroker"),
    "top": ("Sequence[int | str]", "int", "str", "None"),
}


class Written(str):
    """A type or a default that a signature shows as it is written, without quotes. It needs no import of pandas."""

    def __repr__(self) -> str:
        return str(self)


def with_keywords[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Replace the function's `settings` parameter by a keyword for each field of its class.

    If the function has a `data` parameter, that is filled in too, and the data keywords may then be tables.
    """
    wanted: type[Options] = function.__annotations__["settings"]
    signature = inspect.signature(function)
    takes_tables = "data" in signature.parameters
    own = [parameter for name, parameter in signature.parameters.items() if name not in ("settings", "data")]

    @functools.wraps(function)
    def run(*positional: Any, **typed: Any) -> Result:
        named = {parameter.name: typed.pop(parameter.name) for parameter in own if parameter.name in typed}
        arguments = dict(inspect.Signature(own).bind(*positional, **named).arguments)
        tables = take_tables(typed) if takes_tables else {}
        settings: Any = marked_in_memory(wanted(**typed), tables)
        check_all_used(function.__name__, settings, typed)
        if takes_tables:
            arguments["data"] = Data(settings, tables)
        return function(settings=settings, **arguments)

    _describe(run, own, _fields(wanted, NEVER_USED.get(function.__name__, ())), takes_tables=takes_tables)
    return run


def shows_keywords[Result](
    wanted: type[Options], *, without: Collection[str] = (), takes_tables: bool = False, show_defaults: bool = False
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Show the fields of `wanted` in place of a function's ``**keywords``, which the function reads for itself.

    Defaults are shown only if asked for, since such keywords mostly stand in for values that are stored.
    """

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        parameters = inspect.signature(function).parameters.values()
        own = [parameter for parameter in parameters if parameter.kind is not parameter.VAR_KEYWORD]
        fields = _fields(wanted, [*without, *(parameter.name for parameter in own)])
        _describe(function, own, fields, takes_tables=takes_tables, show_defaults=show_defaults)
        return function

    return decorate


def _fields(wanted: type[Options], without: Collection[str]) -> dict[str, FieldInfo]:
    return {name: wanted.model_fields[name] for name in names_by_group(wanted) if name not in without}


def _describe(
    function: Callable[..., Any],
    own: list[inspect.Parameter],
    fields: Mapping[str, FieldInfo],
    *,
    takes_tables: bool,
    show_defaults: bool = True,
) -> None:
    """Give the function a signature and a docstring that list its `own` parameters and the `fields`."""
    keywords, lines = [], ["Other Parameters", "----------------"]
    for name, field in fields.items():
        tables = _TABLE_TYPES.get(name, ()) if takes_tables else ()
        types = dict.fromkeys([*tables, *(_CHECKED_TYPES.get(name) or _accepted_types(field.annotation))])
        annotation = Written(" | ".join(sorted(types, key=lambda text: text == "None")))
        default = field.default if show_defaults and field.default_factory is None else Written("...")
        keywords.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation))
        lines += _HANGING.wrap(f"{name}: {field.description}")
    signature = inspect.signature(function).replace(parameters=[*own, *keywords])
    function.__signature__ = signature  # type: ignore[attr-defined]
    function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), "", *lines])


def _accepted_types(kind: Any) -> Iterator[str]:
    """The types that a caller may pass for a field. They are wider than its own: a date may be given as text."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        yield from _accepted_types(parts[0])
    elif origin is Union:
        for part in parts:
            yield from _accepted_types(part)
    elif origin is Literal:
        yield f"Literal[{', '.join(map(repr, parts))}]"
    elif origin in (tuple, list):
        items = list(dict.fromkeys(_accepted_types(parts[0])))
        yield from (f"Sequence[{' | '.join(items)}]", *(item for item in items if "Literal" not in item), "str")
    elif origin is dict:
        yield "Mapping[Any, Any]"
    elif kind is Path:
        yield from ("str", "PathLike[str]")
    elif kind is datetime.date:
        yield from ("date", "str")
    elif kind is NoneType:
        yield "None"
    elif isinstance(kind, type) and issubclass(kind, Options):
        yield from (kind.__name__, "Mapping[str, Any]")
    else:
        yield kind.__name__ if isinstance(kind, type) else "Any"
