"""From settings to the books that they name."""

import logging
from collections import Counter
from collections.abc import Sequence

from ...support.errors import InputError
from ..ranking import Signal
from .book import Book
from .built_in import BuyBook, LongShortBook, NeutralBook, PoolBook, SellBook, TiltBook
from .levels import Best, Beyond, Level
from .settings import PortfolioSettings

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
