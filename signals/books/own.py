"""A user's function, or table of ready weights, as a book."""

import copy
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...support.errors import InputError
from ..ranking import Signal
from .book import Book, Holdings
from .ready import ReadyWeights

_RESERVED_NAMES = ("equal_weight", "date", "as_of", "year", "sessions")  # other columns of the tables of books


class FunctionBook(Book):
    """Calls `function` with the signal and a Series of the weights held, and takes a Series of weights from it."""

    def __init__(self, function: Callable[[Signal, pd.Series], pd.Series]) -> None:
        self.function = function
        self.name = getattr(function, "__name__", "own").strip("<>_") or "own"

    def weights(self, signal: Signal, holdings: Holdings) -> pd.Series:
        try:
            return self.function(_own_copy(signal), holdings.weights)
        except Exception as error:
            raise InputError(
                f"The book {self.name}, on {signal.as_of:%Y-%m-%d}, raised {type(error).__name__}: {error}"
            ) from error


def _own_copy(signal: Signal) -> Signal:
    """A function that changes the arrays in place must not change the other books and the report."""
    arrays: dict[str, Any] = {name: each.copy() for name, each in vars(signal).items() if isinstance(each, np.ndarray)}
    return replace(signal, **arrays)


def own_book(given: object, name: str | None = None) -> Book:
    """`given` as a `Book`, under `name` if there is one."""
    if isinstance(given, Book):
        book = given if name is None else copy.copy(given)
    elif isinstance(given, pd.DataFrame | pd.Series):
        book = ReadyWeights(given)
    elif callable(given) and not isinstance(given, type):
        book = FunctionBook(given)
    else:
        raise ValueError("give a book's name, a function, a DataFrame of weights or an instance of Book")
    if name is not None:
        book.name = name
    # The name is also that of its tear-sheet's file.
    if not re.fullmatch(r"\w[\w.-]{0,63}", book.name) or book.name in _RESERVED_NAMES:
        raise InputError(f"A book cannot be named {book.name!r}. Choose another name, of letters, digits and _.")
    return book
