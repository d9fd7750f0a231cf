"""Where the prices come from, and how to read them."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from ..support.options import Options

Market = Literal["sp500", "csi300", "other"]


class MarketSettings(Options):
    market: Market = Field(default="other", description="Sets the trading rules, calendar and download source.")


class DataSettings(MarketSettings):
    prices: Path | None = Field(default=None, description="A file or folder of prices; else the download store.")
    members: Path | None = Field(default=None, description="Dated membership, with columns symbol, start and end.")
    sectors: Path | None = Field(default=None, description="Sector labels, with columns symbol and sector.")
    index: Path | None = Field(default=None, description="Closes of a published index, to show as well.")
    store: Path | None = Field(default=None, description="The download store; else one in the user's data folder.")
    offline: bool = Field(default=False, description="Never download; use the store as it is.")
