"""A market's trading rules, as plain data. ``strategies/engine/rules.py`` applies them to orders."""

import re
from datetime import date
from typing import Annotated

from pydantic import AfterValidator, Field

from ...support.options import Options

LONGEST_NEW_LISTING = 5  # in sessions


def _check_pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"it is not a regular expression ({error})") from None
    return text


Pattern = Annotated[str, AfterValidator(_check_pattern)]
Rate = Annotated[float, Field(ge=0, le=0.2)]
# One rate for all time, or the rate in force from each date on (0 before the first).
DatedRate = Rate | dict[date, Rate]
Share = Annotated[float, Field(ge=0, le=1)]
DatedShare = Share | dict[date, Share]
YearlyRate = Annotated[float, Field(ge=0)]


class Board(Options):
    """A part of an exchange that has its own lots and daily price limit.

    A limit is a share of the previous close, or a table of the limits in force from each date. 0 is no limit.
    """

    name: str
    symbols: Pattern = Field(default="", description="A regular expression that is found in its stocks' symbols.")
    least_order: int = Field(default=1, ge=1, description="The fewest shares in an order.")
    lot: int = Field(default=1, ge=1, description="The step between the sizes of orders.")
    limit: DatedShare = 0.0
    st_limit: DatedShare | None = Field(default=None, description="For stocks under special treatment; else `limit`.")
    free_sessions: int = Field(
        default=0, ge=0, le=LONGEST_NEW_LISTING, description="How many of a new listing's sessions have no limit."
    )
    free_from: date = Field(default=date.min, description="The day from which new listings have had those sessions.")


class TradingRules(Options):
    """What it costs to trade in a market, and what is allowed. The defaults are those of the market "other".

    The fields mean what the keys of a config file's ``[rules]`` table mean, and those keys override them. A stock is
    on the first of `boards` whose pattern its symbol holds; on none, it trades in single shares without a limit.
    """

    commission: DatedRate = 0.0005
    min_commission: float = Field(default=0.0, ge=0)
    buy_tax: DatedRate = 0.0
    sell_tax: DatedRate = 0.0
    transfer_fee: DatedRate = 0.0
    slippage: DatedRate = 0.0005
    volume_cap: float = Field(default=0.1, gt=0)
    lot: int | None = Field(default=None, ge=1, description="Shares in a lot on every board; else each board's own.")
    boards: tuple[Board, ...] = ()
    t_plus_one: bool = False
    shorting: bool = True
    borrow_rate: YearlyRate | dict[date, YearlyRate] = 0.005
    short_margin: float = Field(default=0.5, gt=0)
    maintenance_margin: float = Field(default=0.3, ge=0)
    delist_after: int = Field(default=5, ge=1)
    # Without dated membership, silence is the only evidence of a delisting, so it must outlast a two-week suspension.
    unindexed_delist_after: int = Field(default=15, ge=1)
