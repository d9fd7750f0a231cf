"""A user's values by date and symbol, from a file or a table: the form of given scores and of ready weights."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from ..feeds.files.values import read_values
from ..feeds.reading_settings import ReadingSettings
from ..feeds.symbols import normalise_symbol
from ..support.arrays import Integers


class DatedTable:
    """Reads its source once, by the same rules as prices. A file is read again when it has changed."""

    is_given = True

    def __init__(self, source: Path | pd.DataFrame | pd.Series, name: str) -> None:
        self.source, self.name = source, name
        self._read: tuple[object, pd.DataFrame] | None = None

    def read(self, reading: ReadingSettings) -> pd.DataFrame:
        """Dates by symbols, oldest first, with NaN where there is no value."""
        key = (reading, self._version())
        if self._read is None or self._read[0] != key:
            self._read = key, read_values(self.source, reading)
        return self._read[1]

    def _version(self) -> object:
        if not isinstance(self.source, Path) or not self.source.exists():
            return None
        files = sorted(self.source.rglob("*")) if self.source.is_dir() else [self.source]
        return [(status.st_mtime_ns, status.st_size) for status in map(Path.stat, files)]

    def __repr__(self) -> str:
        return self.name


def find_symbols(spelled: pd.Index, symbols: Iterable[str]) -> Integers:
    """The position in `spelled`, which is in clusterpick's spelling, of each of `symbols`; -1 where it has none."""
    return np.asarray(spelled.get_indexer(pd.Index([normalise_symbol(symbol) for symbol in symbols], dtype=str)))
