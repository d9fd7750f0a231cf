"""Everything that decides which stocks a book holds, and how much of each."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, field_validator, model_validator

from ...support.errors import InputError
from ...support.options import CommaSeparated, Options
from ..settings import FROM_PYTHON, Direction
lazy from .own import own_book

BOOK_NAMES = ("buy", "sell", "long_short", "tilt", "neutral")
DEFAULT_TOP = "10%"
_FOR_POOLS_ONLY = ("per_cluster", "buffer", "weights")


def _check_top(top: object) -> str:
    text = str(top).replace(" ", "").lower().replace("pct", "%")
    if re.fullmatch(r"[0-9]+(\.0)?", text) and float(text) > 0:
        return str(int(float(text)))
    if re.fullmatch(r"[0-9]*\.?[0-9]+%", text) and 0 < float(text[:-1]) <= 100:
        return f"{float(text[:-1]):g}%"
    raise ValueError("give a count such as 20, or a share such as 10%")


def _check_books(given: Any) -> tuple[Any, ...]:
    named: list[tuple[str | None, object]]
    if isinstance(given, Mapping):
        named = [(str(name), book) for name, book in given.items()]
    elif isinstance(given, str):
        named = [(None, part.strip()) for part in given.split(",") if part.strip()]
    elif isinstance(given, Iterable) and not hasattr(given, "iloc"):  # a DataFrame or Series is one book's weights
        named = [(None, book) for book in given]
    else:
        named = [(None, given)]
    if not named:
        raise ValueError("give at least one")
    return tuple(dict.fromkeys(_check_book(book, name) for name, book in named))


def _check_book(book: object, name: str | None) -> object:
    if not isinstance(book, str):
        return own_book(book, name)
    if name not in (None, book):
        raise ValueError(f"the built-in book {book} keeps its name, so write {book!r}: {book!r}")
    if book in BOOK_NAMES or book.startswith(FROM_PYTHON):
        return book
    raise ValueError(f"choose from {', '.join(BOOK_NAMES)}")


def _save_books(books: tuple[Any, ...]) -> list[str]:
    return [book if isinstance(book, str) else f"{FROM_PYTHON}{book.name}" for book in books]


Threshold = Annotated[float, Field(ge=0)]
Top = Annotated[str, BeforeValidator(_check_top)]
Books = Annotated[Any, PlainValidator(_check_books), PlainSerializer(_save_books, when_used="json")]


class PortfolioSettings(Options):
    """From Python, `books` may also hold functions, DataFrames of weights and `Book` objects, or be a dict of them."""

    default_thresholds: ClassVar[tuple[float, ...]] = (0.02, 0.04, 0.06, 0.08, 0.1)

    thresholds: Annotated[tuple[Threshold, ...], CommaSeparated] | None = Field(
        default=None,
        description="Scores beyond which a stock is in a pool; comma-separated. For returns, 0.02 to 0.1 by 0.02.",
    )
    top: Annotated[tuple[Top, ...], CommaSeparated] | None = Field(
        default=None,
        description="In place of thresholds, the size of each pool: 20,50 or 10%. For scores other than returns, 10%.",
    )
    direction: Direction = Field(default="momentum", description="momentum buys high scores; reversal swaps the pools.")
    books: Books = Field(
        default=("buy", "sell"), description=f"Of {', '.join(BOOK_NAMES)}; the first gets the tear-sheets."
    )
    per_cluster: int | None = Field(default=None, ge=1, description="The most stocks a pool takes from one cluster.")
    buffer: float = Field(
        default=1.0,
        ge=1,
        description="A held stock stays while within this many times --top, or beyond the threshold over this.",
    )
    weights: Literal["equal", "score", "inverse-volatility"] = Field(
        default="equal", description="How a pool is shared out."
    )
    max_weight: float | None = Field(
        default=None, gt=0, le=1, description="A cap such as 0.05; the excess goes to the others, and then to cash."
    )
    tranches: int = Field(default=1, ge=1, le=1000, description="Hold the mean of this many latest rebalances.")

    def for_score(self, ranks_returns: bool) -> Self:
        """These settings with `thresholds` or `top` if a book needs one, and with neither if none does."""
        if not self.fills_pools:
            return self.model_copy(update={"thresholds": None, "top": None})
        if self.thresholds or self.top:
            return self
        default = {"thresholds": self.default_thresholds} if ranks_returns else {"top": (DEFAULT_TOP,)}
        return self.model_copy(update=default)

    @property
    def fills_pools(self) -> bool:
        """Whether any of the books takes a threshold or a top."""
        return any(book in BOOK_NAMES[:4] for book in self.books)

    @field_validator("thresholds", "top")
    @classmethod
    def _drop_repeats(cls, values: tuple[object, ...] | None) -> tuple[object, ...] | None:
        if values is None:
            return None
        if not values:
            raise ValueError("give at least one")
        return tuple(dict.fromkeys(abs(value) if isinstance(value, float) else value for value in values))

    @field_validator("weights", mode="before")
    @classmethod
    def _point_tables_to_books(cls, weights: object) -> object:
        if not isinstance(weights, str):
            raise InputError("weights says how a pool is shared out. Pass ready weights as books=table.")
        return weights

    @field_validator("max_weight", mode="before")
    @classmethod
    def _read_percent(cls, cap: object) -> object:
        is_percent = isinstance(cap, str) and re.fullmatch(r"[0-9]*\.?[0-9]+ ?%", cap)
        return float(str(cap)[:-1]) / 100 if is_percent else cap

    @model_validator(mode="after")
    def _check_portfolio(self) -> Self:
        if self.top and self.thresholds:
            raise InputError("--top and --thresholds are two ways to fill the pools. Give one of them.")
        for name in () if self.fills_pools else _FOR_POOLS_ONLY:
            if getattr(self, name) != PortfolioSettings.model_fields[name].default:
                option = name.replace("_", "-")
                raise InputError(f"--{option} shapes pools, and none of these books has any. Drop it, or add buy.")
        if self.direction == "reversal" and not any(book in BOOK_NAMES for book in self.books):
            raise InputError("--direction is for the built-in books. Drop it, and choose the low scores in your own.")
        return self
