"""The options that say how to read a file of prices."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ..support.options import CommaSeparated
from .markets.settings import MarketSettings

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]
FOR_PRICE_FILES = ("columns", "adjusted", "volume_unit")  # the other options apply to lists and scores too


def _as_entries(value: object) -> object:
    """In Python and the config file, ``{"close": "PRC"}`` may stand for ``close=PRC``."""
    if not isinstance(value, Mapping):
        return value
    listed = {key: given if isinstance(given, list | tuple | set) else [given] for key, given in value.items()}
    return [f"{key}={each}" for key, given in listed.items() for each in given]


Conditions = Annotated[tuple[str, ...], CommaSeparated, BeforeValidator(_as_entries)]


def _yes_or_no(value: object) -> object:
    return {"true": "yes", "false": "no"}.get(str(value).lower(), value)


class ReadingSettings(MarketSettings):
    """What settles a file that could be read in more than one way."""

    date_order: DateOrder | None = Field(default=None, description="The order of day, month and year in 01/02/2020.")
    decimal: DecimalMark | None = Field(default=None, description="The decimal mark, where 1,234 could be either.")
    columns: Annotated[tuple[str, ...], CommaSeparated, BeforeValidator(_as_entries)] = Field(
        default=(),
        description="What the price file's columns are: some by label, such as close=PRC,date=TRADE_DT,skip=NOTE, "
        "or all in order, such as date,-,close.",
    )
    where: Conditions = Field(
        default=(), description="Keep only some rows of the prices or members, such as SERIES=EQ or SHRCD=10,11."
    )
    adjusted: Annotated[Literal["yes", "no"] | None, BeforeValidator(_yes_or_no)] = Field(
        default=None,
        description="yes or no: whether the closes already allow for the file's own splits, dividends and factors; "
        "else what the closes show.",
    )
    duplicates: Literal["refuse", "first", "last"] = Field(
        default="refuse", description="Which to keep of two different rows for one stock and day."
    )
    volume_unit: Literal["shares", "lots"] | None = Field(
        default=None, description="The unit of volume (a lot is 100 shares); else what the file shows."
    )
    index_column: str | None = Field(default=None, description="Which index to show, where --index holds several.")
