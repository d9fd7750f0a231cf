"""The options that say how to read a file of prices."""

from typing import Annotated, Literal

from pydantic import Field

from ..support.options import CommaSeparated
from .markets.settings import MarketSettings

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]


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
