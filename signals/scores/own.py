"""What a user may pass from Python as a score."""

import pandas as pd

from ..dated_table import DatedTable
from .function import FunctionScore
from .score import Score


def own_score(given: object) -> Score | DatedTable:
    if isinstance(given, Score | DatedTable):
        return given
    if isinstance(given, pd.DataFrame | pd.Series):
        name = given.name if isinstance(given, pd.Series) else None
        # pandas copies on write, so later edits through pandas do not change a run.
        return DatedTable(given.copy(deep=False), name if isinstance(name, str) and name else "table")
    if callable(given) and not isinstance(given, type):
        return FunctionScore(given)
    raise ValueError("give a name, a file, a DataFrame, a Series by date and symbol, or a function")
