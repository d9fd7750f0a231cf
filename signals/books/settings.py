"""Everything that decides which stocks a book holds, and how much of each."""

from typing import Annotated

from pydantic import Field, field_validator

from ...support.options import CommaSeparated, Options
from ..settings import Book, Direction

Threshold = Annotated[float, Field(ge=0)]


class PortfolioSettings(Options):
    thresholds: Annotated[tuple[Threshold, ...], CommaSeparated] = Field(
        default=(0.02, 0.04, 0.06, 0.08, 0.1), description="Scores beyond which a stock is in a pool; comma-separated."
    )
    direction: Direction = Field(default="momentum", description="momentum buys winners; reversal swaps the pools.")
    books: Annotated[tuple[Book, ...], CommaSeparated] = Field(
        default=("buy", "sell"), description="Of buy, sell, long_short and tilt; the first gets the tear-sheets."
    )

    @field_validator("thresholds", "books")
    @classmethod
    def _drop_repeats(cls, values: tuple[object, ...]) -> tuple[object, ...]:
        if not values:
            raise ValueError("give at least one")
        return tuple(dict.fromkeys(abs(value) if isinstance(value, float) else value for value in values))
