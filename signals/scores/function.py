"""A user's function as a score."""

from collections.abc import Callable

import pandas as pd

from ...feeds.panel import Panel
from ...support.errors import InputError
from ..by_symbol import numbers_by_symbol
from .score import History, Score


class FunctionScore(Score):
    """Calls `function` with the `Panel` up to the signal's close, and takes a Series by symbol from it."""

    def __init__(self, function: Callable[[Panel], pd.Series]) -> None:
        self.function = function
        self.name = getattr(function, "__name__", type(function).__name__).strip("<>")

    def values(self, history: History) -> pd.Series:
        who = self.describe(history)
        try:
            returned = self.function(history.panel)
        except Exception as error:
            raise InputError(f"{who} raised {type(error).__name__}: {error}") from error
        # `checked_values` checks a Series. Anything else must be a dict, since an array would have no symbols.
        return returned if isinstance(returned, pd.Series) else numbers_by_symbol(returned, who)
