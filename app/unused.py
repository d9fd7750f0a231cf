"""Options that a command would not use. One that was typed is refused; one from a config file is passed over.

Commands go by the names of their Python functions. Options that only say where and how the work is done, such as
``--jobs``, ``--cache`` and ``--device``, are always taken.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from ..models.catalogue import MODELS, find_model
from ..support.errors import InputError
from ..support.options import Options, flag

_SCHEDULE = ("hold", "refit", "rebalance_on")
_SCORING = ("score", "max_age", "skip", "ranked", "peers")
_PUBLISHED_INDEX = ("index", "index_column")
_PRICE_FILE = ("columns", "where", "adjusted", "volume_unit")

# The settings that a command inherits with the rest of their group and never reads. Its help leaves them out.
NEVER_USED = {
    "pools": (*_SCHEDULE, *_PUBLISHED_INDEX, "buffer", "tranches", "fill", "min_trade", "risk_free"),
    "peers": ("refit", "rebalance_on", *_PUBLISHED_INDEX, *_SCORING),
    "compare": (*_SCORING, *_PUBLISHED_INDEX),
    "sweep": _PUBLISHED_INDEX,
}


def check_all_used(command: str, settings: Options, typed: Mapping[str, Any]) -> None:
    """Refuse the first `typed` option that would change nothing. None, and a switch that is off, count as not typed."""
    for names, reason in _unused(command, settings):
        for name in names:
            if typed.get(name) is not None and typed[name] is not False:
                raise InputError(f"{flag(name)} would have no effect: {reason}. Leave it out.")


def _unused(command: str, settings: Any) -> Iterator[tuple[tuple[str, ...], str]]:
    """Groups of options that are not used under these settings, each with the reason."""

    def tried(name: str) -> list[Any]:
        """The values that a setting takes in this run: several in a sweep, and none if the command lacks it."""
        if name not in getattr(settings, "grid", {}):
            return [getattr(settings, name)] if hasattr(settings, name) else []
        values = settings.grid[name]
        return list(values) if isinstance(values, list | tuple | range) else [values]

    yield NEVER_USED.get(command, ()), f"{command} does not use it"

    if getattr(settings, "prices", None) is not None:
        yield ("store",), "the prices come from --prices, not from the download store"
    else:
        yield _PRICE_FILE, "it says how to read --prices, and none were given"
    if getattr(settings, "index", None) is None:
        yield ("index_column",), "it chooses a column of --index, and none was given"

    models = (settings.models or list(MODELS)) if command == "compare" else tried("model")
    if models and not any("epochs" in find_model(model).takes for model in models):
        yield ("epochs",), "it is for the networks, and this run trains none"

    if command == "compare" and not (settings.start or settings.end):
        yield _SCHEDULE, "without --start or --end, compare has a single window"
    if getattr(settings, "rebalance_on", None):
        yield ("hold",), "--rebalance-on sets the dates"

    if command == "pools":
        if settings.cash is None:
            yield ("frictionless", "rules"), "pools orders no shares without --cash"
    elif hasattr(settings, "books") and "books" not in getattr(settings, "grid", {}) and not settings.fills_pools:
        yield ("thresholds", "top"), "none of these books has pools"
    if tried("frictionless") == [True]:
        yield ("fill",), "--frictionless fills at the signal's close"
