"""From a sweep's grid to the settings of each combination, with a label for each value."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...signals.books.catalogue import make_books
from ...signals.settings import FROM_PYTHON, SignalSettings
from ...strategies.settings import Rules, TradingSettings
from ...support.errors import InputError
from ...support.options import Options
from ..labels import numbered

MOST_BOOKS = 5_000
DEFAULT = "default"  # a config file has no None
_NONE_BY_DEFAULT = ("skip", "exclude", "per_cluster", "max_weight")

_BOOK_AXES = ("thresholds", "top", "books")  # one backtest trades all of their values
_SIGNAL_AXES = tuple(name for name in SignalSettings.model_fields if name not in ("device", "threads", "rebalance_on"))
_TRADING_AXES = (
    *(name for name in TradingSettings.model_fields if name not in ("market", "calendar", *_BOOK_AXES)),
    *Rules.model_fields,
)


@dataclass(frozen=True, eq=False)
class Variant[Settings: Options]:
    settings: Settings
    labels: Mapping[str, str]
    """By axis of the grid, what the tables call its value."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Every one of `signals` is traded under every one of `trading`."""

    signals: list[Variant[SignalSettings]]
    trading: list[Variant[TradingSettings]]
    saved: dict[str, list[Any]]
    """The grid as a config file can hold it."""


def expand_grid(settings: SignalSettings, trading: TradingSettings, grid: Mapping[str, Any]) -> Grid:
    """Every distinct combination of the values in `grid`, with the other options as in `settings` and `trading`."""
    axes = _read_axes(grid)
    saved = {name: [_saved(value) for value in tried] for name, tried in axes.items()}
    common = trading.values_of(TradingSettings)
    if "top" in axes or "thresholds" in axes:  # either replaces the other outside the grid
        common |= {"top": None, "thresholds": None}
    common |= {name: axes.pop(name) for name in _BOOK_AXES if name in axes}
    if isinstance(grid.get("books"), Mapping):
        common["books"] = grid["books"]
    trading = TradingSettings(**common)

    books = prod(map(len, axes.values())) * len(make_books(trading))
    if books > MOST_BOOKS:
        raise InputError(f"The grid has {books:,} books, and the limit is {MOST_BOOKS:,}. List fewer values.")
    signal_axes = {name: tried for name, tried in axes.items() if name in _SIGNAL_AXES}
    trading_axes = {name: tried for name, tried in axes.items() if name in _TRADING_AXES}
    trading_axes.setdefault("direction", [trading.direction])
    signals = _variants(settings, signal_axes)
    _check_score_options(settings, signal_axes, signals)
    return Grid(signals, _variants(trading, trading_axes), saved)


def _check_score_options(
    settings: SignalSettings, axes: Mapping[str, list[Any]], variants: list[Variant[SignalSettings]]
) -> None:
    """An option such as `skip` goes to the scores that take it. Refuse one that none of them takes."""
    for name in ("skip", "max_age"):
        if any(getattr(variant.settings, name) for variant in variants):
            continue
        for value in axes.get(name, [getattr(settings, name)]):
            if unused := variants[0].settings.model_copy(update={name: value}).unused_options():
                raise InputError(unused[name])


def _read_axes(grid: Mapping[str, Any]) -> dict[str, list[Any]]:
    if not grid:
        raise InputError("A sweep needs a grid. In the --config file, put lists such as seed = [0, 1] under [grid].")
    given = dict(grid)
    if isinstance(given.get("rules"), Mapping):
        given |= given.pop("rules")
    axes = {}
    for key, tried in given.items():
        name = key.replace("-", "_").removeprefix("rules.")
        if name not in (known := _SIGNAL_AXES + _BOOK_AXES + _TRADING_AXES):
            raise InputError(f"[grid] cannot vary {key!r}. Choose from {', '.join(known)}.")
        if name in axes:
            raise InputError(f"[grid] lists {name} twice. Give it one list.")
        axes[name] = _scores(tried) if name == "score" else _values(name, tried)
        if not axes[name]:
            raise InputError(f"[grid] gives no value for {name}. List at least one, or remove the line.")
    return axes


def _values(name: str, tried: Any) -> list[Any]:
    if isinstance(tried, np.ndarray):
        tried = tried.tolist()
    if name == "books" and isinstance(tried, Mapping):
        return list(tried.values())
    values = list(tried) if isinstance(tried, list | tuple | range) else [tried]
    words = (DEFAULT, "none") if name in _NONE_BY_DEFAULT else (DEFAULT,)
    return [None if isinstance(value, str) and value.lower() in words else value for value in values]


def _scores(tried: Any) -> list[Any]:
    """Each score as the settings hold it. A dict names those that come from Python."""
    if not isinstance(tried, Mapping):
        return [SignalSettings(score=score).score for score in (tried if isinstance(tried, list | tuple) else [tried])]
    scores = []
    for name, given in tried.items():
        score = SignalSettings(score=given).score
        if not isinstance(score, str | Path):
            score = copy.copy(score)
            object.__setattr__(score, "name", str(name))  # a table's wrapper is frozen
        scores.append(score)
    return scores


def _variants[Settings: Options](settings: Settings, axes: Mapping[str, list[Any]]) -> list[Variant[Settings]]:
    """Values that mean the same, such as ``1y`` and ``12m``, are tried once."""
    distinct: dict[str, list[Any]] = {name: [] for name in axes}
    names: dict[str, list[str]] = {name: [] for name in axes}
    found: dict[tuple[int, ...], Settings] = {}
    for values in product(*axes.values()):
        changed = _changed(settings, dict(zip(axes, values, strict=True)))
        places = []
        for name in axes:
            value = getattr(getattr(changed, "rules", None) if name in Rules.model_fields else changed, name)
            if value not in distinct[name]:
                distinct[name].append(value)
                names[name].append(_label(changed, name, value))
            places.append(distinct[name].index(value))
        found.setdefault(tuple(places), changed)
    labels = {name: numbered(names[name]) for name in axes}
    return [
        Variant(changed, {name: labels[name][place] for name, place in zip(axes, places, strict=True)})
        for places, changed in found.items()
    ]


def _changed[Settings: Options](settings: Settings, changes: dict[str, Any]) -> Settings:
    """A checked copy. Rules from the grid are laid over those outside it."""
    values = dict(settings)
    rules = dict(changes.pop("rules", None) or {})
    rules |= {name: changes.pop(name) for name in Rules.model_fields if name in changes}
    if rules:
        changes["rules"] = dict(values["rules"]) | rules
    # An option that is left out takes its default.
    changed = type(settings)(**{name: value for name, value in (values | changes).items() if value is not None})
    if isinstance(changed, SignalSettings):
        return changed.model_copy(update=dict.fromkeys(changed.unused_options()))
    return changed


def _label(settings: Any, name: str, value: Any) -> str:
    if name == "score":
        return str(settings.score_name)
    if name == "model":
        return str(settings.method.name)
    return "none" if value is None and name in _NONE_BY_DEFAULT else _text(value)


def _text(value: Any) -> str:
    if isinstance(value, Options):
        value = value.model_dump(exclude_none=True)
    if isinstance(value, Mapping):
        return " ".join(f"{key}={_text(each)}" for key, each in value.items()) or DEFAULT
    if isinstance(value, tuple):
        return " ".join(map(_text, value)) or "none"
    if isinstance(value, float):
        return np.format_float_positional(value, trim="-")
    if isinstance(value, Path):
        return value.name
    return DEFAULT if value is None else str(value)


def _saved(value: Any) -> Any:
    if value is None:
        return DEFAULT
    if isinstance(value, Path):
        return str(value.resolve())
    if isinstance(value, pd.DataFrame | pd.Series):
        return f"{FROM_PYTHON}table"
    name = getattr(value, "name", None) or getattr(value, "__name__", None)
    return value if name is None else f"{FROM_PYTHON}{name}"
