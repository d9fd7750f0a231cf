"""Everything that decides how signals are traded."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ..feeds.markets.rules import DatedRate, YearlyRate
from ..feeds.markets.settings import MarketSettings
from ..signals.books.settings import PortfolioSettings
from ..support.options import Options

PriceLimit = Annotated[float, Field(gt=0, le=1)]


def _rate_or_file(value: Any) -> float | Path:
    if not isinstance(value, str | int | float | Path):
        raise ValueError("give a yearly rate, such as 0.02, or the path of a file of dated rates")
    text = str(value).strip()
    try:
        rate = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return Path(text).expanduser()
    if not -0.1 <= rate < 1:
        raise ValueError("a yearly rate is a fraction, so write 2% as 0.02 or 2%")
    return rate


class Rules(Options):
    """Changes to the market's own trading rules: the ``[rules]`` table of the config file."""

    commission: DatedRate | None = Field(default=None, description="The broker's share of each fill's value.")
    min_commission: float | None = Field(default=None, ge=0, description="The least commission on a fill.")
    buy_tax: DatedRate | None = Field(default=None, description="Stamp duty on purchases, as a share of their value.")
    sell_tax: DatedRate | None = Field(default=None, description="Stamp duty or the SEC fee on sales.")
    transfer_fee: DatedRate | None = Field(default=None, description="Charged on purchases and sales.")
    slippage: DatedRate | None = Field(default=None, description="How much worse than the quoted price a fill is.")
    volume_cap: float | None = Field(default=None, gt=0, description="The most that fills, as a share of the volume.")
    lot: int | None = Field(default=None, ge=1, description="Shares in a lot, on every board.")
    t_plus_one: bool | None = Field(default=None, description="Shares cannot be sold on the day they are bought.")
    price_limits: bool | PriceLimit | dict[date, PriceLimit] | None = Field(
        default=None, description="Daily price limits: true for the A-share boards' own, false, or one for all stocks."
    )
    shorting: bool | None = Field(default=None, description="Allow short positions.")
    borrow_rate: YearlyRate | dict[date, YearlyRate] | None = Field(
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
    """The books to trade, and the terms on which their accounts trade them."""

    cash: float = Field(default=10_000_000.0, gt=0, le=1e13, description="Each book's starting cash.")
    fill: Literal["open", "close"] = Field(
        default="open", description="Fill orders at the open or the close of the session after a signal."
    )
    risk_free: Annotated[float | Path, BeforeValidator(_rate_or_file)] = Field(
        default=0.0, description="What cash earns: a yearly rate, such as 0.02, or a file of dated rates."
    )
    min_trade: float = Field(
        default=0.0, ge=0, description="A change to a kept position that is worth less than this is not ordered."
    )
    frictionless: bool = Field(
        default=False, description="The paper's accounting: fill at the signal's close; no costs, lots or limits."
    )
    rules: Rules = Field(default_factory=Rules, description="Changes to the market's trading rules.")
