"""Everything that decides how a paper account trades."""

import re
from datetime import date
from typing import Annotated, ClassVar, Self

from pydantic import Field, field_validator, model_validator

from ...signals.books.settings import BOOK_NAMES, Books, Threshold
from ...signals.settings import FROM_PYTHON, SignalSettings
from ...support.errors import InputError
from ...support.options import CommaSeparated
from ..settings import TradingSettings
lazy from ...signals.books.book import Book
lazy from ...signals.books.catalogue import make_books
lazy from ...signals.books.dated import on_books_dates

ALPACA_PAPER = "https://paper-api.alpaca.markets"
_LOOPBACK = r"https?://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]{1,5})?"


class AccountSettings(SignalSettings, TradingSettings):
    """An account holds one book, at one threshold or top."""

    default_thresholds: ClassVar[tuple[float, ...]] = (0.06,)

    thresholds: Annotated[tuple[Threshold, ...], CommaSeparated] | None = Field(
        default=None, description="The one score beyond which a stock is in a pool. For returns, 0.06."
    )
    books: Books = Field(default=("buy",), description=f"One of {', '.join(BOOK_NAMES)}.")
    start: date | None = None
    broker: str = Field(
        default="builtin", description="Who fills the orders: builtin, manual (you record the fills) or alpaca."
    )
    alpaca_url: str = Field(default=ALPACA_PAPER, description="Alpaca's paper host, or a test server on loopback.")

    @property
    def trading(self) -> Self:
        """These settings, with the threshold or top filled in that the score takes by default."""
        return self.for_score(self.ranks_returns)

    @property
    def book(self) -> Book:
        return make_books(self.trading)[0]

    @property
    def has_its_book(self) -> bool:
        """False for a book of the user's own that is known only by its stored name."""
        return not (isinstance(self.books[0], str) and self.books[0].startswith(FROM_PYTHON))

    @property
    def book_name(self) -> str:
        return self.book.name if self.has_its_book else str(self.books[0].removeprefix(FROM_PYTHON))

    @field_validator("alpaca_url")
    @classmethod
    def _keep_off_real_money(cls, url: str) -> str:
        if not (allowed := re.fullmatch(rf"({re.escape(ALPACA_PAPER)}|{_LOOPBACK})(/v2)?/?", url)):
            # The address is not repeated, since it may hold a key.
            raise InputError(f"--alpaca-url must be {ALPACA_PAPER} or on loopback, so that no real money is at risk.")
        return allowed[1]

    @model_validator(mode="after")
    def _check_account(self) -> Self:
        if any(len(values or ()) > 1 for values in (self.books, self.thresholds, self.top)):
            raise InputError(
                "An account trades one book at one threshold or top. Choose them: --books buy --thresholds 0.06."
            )
        if on_books_dates(self, self.books).rebalance_on:
            raise InputError("An account rebalances by --hold, so it takes no --rebalance-on and no table of weights.")
        if not isinstance(self.model, str):
            raise InputError("An account cannot store a clusterer of your own. Give model one of the built-in names.")
        return self
