"""Command-line options made from settings classes, so that each is declared once."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from ..support.options import Options, flag, names_by_group
from .config import read_config
from .settings import holds_path
from .unused import NEVER_USED, check_all_used, never_read


def with_options(command: Callable[..., None], name: str, known: Collection[str]) -> Callable[..., None]:
    """Replace the command's `settings` parameter by an option for each field of its class, and ``--config``.

    A parameter ``changes: Annotated[dict[str, Any], SomeSettings]`` gets the same options, but only the values given.
    `name` is that of the command's Python function, and `known` has the settings of all the commands.
    """
    wanted = settings_class(command)
    if wanted is None:
        return command
    parameters = inspect.signature(command).parameters
    own = [parameter for parameter in parameters.values() if parameter.name not in ("settings", "changes")]
    takes_changes = "changes" in parameters

    def run(config: Path | None, **given: Any) -> None:
        arguments = {parameter.name: given.pop(parameter.name) for parameter in own}
        typed = {option: value for option, value in given.items() if value is not None}
        values = read_config(config, wanted, known, typed, never_read(name)) if config else typed
        if takes_changes:
            command(changes=values, **arguments)
            return
        settings = wanted(**values)
        check_all_used(name, settings, typed)
        command(settings=settings, **arguments)

    config = typer.Option(metavar="FILE", help="A TOML file of these options. Options typed here win.")
    options = [_parameter("config", Path, config)]
    for option, group in names_by_group(wanted).items():
        if _can_be_typed(wanted.model_fields[option]):
            style = {"rich_help_panel": group, "hidden": option in NEVER_USED.get(name, ())}
            options.append(_option(wanted, option, style, show_default=not takes_changes))
    run.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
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


def _option(settings: type[Options], name: str, style: dict[str, Any], *, show_default: bool) -> inspect.Parameter:
    field = settings.model_fields[name]
    if field.annotation is bool:
        switch = typer.Option(f"{flag(name)}/{flag(f'no_{name}')}", metavar="", help=field.description, **style)
        return _parameter(name, bool, switch)
    default = ",".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
    has_default = not field.is_required() and default not in (None, "")
    choices = f" One of {', '.join(get_args(field.annotation))}." if get_origin(field.annotation) is Literal else ""
    option = typer.Option(
        flag(name),
        metavar="PATH" if holds_path(settings, name) else "VALUE",
        help=f"{field.description}{choices}",
        show_default=str(default) if show_default and has_default else False,
        **style,
    )
    return _parameter(name, str, option)


def _parameter(name: str, kind: Any, option: Any) -> inspect.Parameter:
    annotation: Any = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
