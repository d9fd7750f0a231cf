"""An account's options: checking them, and the form in which they are stored."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from ....feeds.markets.settings import MarketSettings
from ....feeds.settings import DataSettings
from ....strategies.paper.settings import AccountSettings
from ....support.errors import InputError
from ....support.options import Options, flag
from ...settings import Day, WorkSettings
lazy from ....strategies.backtest import check_books
lazy from ....strategies.paper.brokers.base import PaperBroker

_MADE_WHEN_NEEDED = ("store", "cache")
_EITHER_OR = {"top": "thresholds", "thresholds": "top"}


class PaperSettings(DataSettings, AccountSettings, WorkSettings):
    start: Day | None = Field(default=None, description="First day traded; else the session after the first run.")


class DayOptions(Options):
    as_of: Day | None = None
    date: Day | None = None


# These say where the prices and the fills come from and how the work is done, so they cannot wait for a rebalance.
APPLY_AT_ONCE = (
    *DataSettings.model_fields,
    *MarketSettings.model_fields,
    *WorkSettings.model_fields,
    *("broker", "alpaca_url", "device", "threads"),
)


def stored_form(settings: PaperSettings) -> dict[str, Any]:
    """The settings as plain values, with absolute paths. A link stays a link, so it may point at each day's file."""
    stored = settings.model_dump(mode="json", exclude_none=True)
    for name, value in settings:
        if isinstance(value, Path):
            stored[name] = os.fspath(value.expanduser().absolute())
    return stored


def check_settings(settings: PaperSettings, broker: PaperBroker, typed: Mapping[str, Any]) -> None:
    """Refuse options that an account could not follow, and `typed` ones that name no file."""
    for name, value in settings:
        is_file = name in typed and isinstance(value, Path) and name not in _MADE_WHEN_NEEDED
        if is_file and not value.expanduser().exists():
            raise InputError(f"{flag(name)} {value.expanduser().absolute()} does not exist. Check the path.")
    settings.market_record.check_storable()
    broker.check(settings)
    if settings.has_its_book:
        check_books(settings.trading)


def merged(options: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`options` with `changes` over them. A change to None brings back the option's default."""
    for name in changes:
        if name not in PaperSettings.model_fields:
            raise InputError(f"There is no setting called {name!r}. Check its spelling against --help.")
    replaced = [_EITHER_OR[name] for name, value in changes.items() if name in _EITHER_OR and value is not None]
    values = {name: value for name, value in options.items() if name not in replaced} | dict(changes)
    if isinstance(changes.get("rules"), Mapping):
        values["rules"] = {**options.get("rules", {}), **changes["rules"]}
    return {name: value for name, value in values.items() if value is not None}
