"""Options that a command would not use. One that was typed is refused; one from a config file is passed over.

Commands go by the names of their Python functions. Options that only say where and how the work is done, such as
``--jobs``, ``--cache`` and ``--device``, are always taken.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..feeds.reading_settings import FOR_PRICE_FILES
from ..models.catalogue import MODELS, find_model
from ..signals.settings import FROM_PYTHON, SCORE_NAMES
from ..support.errors import InputError
from ..support.options import Options, flag

Unused = tuple[Sequence[str], str]  # some options, and why they would have no effect

_SCHEDULE = ("hold", "refit", "rebalance_on")
_SCORING = ("score", "max_age", "skip", "ranked", "peers")
_PUBLISHED_INDEX = ("index", "index_column")
_NOTHING_TO_READ = ("None", f"{FROM_PYTHON}Panel")  # as `prices`: the download store, or a ready panel

# The settings that a command inherits with the rest of their group and never reads. Its help leaves them out.
NEVER_USED = {
    "pools": (*_SCHEDULE, *_PUBLISHED_INDEX, "buffer", "tranches", "fill", "min_trade", "risk_free"),
    "peers": ("refit", "rebalance_on", *_PUBLISHED_INDEX, *_SCORING),
    "compare": (*_SCORING, *_PUBLISHED_INDEX),
    "sweep": _PUBLISHED_INDEX,
}


def never_read(command: str) -> list[str]:
    """Those of `NEVER_USED` that cannot matter. An index still does if it must be kept out of the stocks."""
    return [name for name in NEVER_USED.get(command, ()) if name not in _PUBLISHED_INDEX]


def check_all_used(command: str, settings: Options, typed: Mapping[str, Any]) -> None:
    """Refuse the first `typed` option that would change nothing. None, and a switch that is off, count as not typed."""
    for names, reason in _unused(command, settings):
        for name in names:
            if typed.get(name) is not None and typed[name] is not False:
                raise InputError(f"{flag(name)} would have no effect: {reason}. Leave it out.")


def _unused(command: str, settings: Any) -> Iterator[Unused]:
    yield never_read(command), f"{command} does not use it"
    if hasattr(settings, "prices"):
        yield from _unused_for_data(command, settings)
    if hasattr(settings, "epochs"):
        yield from _unused_for_signals(command, settings)
    if hasattr(settings, "books"):
        yield from _unused_for_trading(command, settings)


def _unused_for_data(command: str, settings: Any) -> Iterator[Unused]:
    if settings.prices is not None:
        yield ("store",), "the prices come from --prices, not from the download store"
    yield from _unused_for_index(command, settings)
    # Each run of a paper account may be given its own prices.
    if command.startswith("paper") or str(settings.prices) not in _NOTHING_TO_READ:
        return
    reason = "it says how to read a file or table of prices, and there is none to read"
    yield FOR_PRICE_FILES, reason
    if settings.members is None:
        yield ("where",), reason
    has_scores = any(score not in SCORE_NAMES for score in map(str, _tried(settings, "score")))
    has_rates = any(not isinstance(rate, float) for rate in _tried(settings, "risk_free"))
    if not (settings.members or settings.index or has_scores or has_rates):
        yield ("date_order", "decimal", "duplicates"), reason


def _unused_for_index(command: str, settings: Any) -> Iterator[Unused]:
    """Even where no index is shown, naming its file or column keeps it out of the stocks."""
    is_shown = "index" not in NEVER_USED.get(command, ())
    reads_prices = str(settings.prices) not in _NOTHING_TO_READ
    if not is_shown and not (reads_prices and settings.index and _holds(settings.prices, settings.index)):
        yield ("index",), f"{command} shows no index"
    if not reads_prices and not (is_shown and settings.index):
        yield ("index_column",), "there is no index to choose a column of"


def _holds(folder: Path, file: Path) -> bool:
    return file.expanduser().resolve().is_relative_to(folder.expanduser().resolve())


def _unused_for_signals(command: str, settings: Any) -> Iterator[Unused]:
    models = (settings.models or list(MODELS)) if command == "compare" else _tried(settings, "model")
    if models and not any("epochs" in find_model(model).takes for model in models):
        yield ("epochs",), "it is for the networks, and this run trains none"
    if command != "compare" and models and not any(find_model(model).inputs == "ratios" for model in models):
        yield ("rebased",), "it is for the paper's models, and this run fits none"
    if command == "compare" and not (settings.start or settings.end):
        yield _SCHEDULE, "without --start or --end, compare has a single window"
    if getattr(settings, "rebalance_on", None):
        yield ("hold",), "--rebalance-on sets the dates"


def _unused_for_trading(command: str, settings: Any) -> Iterator[Unused]:
    if command == "pools" and settings.cash is None:
        yield ("frictionless", "rules"), "pools orders no shares without --cash"
    if not settings.fills_pools and "books" not in getattr(settings, "grid", {}):
        yield ("thresholds", "top"), "none of these books has pools"
    if _tried(settings, "frictionless") == [True]:
        yield ("fill",), "--frictionless fills at the signal's close"


def _tried(settings: Any, name: str) -> list[Any]:
    """The values that a setting takes in this run: several in a sweep, and none if the command lacks it."""
    if name not in getattr(settings, "grid", {}):
        return [getattr(settings, name)] if hasattr(settings, name) else []
    values = settings.grid[name]
    if isinstance(values, Mapping):
        return list(values.values())
    return list(values) if isinstance(values, list | tuple | range) else [values]
