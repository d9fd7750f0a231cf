"""Everything that differs between markets, in one record."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, Literal, Self

from pydantic import Field

from ...support.errors import InputError
from ...support.options import Options
from .rules import Pattern, TradingRules

# The most days in a row on which New York or Shanghai has been shut since 2007.
LONGEST_HOLIDAY = timedelta(days=10)


class Vendor(Options):
    """A source of daily bars of your own, for `Market.vendor`.

    ``bars(symbol, since)`` returns a DataFrame, indexed by date, of the bars from the Timestamp `since` on, or of
    all of them if `since` is None. It needs the column close, as traded, and may have open, high, low, volume, split
    (new shares for each old one) and dividend (cash for each new share). It is empty for an unknown symbol.

    A file cannot hold a function, so a saved run keeps only the vendor's name.
    """

    name: str
    bars: Callable[..., Any] | None = Field(default=None, exclude=True, repr=False)
    sure_symbol: str = Field(description="A stock that trades on every session. It shows whether the vendor works.")
    pause_seconds: float = Field(default=0.5, ge=0, description="The wait before each request.")


class Market(Options):
    """A market: its calendar, symbols, trading rules, member lists and vendor. Pass one wherever `market` is taken.

    Only `name` is needed. It names the market's folder in the download store.
    """

    name: str = Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,39}$")
    title: str = Field(default="Your market", description="The heading of its pages.")
    calendar: str | None = Field(default=None, description="An exchange-calendars code; else every weekday.")
    sessions_per_year: int | None = Field(default=None, ge=1, le=366, description="Else counted from the prices.")
    symbols: Literal["any", "us", "a-shares"] = Field(
        default="any", description="With a-shares, a bare number is a stock's code. With us, A-shares are refused."
    )
    rules: TradingRules = Field(default_factory=TradingRules)
    vendor: Literal["yahoo", "sina"] | Vendor | None = Field(
        default=None, description="Where bars are downloaded; else Sina for A-shares and Yahoo for the rest."
    )
    member_history: str | None = Field(
        default=None, description="The address of a CSV file of symbol, opt-in and opt-out, under today's symbols."
    )
    members_today: str | None = Field(
        default=None, description="The address of a web page with a table of today's members, or csindex:CODE."
    )
    renames: str | None = Field(
        default=None, description="The address of a CSV file of event_date, event_type, old_symbol and new_symbol."
    )
    index_symbol: str | None = Field(default=None, description="The vendor's symbol for the published index.")
    index_names: Pattern | None = Field(
        default=None, description="A regular expression for the published index's names in users' files."
    )

    def __hash__(self) -> int:
        return hash(self.name)  # its tables of dated rates have no hash

    def changed(self, **changes: Any) -> Self:
        """A copy with other values for some fields, which are checked as in a new record."""
        return type(self)(**dict(self) | changes)

    def check_storable(self) -> None:
        """Refuse a market that could not download prices again after it was saved to a file."""
        if isinstance(self.vendor, Vendor):
            raise InputError(
                f"The market {self.name} cannot be stored, because its vendor {self.vendor.name} is a Python function. "
                "Give the market no vendor, and pass the prices to each run."
            )
