"""One date's pools and weights, for an account that starts from cash."""

import pandas as pd

from .books.allocator import Allocator
from .books.book import Book, Holdings
from .books.catalogue import check_pool_sizes, make_books
from .books.settings import PortfolioSettings
from .books.target import Target, pool_names
from .ranking import Signal


def first_targets(signal: Signal, settings: PortfolioSettings) -> dict[Book, Target]:
    """What each book would aim at if it held nothing."""
    books = make_books(settings.for_score(signal.ranks_returns))
    check_pool_sizes(books, [signal])
    return {book: Allocator(book, settings).allocate(signal, Holdings()) for book in books}


def pool_table(signal: Signal, targets: dict[Book, Target], settings: PortfolioSettings) -> pd.DataFrame:
    """The signal's rows, with a column such as ``pool_0.06`` or ``pool_top20`` that says ``buy``, ``sell`` or nothing.

    Books of one level share a column, and the first of them fills it. Where the pools do not tell the weights, each
    book also has a column such as ``weight_neutral``.
    """
    table = signal.to_frame()
    for book, target in targets.items():
        if (column := f"pool_{book.level or book.name}") not in table:
            table[column] = pool_names(target.pool[: len(table)])
    for book, target in targets.items():
        if settings.weights != "equal" or settings.max_weight or not book.level:
            table[f"weight_{book.name}"] = target.weights[: len(table)]
    return table
