"""Everything that decides how a paper account trades."""

import re
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from ...signals.books.settings import Threshold
from ...signals.settings import Book, SignalSettings
from ...support.errors import InputError
from ...support.options import CommaSeparated
from ..settings import TradingSettings

ALPACA_PAPER = "https://paper-api.alpaca.markets"
_LOOPBACK = r"https?://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]{1,5})?"


class AccountSettings(SignalSettings, TradingSettings):
    thresholds: Annotated[tuple[Threshold, ...], CommaSeparated] = Field(
        default=(0.06,), description="The one score beyond which a stock is in a pool."
    )
    books: Annotated[tuple[Book, ...], CommaSeparated] = Field(
        default=("buy",), description="One of buy, sell, long_short and tilt."
    )
    start: date | None = None
    broker: Literal["builtin", "alpaca"] = Field(default="builtin", description="Who fills the orders.")
    alpaca_url: str = Field(default=ALPACA_PAPER, description="Alpaca's paper host, or a test server on loopback.")

    @field_validator("alpaca_url")
    @classmethod
    def _keep_off_real_money(cls, url: str) -> str:
        if not (allowed := re.fullmatch(rf"({re.escape(ALPACA_PAPER)}|{_LOOPBACK})(/v2)?/?", url)):
            # The address is not repeated, since it may hold a key.
            raise InputError(f"--alpaca-url must be {ALPACA_PAPER} or on loopback, so that no real money is at risk.")
        return allowed[1]

    @model_validator(mode="after")
    def _check_account(self) -> Self:
        if len(self.books) > 1 or len(self.thresholds) > 1:
            raise InputError("An account trades one book at one threshold. Choose them: --books buy --thresholds 0.06.")
        if not isinstance(self.model, str):
            raise InputError("An account cannot store a clusterer of your own. Give model one of the built-in names.")
        if self.broker == "alpaca" and (self.market_record.symbols != "us" or self.frictionless):
            raise InputError("--broker alpaca trades US stocks: it needs --market sp500, and no --frictionless.")
        return self
