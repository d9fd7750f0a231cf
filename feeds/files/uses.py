"""Which of a price table's columns are used. One that is left, and could change the result, stops the reading."""

from collections.abc import Collection, Mapping

import numpy as np

from ...support.errors import InputError
from ..findings import some_of
from .dates import Days, read_dates
from .layout import Layout
from .names import is_side_date, role_of, suspected_role
from .numbers import distinct
from .table import SKIPPED, Table

_TOTAL_RETURNS = {"adj_close", "factor", "return", "previous_close", "dividend_factor"}
_ADJUSTMENTS = {"adj_close", "factor", "return", "split", "dividend"}
_SAMPLE_ROWS = 5000


def left_columns(table: Table, layout: Layout) -> list[int]:
    """The positions of the labelled columns that are not used."""
    used = {layout.date, *layout.keys.values(), *(at for stock in layout.stocks.values() for at in stock.values())}
    return [at for at, label in enumerate(table.written_labels or table.labels) if label and at not in used]


def describe(table: Table, layout: Layout, left: Collection[int]) -> str:
    """One line on what each column was taken for."""
    taken = {layout.date: "date", **{at: role for role, at in layout.keys.items()}}
    if len(layout.stocks) == 1:
        taken |= {at: field for stock in layout.stocks.values() for field, at in stock.items()}
    labels = table.written_labels or table.labels
    parts = [f"{labels[at] or f'column {at + 1}'} as {taken[at]}" for at in sorted(taken)]
    if len(layout.stocks) > 1:
        fields = dict.fromkeys(field for stock in layout.stocks.values() for field in stock)
        parts.append(f"the {', '.join(fields)} of {len(layout.stocks):,} stocks ({some_of(layout.stocks)})")
    unused = dict.fromkeys(labels[at] for at in left)
    return ", ".join(parts) + (f"; not used: {some_of(unused, 100)}" if left else "")


def refuse_unknown_columns(table: Table, layout: Layout, left: Collection[int]) -> None:
    """Refuse a label that is unknown but sounds like an adjustment, a membership flag, an id or a currency."""
    present = {*layout.keys, *(field for stock in layout.stocks.values() for field in stock)}
    for at in left:
        label = table.labels[at]
        role = "" if role_of(label) else suspected_role(label)
        is_covered = role in present or (role in _ADJUSTMENTS and present & _TOTAL_RETURNS)
        if not role or (is_covered and not _is_second_factor(table, label, role, present)):
            continue
        if _could_matter(table, layout, at, role):
            raise InputError(
                f"{table.source} has a column {label!r} that could change the result, and its meaning is not known."
                f" Say what it is, such as --columns {_quoted(f'{role}={label}')}, or leave it out with"
                f" --columns {_quoted(f'skip={label}')}."
            )


def _is_second_factor(table: Table, label: str, role: str, present: set[str]) -> bool:
    """Of two factors, the one in use may be for splits alone."""
    rests_on_factor = present & _TOTAL_RETURNS == {"factor"} and "factor" not in table.named_roles
    return rests_on_factor and role == "factor" and "fac" in label.lower()


def _could_matter(table: Table, layout: Layout, at: int, role: str) -> bool:
    """Whether the column's cells would change anything if it had that role."""
    texts, rows = distinct(table.columns[at])
    if role != "permanent_id":
        values = set(texts) - {"", "0", "0.0"}
        return len(values) > (0 if role in ("split", "dividend", "member") else 1)
    if "symbol" not in layout.keys:
        return False
    symbols, stock = distinct(table.columns[layout.keys["symbol"]])
    pairs = len(np.unique(stock.astype(np.int64) * len(texts) + rows))
    one_for_each_stock = len(symbols) / 2 < len(texts) <= 2 * len(symbols) and 2 * pairs <= len(table)
    return one_for_each_stock and pairs > min(len(texts), len(symbols))


def refuse_second_date(table: Table, layout: Layout, dated: Collection[int], days: Days) -> None:
    """Refuse another column of daily dates that differs from the one in use, as either could be the trading day."""
    if "date" in table.named_roles:
        return
    days = days[:_SAMPLE_ROWS]
    for at in dated:
        if at == layout.date or is_side_date(table.labels[at]):
            continue
        others = read_dates(table.columns[at][:_SAMPLE_ROWS], table.where, "mdy")
        day_first = read_dates(table.columns[at][:_SAMPLE_ROWS], table.where, "dmy")
        differs = ~np.isnat(others) & ~np.isnat(days) & (others != days) & (day_first != days)
        if differs.any() and 2 * len(np.unique(others)) > len(np.unique(days)):
            row = int(differs.argmax())
            first, second = (table.written(column) or f"column {column + 1}" for column in (layout.date, at))
            raise InputError(
                f"{table.where(row)} has two dates: {days[row]} under {first!r} and {others[row]} under {second!r}."
                " Say which is the trading day with --columns date=LABEL."
            )


def refuse_repeated_days(table: Table, layout: Layout, days: Days, stock: np.ndarray | None) -> None:
    """Where the first rows have several prices for a stock and day, name what tells those rows apart."""
    keys = days[:_SAMPLE_ROWS].view(np.int64)
    if stock is not None:
        keys = keys + (stock[:_SAMPLE_ROWS].astype(np.int64) << 32)
    if (keys[1:] > keys[:-1]).all():
        return
    different, counts = np.unique(keys, return_counts=True)
    rows = np.flatnonzero(keys == different[counts.argmax()])

    def cells(at: int) -> list[str]:
        return distinct(table.columns[at].take(rows))[0]

    fields = next(iter(layout.stocks.values()))
    if len(cells(fields.get("close", next(iter(fields.values()))))) < 2:
        return
    problem = f"{table.where(int(rows[1]))} is one of {len(rows)} different rows for one stock on {days[rows[0]]}"
    times = [layout.date, *(at for at in left_columns(table, layout) if role_of(table.labels[at]) == "date")]
    if len(rows) > 2 and any(len(cells(at)) == len(rows) for at in times):
        raise InputError(f"{problem}, at different times. These are intraday bars: export daily ones.")
    for at in left_columns(table, layout):
        kinds = len(distinct(table.columns[at][:_SAMPLE_ROWS])[0])
        if table.labels[at] != SKIPPED and len(cells(at)) == len(rows) and kinds <= max(len(keys) / 2, len(rows)):
            label = table.written(at)
            raise InputError(
                f"{problem}, and {label!r} tells them apart ({some_of(cells(at), 3)}). If it names the stock, pass"
                f" --columns {_quoted(f'symbol={label}')}. Otherwise keep one kind of row, such as"
                f" --where {_quoted(f'{label}={cells(at)[0]}')}."
            )


def refuse_mixed_kinds(source: object, kinds: Mapping[str, Mapping[str, int]]) -> None:
    """Refuse prices in several currencies or share series. `kinds` counts the rows of each value, by label."""
    for label, counts in kinds.items():
        if len(counts) > 1:
            values = sorted(counts, key=lambda value: -counts[value])
            raise InputError(
                f"{source} mixes rows of several kinds: {label} is {some_of(values)}. Keep one kind, such as"
                f" --where {_quoted(f'{label}={values[0]}')}. If they can be traded together as they stand, pass"
                f" --columns {_quoted(f'skip={label}')}."
            )


def _quoted(argument: str) -> str:
    """As it must be typed in a shell."""
    return argument if all(letter.isalnum() or letter in "=_-." for letter in argument) else f"'{argument}'"
