"""From rows of bars to (sessions, stocks) arrays, with one bar for each stock and day."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..support.arrays import Flags, Floats, Integers
from ..support.errors import InputError
from .files.prices import Rows
from .findings import Finding, some_of
from .identity import name_securities
from .limits import MAX_BARS, MAX_STOCKS, refuse_above, refuse_nearly_empty
from .reading_settings import ReadingSettings
from .symbols import normalise_symbol, spelling_market

Positions = NDArray[np.int32]


@dataclass(eq=False)
class Grid:
    """A `Panel` in the making: the steps of loading change it in place, and say what they did in `findings`."""

    source: str
    dates: pd.DatetimeIndex
    symbols: pd.Index
    values: dict[str, Floats]
    findings: list[Finding]
    labels: dict[str, str] = field(default_factory=dict)  # of each field's column, as written
    other_names: pd.DataFrame | None = None  # as in `Panel`

    def cells(self, where: Flags) -> list[tuple[int, int]]:
        """The session and the stock of each true cell, by position."""
        return [divmod(cell, len(self.symbols)) for cell in np.flatnonzero(where).tolist()]

    def drop_after(self, day: pd.Timestamp) -> None:
        if day < self.dates[0]:
            raise InputError(f"{self.source} begins after {day:%Y-%m-%d}. Choose a later date.")
        self.dates = self.dates[self.dates <= day]
        self.values = {name: values[: len(self.dates)] for name, values in self.values.items()}

    def keep_stocks(self, kept: Flags) -> None:
        self.symbols = self.symbols[kept]
        for name, values in self.values.items():
            self.values[name] = values.compress(kept, axis=1)


def previous(values: Floats) -> Floats:
    """For each cell, the last number above it in its column."""
    last = np.empty_like(values)
    last[:1] = np.nan
    last[1:] = values[:-1]
    gaps = np.isnan(last)
    for above, row, missing in zip(last, last[1:], gaps[1:], strict=False):
        np.copyto(row, above, where=missing)
    return last


def lay_out(batches: Sequence[Rows], source: str, settings: ReadingSettings) -> Grid:
    """Use up the batches' values, so that a large table is never held twice."""
    findings = [finding for rows in batches for finding in rows.findings]
    batches = [rows for rows in batches if len(rows.days)]
    if not batches:
        raise InputError(f"{source} has no rows of prices. Export it again.")
    market = spelling_market({symbol for rows in batches for symbol in rows.stocks.symbols}, settings.market)
    batches, other_names, about_names = name_securities(batches, market)
    written = {symbol for rows in batches for symbol in rows.stocks.symbols}
    refuse_above(MAX_STOCKS, len(written), "stocks", source)
    spelled = {symbol: normalise_symbol(symbol, market) for symbol in written}
    column = {symbol: at for at, symbol in enumerate(sorted(set(spelled.values())))}
    dates, cell = _sessions(batches)
    refuse_above(MAX_BARS, len(dates) * len(column), "sessions times stocks", source)
    refuse_nearly_empty(len(cell), len(dates), len(column), source)
    findings += about_names
    labels = {name: label for rows in batches for name, label in rows.labels.items()}
    grid = Grid(source, dates, pd.Index(list(column)), {}, findings, labels, other_names)

    cell *= len(column)
    ends = np.cumsum([len(rows.days) for rows in batches])
    for rows, cells in zip(batches, np.split(cell, ends[:-1]), strict=True):
        columns = np.array([column[spelled[symbol]] for symbol in rows.stocks.symbols], np.int32)
        cells += columns[0] if rows.stocks.of_row is None else columns[rows.stocks.of_row]
    row_in_cell = np.full(len(dates) * len(column), len(cell))
    row_in_cell[cell] = np.arange(len(cell), dtype=np.int32)
    repeated = _repeated_rows(cell, row_in_cell)

    def place(field: str) -> Floats:
        parts = [
            rows.values.pop(field) if field in rows.values else np.full(len(rows.days), np.nan) for rows in batches
        ]
        values = np.concatenate([*parts, [np.nan]])  # the last is for the cells without a row
        del parts
        placed = values.take(row_in_cell, mode="clip")
        if len(repeated):
            groups = pd.Series(values[repeated], index=repeated).groupby(cell[repeated])
            if settings.duplicates != "refuse":
                kept = groups.first() if settings.duplicates == "first" else groups.last()
            elif field in ("split", "dividend"):
                kept = _combined_actions(field, values[repeated], cell[repeated])
            else:
                _refuse_differences(grid, field, groups, [rows.source for rows in batches], ends)
                kept = groups.last()
            placed[kept.index] = kept
        return np.asarray(placed.reshape(len(dates), len(column)))

    fields = list(dict.fromkeys(field for rows in batches for field in rows.values))
    with ThreadPoolExecutor(2) as threads:
        grid.values.update(zip(fields, threads.map(place, fields), strict=True))
    if len(repeated):
        how = "they agree" if settings.duplicates == "refuse" else f"the {settings.duplicates} of each is kept"
        findings.append(Finding("duplicates", "note", f"{len(repeated):,} rows share a stock and day; {how}."))
    return grid


def _sessions(batches: Sequence[Rows]) -> tuple[pd.DatetimeIndex, Positions]:
    """The different days in order, and each row's position among them."""
    days = np.concatenate([rows.days for rows in batches]).view(np.int64)
    first = days.min()
    days -= first
    seen = np.bincount(days) > 0
    dates = pd.DatetimeIndex((np.flatnonzero(seen) + first).astype("datetime64[D]")).as_unit("ns")
    return dates, (np.cumsum(seen, dtype=np.int32) - 1).take(days)


def _repeated_rows(cell: Positions, row_in_cell: Integers) -> NDArray[np.intp]:
    if np.count_nonzero(row_in_cell < len(cell)) == len(cell):
        return np.array([], np.intp)
    return np.flatnonzero(np.bincount(cell)[cell] > 1)


def _combined_actions(name: str, values: Floats, cells: Positions) -> pd.Series:
    """CRSP repeats a day's row for each distribution. Different ones add up, and the same one counts once."""
    by_cell = pd.DataFrame({"cell": cells, "value": values}).dropna().drop_duplicates().groupby("cell")["value"]
    return by_cell.prod() if name == "split" else by_cell.sum()


def _refuse_differences(
    grid: Grid,
    field: str,
    groups: pd.api.typing.SeriesGroupBy[float, Any],
    sources: list[str],
    ends: NDArray[np.intp],
) -> None:
    least, most = groups.min(), groups.max()
    differing = most.index[most - least > 1e-6 * most.abs()]
    if not len(differing):
        return
    session, stock = divmod(int(differing[0]), len(grid.symbols))
    rows = groups.get_group(differing[0]).dropna()
    files = dict.fromkeys(sources[at] for at in np.searchsorted(ends, rows.index, side="right"))
    remedy = "If one is a correction, delete the other, or pass --duplicates first or --duplicates last."
    if len(files) > 1:
        remedy = f"If the files hold different stocks, give them a symbol column or their symbols as names. {remedy}"
    elif len(differing) > len(grid.dates) / 2:
        remedy = f"If these are several stocks, name their column with --columns symbol=LABEL. {remedy}"
    raise InputError(
        f"{grid.symbols[stock]} has {len(rows)} different rows for {grid.dates[session]:%Y-%m-%d} in"
        f" {some_of(files, 2, width=300)}"
        f" ({field} {some_of((f'{value:.10g}' for value in rows), 3)}). {remedy}"
    )
