"""Command-line options made from settings classes, so that each is declared once."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from ..support.options import Options
from .settings import holds_path, read_config


def with_options(command: Callable[..., None], known: Collection[str]) -> Callable[..., None]:
    """Replace the command's `settings` parameter by an option for each field of its class, and ``--config``.

    A parameter ``changes: Annotated[dict[str, Any], SomeSettings]`` gets the same options, but only the values given.
    """
    wanted = settings_class(command)
    if wanted is None:
        return command
    parameters = inspect.signature(command).parameters
    own = [parameter for name, parameter in parameters.items() if name not in ("settings", "changes")]
    takes_changes = "changes" in parameters

    def run(config: Path | None, **given: Any) -> None:
        arguments = {parameter.name: given.pop(parameter.name) for parameter in own}
        saved = read_config(config, wanted, known) if config else {}
        typed = {name: value for name, value in given.items() if value is not None}
        if takes_changes:
            command(changes=saved | typed, **arguments)
        else:
            command(settings=wanted(**saved | typed), **arguments)

    config = typer.Option(metavar="FILE", help="A TOML file of these options. Options typed here win.")
    options = [_parameter("config", Path, config)]
    for group in wanted.__mro__:
        for name in inspect.get_annotations(group) if issubclass(group, Options) else ():
            if name in wanted.model_fields and _can_be_typed(wanted.model_fields[name]):
                options.append(
                    _option(wanted, name, group.__name__.removesuffix("Settings"), show_default=not takes_changes)
                )
    unique = {option.name: option for option in reversed(options)}
    run.__signature__ = inspect.Signature([*own, *reversed(unique.values())])  # type: ignore[attr-defined]
    run.__annotations__ = {}
    run.__doc__ = command.__doc__
    return run


def settings_class(command: Callable[..., None]) -> type[Options] | None:
    hints = command.__annotations__
    wanted: type[Options] | None = get_args(hints["changes"])[1] if "changes" in hints else hints.get("settings")
    return wanted


def _can_be_typed(field: FieldInfo) -> bool:
    """Tables, such as ``[rules]``, come from the config file alone."""
    kind = get_origin(field.annotation) or field.annotation
    return not (isinstance(kind, type) and issubclass(kind, Options | dict))


def _option(settings: type[Options], name: str, panel: str, *, show_default: bool) -> inspect.Parameter:
    field = settings.model_fields[name]
    flag = "--" + name.replace("_", "-")
    if field.annotation is bool:
        switch = typer.Option(f"{flag}/--no-{flag[2:]}", metavar="", help=field.description, rich_help_panel=panel)
        return _parameter(name, bool, switch)
    default = ",".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
    choices = f" One of {', '.join(get_args(field.annotation))}." if get_origin(field.annotation) is Literal else ""
    option = typer.Option(
        flag,
        metavar="PATH" if holds_path(settings, name) else "VALUE",
        help=f"{field.description}{choices}",
        show_default=str(default) if show_default and not field.is_required() and default not in (None, "") else False,
        rich_help_panel=panel,
    )
    return _parameter(name, str, option)


def _parameter(name: str, kind: Any, option: Any) -> inspect.Parameter:
    annotation: Any = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
