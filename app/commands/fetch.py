"""``clusterpick data fetch``."""

import datetime
from pathlib import Path
from typing import Annotated

import typer
from pydantic import Field

from ...feeds.markets.settings import MarketSettings
from ...feeds.reading_settings import Conditions, DateOrder
from ..console import say
from ..settings import Day
lazy from ...feeds.download.panel import fetch_prices
lazy from ..data import DEFAULT_HISTORY


class FetchSettings(MarketSettings):
    members: Path | None = Field(default=None, description="Fetch the stocks in this file, not the index's members.")
    since: Day | None = Field(default=None, description="Fetch all who were members from this day on; else ten years.")
    where: Conditions = Field(default=(), description="Keep only some rows of --members, such as Indexcd=000300.")
    date_order: DateOrder | None = Field(default=None, description="The order of day, month and year in --members.")
    store: Path | None = Field(default=None, description="The download store; else one in the user's data folder.")


def command(
    settings: FetchSettings,
    symbols: Annotated[list[str] | None, typer.Argument(help="Fetch only these, such as AAPL BRK.B 600519.SH.")] = None,
) -> None:
    """Download an index's members and their daily bars, or bring them up to date. Run it again to resume.

    A first download of an index takes about 15 to 30 minutes.
    """
    named = [symbol for typed in symbols or () for symbol in typed.split(",") if symbol.strip()]
    since = settings.since or datetime.date.today() - DEFAULT_HISTORY
    fetched = fetch_prices(
        settings.market,
        since,
        symbols=named,
        store=settings.store,
        members=settings.members,
        calendar=settings.calendar,
        where=settings.where,
        date_order=settings.date_order,
    )
    say(f"Up to date through {fetched.through:%Y-%m-%d}: {len(fetched.symbols):,} stocks in {fetched.folder}")
    if fetched.member_days:
        share = fetched.unpriced_member_days / fetched.member_days
        say(f"{fetched.unpriced_member_days:,} member-days since {since:%Y-%m-%d} ({share:.1%}) have no prices.")
