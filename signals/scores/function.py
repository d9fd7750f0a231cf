"""A user's function as a score."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ...feeds.findings import some_of
from ...feeds.panel import Panel
from ...support.arrays import Floats
from ...support.errors import InputError
from ..by_symbol import numbers_by_symbol
from .score import History, Score


class FunctionScore(Score):
    """Calls `function` with the `Panel` up to the signal's close, and takes a Series by symbol from it."""

    def __init__(self, function: Callable[[Panel], pd.Series]) -> None:
        self.function = function
        self.name = getattr(function, "__name__", type(function).__name__).strip("<>")

    def values(self, history: History) -> Floats:
        who = f"The score {self.name}, on {history.as_of:%Y-%m-%d},"
        try:
            returned = self.function(history.panel)
        except Exception as error:
            raise InputError(f"{who} raised {type(error).__name__}: {error}") from error
        values = numbers_by_symbol(returned, who)
        positions = values.index.get_indexer(history.all_symbols)
        if len(values) and (positions < 0).all():
            raise InputError(
                f"{who} returned values for {some_of(values.index.map(str))}, and the prices have none of these. "
                f"Index the Series by the panel's symbols: {some_of(history.all_symbols)}."
            )
        return np.append(values.to_numpy(), np.nan)[positions[history.stocks]]  # -1 finds the NaN at the end
