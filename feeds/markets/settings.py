"""The options that choose a market."""

from typing import Literal

from pydantic import Field

from ...support.options import Options

Market = Literal["sp500", "csi300", "other"]


class MarketSettings(Options):
    market: Market = Field(default="other", description="Sets the trading rules, calendar and download source.")
