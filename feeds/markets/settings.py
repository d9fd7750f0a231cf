"""The options that choose a market, and the choice that is made when they are left out."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from ...support.errors import InputError
from ...support.options import Options
from ..symbols import normalise_symbol
from .built_in import CSI300, MARKETS, OTHER, find_market, shortest_form
from .record import Market
lazy from ..calendar import calendar_code
lazy from ..panel import Panel


def _known_market(market: Any) -> Market | str | None:
    return None if market is None else shortest_form(find_market(market))


class MarketSettings(Options):
    """`market` is a built-in market's name, a `Market` of your own, or None until the prices have decided it."""

    market: Annotated[str | Market | None, BeforeValidator(_known_market)] = Field(
        default=None,
        description=f"Sets the trading rules, calendar and download source. One of {', '.join(MARKETS)}. "
        "Left out, A-shares get the A-share rules.",
    )
    calendar: str | None = Field(
        default=None, description="For the market other: an exchange-calendars code, such as XLON."
    )

    @field_validator("calendar")
    @classmethod
    def _known_calendar(cls, code: str | None) -> str | None:
        if code is None:
            return None
        return calendar_code(code)

    @model_validator(mode="after")
    def _one_calendar(self) -> Self:
        market = find_market(self.market)
        if self.calendar and market.calendar not in (None, self.calendar):
            raise InputError(
                f"--calendar is for the market other, and {market.name} has its own ({market.calendar}). Drop one."
            )
        return self

    @property
    def market_record(self) -> Market:
        """The market with its calendar. It is "other" where none was chosen."""
        market = find_market(self.market)
        return market.changed(calendar=self.calendar) if self.calendar else market

    @property
    def chosen_market(self) -> Market | None:
        """`market_record`, or None where the prices are to decide."""
        return None if self.market is None else self.market_record

    def for_prices(self, prices: Panel | Iterable[str]) -> Self:
        """These settings with the market filled in for a `Panel`, or for some symbols.

        A market that was chosen stands. Otherwise it is the one that the panel was loaded as, or else csi300 if most
        of the stocks are A-shares, or else "other". A US market is refused for A-shares.
        """
        symbols = list(prices if isinstance(prices, Iterable) else prices.symbols)
        a_shares = a_shares_among(symbols)
        market = self.market or getattr(prices, "market", None)
        if market is None:
            mostly_a_shares = 2 * len(a_shares) > len(symbols)
            market = CSI300 if mostly_a_shares and self.calendar in (None, CSI300.calendar) else OTHER
        record = find_market(market)
        if a_shares and record.symbols == "us":
            raise InputError(
                f"The prices hold A-shares, such as {a_shares[0]}, and {record.name} has the US rules. "
                "Use --market csi300, or leave --market out."
            )
        MarketSettings(market=record, calendar=self.calendar)  # refuses a calendar that is not the market's
        return self.model_copy(update={"market": shortest_form(record)})

    def lacks_a_share_rules(self, symbols: Iterable[str]) -> bool:
        """Whether some of `symbols` are A-shares, in a market without their lots, price limits and stamp duty."""
        return self.market_record.symbols != "a-shares" and bool(a_shares_among(symbols))


def a_shares_among(symbols: Iterable[str]) -> list[str]:
    """The symbols that are A-shares, in any of their spellings."""
    coded = (symbol for symbol in map(str, symbols) if not symbol.isalpha())
    return [symbol for symbol in coded if normalise_symbol(symbol).endswith((".SH", ".SZ", ".BJ"))]
