"""From settings to the books that they name."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from ...support.errors import InputError
from ..ranking import Signal
from ..settings import SignalSettings
from .book import Book
from .built_in import BuyBook, LongShortBook, NeutralBook, PoolBook, SellBook, TiltBook
from .levels import Best, Beyond, Level
from .settings import PortfolioSettings

Settings = TypeVar("Settings", bound=SignalSettings)

_POOL_BOOKS = {book.holds: book for book in (BuyBook, SellBook, LongShortBook, TiltBook)}

log = logging.getLogger(__name__)


def make_books(settings: PortfolioSettings) -> list[Book]:
    """A book for each kind and level. Call `settings.for_score` first unless the scores are returns."""
    books: list[Book] = []
    for book in settings.books:
        if isinstance(book, Book):
            books.append(book)
        elif book in _POOL_BOOKS:
            books += [_POOL_BOOKS[book](level, settings) for level in levels_of(settings)]
        elif book == NeutralBook.name:
            books.append(NeutralBook(settings))
        else:
            raise InputError(f"The book {book} was not saved with its run. Pass it again, as books= in Python.")
    for name, count in Counter(book.name for book in books).items():
        if count > 1:
            raise InputError(f"Two books are named {name}. Name yours with a dict: books={{'one': ..., 'two': ...}}.")
    return books


def levels_of(settings: PortfolioSettings) -> list[Level]:
    if settings.top:
        return [Best(top) for top in settings.top]
    return [Beyond(threshold) for threshold in settings.thresholds or settings.default_thresholds]


def on_books_dates(settings: Settings, books: Iterable[object]) -> Settings:
    """`settings` that rebalance on the dates of ready weights, unless they were given a schedule of their own."""
    dates = {day.date() for book in books if isinstance(book, Book) and book.dates is not None for day in book.dates}
    if not dates or settings.rebalance_on or "hold" in settings.model_fields_set:
        return settings
    # Here the clusters only serve the report, so daily weights should not mean daily fits.
    return settings.model_copy(update={"rebalance_on": tuple(sorted(dates)), "refit": settings.refit or "1m"})


def check_dates(books: Sequence[Book], signals: Sequence[Signal]) -> None:
    """Refuse ready weights that no signal trades, and say how many of their dates are passed over."""
    as_of = pd.DatetimeIndex([signal.as_of for signal in signals])
    for book in books:
        if book.dates is None:
            continue
        traded = np.count_nonzero(np.unique(book.dates.searchsorted(as_of, side="right")))
        period = f"the rebalances run from {as_of[0]:%Y-%m-%d} to {as_of[-1]:%Y-%m-%d}"
        if not traded:
            raise InputError(f"The book {book.name} begins on {book.dates[0]:%Y-%m-%d}, and {period}. Check its dates.")
        if traded < len(book.dates):
            message = "Only %d of the %d dates of the book %s are traded: %s, and each takes the latest weights."
            log.warning(message, traded, len(book.dates), book.name, period)


def check_pool_sizes(books: Sequence[Book], signals: Sequence[Signal]) -> None:
    """Refuse a `top` that no signal has the stocks for, and say where pools are smaller than was asked."""
    scored = [signal.scored for signal in signals]
    for book in books:
        if not (isinstance(book, PoolBook) and isinstance(best := book.selection, Best)):
            continue
        if best.wanted(max(scored)) > max(scored):
            raise InputError(f"--top {best.top} is more than the {max(scored)} stocks that have a score. Lower it.")
        short = sum(best.places(count, book.pools_used) < best.wanted(count) for count in scored)
        if short:
            takes = "all of them" if book.pools_used == 1 else "half of them for each pool"
            message = "%s has too few scored stocks in %d of %d rebalances, and there takes %s."
            log.warning(message, book.name, short, len(signals), takes)
