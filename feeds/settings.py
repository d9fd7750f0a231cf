"""Where the prices come from, and how to read them."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from ..support.options import CommaSeparated, Options

Market = Literal["sp500", "csi300", "other"]
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]


class MarketSettings(Options):
    market: Market = Field(default="other", description="Sets the trading rules, calendar and download source.")


class ReadingSettings(MarketSettings):
    """What settles a file that could be read in more than one way."""

    date_order: DateOrder | None = Field(default=None, description="The order of day, month and year in 01/02/2020.")
    decimal: DecimalMark | None = Field(default=None, description="The decimal mark, where 1,234 could be either.")
    columns: Annotated[tuple[str, ...], CommaSeparated] = Field(
        default=(), description="The price file's columns in order, such as date,open,high,low,close; - skips one."
    )
    duplicates: Literal["refuse", "first", "last"] = Field(
        default="refuse", description="Which to keep of two different rows for one stock and day."
    )
    volume_unit: Literal["shares", "lots"] | None = Field(
        default=None, description="The unit of volume (a lot is 100 shares); else what the file shows."
    )
    index_column: str | None = Field(default=None, description="Which index to show, where --index holds several.")


class DataSettings(ReadingSettings):
    prices: Path | None = Field(default=None, description="A file or folder of prices; else the download store.")
    members: Path | None = Field(default=None, description="Dated membership, with columns symbol, start and end.")
    sectors: Path | None = Field(default=None, description="Sector labels, with columns symbol and sector.")
    index: Path | None = Field(default=None, description="Closes of a published index, to show as well.")
    store: Path | None = Field(default=None, description="The download store; else one in the user's data folder.")
    offline: bool = Field(default=False, description="Never download; use the store as it is.")

    def reading(self) -> dict[str, Any]:
        """The keyword arguments that `load_panel` and `load_index` take from these settings."""
        return self.model_dump(include=set(ReadingSettings.model_fields))
