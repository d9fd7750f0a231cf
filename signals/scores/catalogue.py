"""From settings to the score that they name."""

from functools import lru_cache
from pathlib import Path

from ...feeds.panel import Panel
from ...feeds.reading_settings import ReadingSettings
from ...support.errors import InputError
from ..dated_table import DatedTable
from ..settings import DEFAULT_MAX_AGE, SignalSettings
from .built_in import BUILT_IN_SCORES
from .given import GivenScore
from .score import Score

# The options for reading prices that settle the same doubts in any other file.
_FOR_ANY_FILE = ("market", "date_order", "decimal", "duplicates")


def open_score(settings: SignalSettings, panel: Panel) -> Score:
    """The score of `settings`, for the sessions and stocks of `panel`.

    If the settings are a command's, a file is read with their `date_order`, `decimal` and `duplicates`.
    """
    score = settings.score
    if isinstance(score, Score):
        return score
    if isinstance(score, str):
        if score not in BUILT_IN_SCORES:
            raise InputError(f"The score {score} was not saved with its run. Pass it again, as score= in Python.")
        return BUILT_IN_SCORES[score]
    table = _file(score.absolute()) if isinstance(score, Path) else score
    options = {name: getattr(settings, name) for name in _FOR_ANY_FILE if isinstance(settings, ReadingSettings)}
    values = table.read(ReadingSettings(**options).for_prices(panel))
    return GivenScore(values, table.name, settings.max_age or DEFAULT_MAX_AGE, panel)


@lru_cache(maxsize=1)
def _file(path: Path) -> DatedTable:
    """Kept, since a strategy that learns as it goes opens its score at every rebalance."""
    if not path.exists():
        raise InputError(f"--score {path} does not exist. Check the path, or choose {', '.join(BUILT_IN_SCORES)}.")
    return DatedTable(path, path.name)
