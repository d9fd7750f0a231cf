"""Everything that decides how signals are traded."""

from datetime import date
from typing import Annotated

from pydantic import Field

from ..feeds.settings import MarketSettings
from ..signals.books.settings import PortfolioSettings
from ..support.options import Options

Rate = Annotated[float, Field(ge=0, le=0.2)]
# One rate for all time, or the rate in force from each date on (0 before the first).
DatedRate = Rate | dict[date, Rate]
PriceLimit = Annotated[float, Field(gt=0, le=1)]


class Rules(Options):
    """Changes to the market's own trading rules: the ``[rules]`` table of the config file."""

    commission: DatedRate | None = Field(default=None, description="The broker's share of each fill's value.")
    min_commission: float | None = Field(default=None, ge=0, description="The least commission on a fill.")
    buy_tax: DatedRate | None = Field(default=None, description="Stamp duty on purchases, as a share of their value.")
    sell_tax: DatedRate | None = Field(default=None, description="Stamp duty or the SEC fee on sales.")
    transfer_fee: DatedRate | None = Field(default=None, description="Charged on purchases and sales.")
    slippage: DatedRate | None = Field(default=None, description="How much worse than the open a fill is.")
    volume_cap: float | None = Field(default=None, gt=0, description="The most that fills, as a share of the volume.")
    lot: int | None = Field(default=None, ge=1, description="Shares in a lot, on every board.")
    t_plus_one: bool | None = Field(default=None, description="Shares cannot be sold on the day they are bought.")
    price_limits: bool | PriceLimit | dict[date, PriceLimit] | None = Field(
        default=None, description="Daily price limits: true for the A-share boards' own, false, or one for all stocks."
    )
    shorting: bool | None = Field(default=None, description="Allow short positions.")
    borrow_rate: Annotated[float, Field(ge=0)] | dict[date, Annotated[float, Field(ge=0)]] | None = Field(
        default=None, description="The yearly cost of a short position, as a share of its value."
    )
    short_margin: float | None = Field(
        default=None, gt=0, description="Account value needed for each unit of short value, to sell short."
    )
    maintenance_margin: float | None = Field(
        default=None, ge=0, description="Account value for each unit of short value below which shorts are bought in."
    )
    delist_after: int | None = Field(
        default=None, ge=1, description="Sessions without a bar after which a stock out of the index is closed out."
    )


class TradingSettings(MarketSettings, PortfolioSettings):
    cash: float = Field(default=10_000_000.0, gt=0, le=1e13, description="Each book's starting cash.")
    frictionless: bool = Field(
        default=False, description="The paper's accounting: fill at the signal's close; no costs, lots or limits."
    )
    rules: Rules = Field(default_factory=Rules, description="Changes to the market's trading rules.")
