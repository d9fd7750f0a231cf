"""Tables of splits and dividends that lie beside the prices, under labels that mean something else among prices."""

import re
from dataclasses import replace

import pyarrow as pa

from ...support.errors import InputError
from ..findings import some_of
from .blocks import date_columns
from .names import ACTIONS, action_named, find_roles
from .numbers import cell_texts
from .table import SKIPPED, Table

_PRICES = {"open", "high", "low", "close", "adj_close", "traded_close", "return"}


def as_action_table(table: Table) -> Table | None:
    """The table with the columns date and split or dividend, if it lists such actions and no prices. Else None."""
    if not find_roles(table.labels).keys().isdisjoint(_PRICES):
        return None
    roles = {role: at[0] for role, at in find_roles(table.labels, ACTIONS).items()}
    sizes = _sizes(table, roles) if "date" in roles else {}
    if not sizes:
        return None
    labels, written, columns = list(table.labels), list(table.labels), list(table.columns)
    for at in date_columns(table):  # the days of record and payment do not move the price
        labels[at] = SKIPPED
    labels[roles["date"]] = "date"
    for field, (at, column) in sizes.items():
        if labels[at] in sizes.keys() - {field}:  # one column of values holds both kinds
            labels.append(field)
            written.append(written[at])
            columns.append(column)
        else:
            labels[at], columns[at] = field, column
    return replace(table, labels=labels, written_labels=written, columns=columns, other_labels=())


def _sizes(table: Table, roles: dict[str, int]) -> dict[str, tuple[int, pa.ChunkedArray]]:
    """For `split` and `dividend`, the position of the column that gives them, and its cells."""
    if roles.keys() >= {"new_shares", "old_shares"}:
        new, old = (cell_texts(table.columns[roles[role]]) for role in ("new_shares", "old_shares"))
        ratios = [f"{after}:{before}" if after or before else "" for after, before in zip(new, old, strict=True)]
        return {"split": (roles["new_shares"], pa.chunked_array([ratios]))}
    if "value" not in roles or not roles.keys().isdisjoint({"split", "dividend"}):
        has_other_dates = len(date_columns(table)) > 1
        fields = [field for field in ("split", "dividend") if field in roles and has_other_dates]
        return {field: (roles[field], table.columns[roles[field]]) for field in fields}
    at = roles["value"]
    if "kind" in roles and any(map(action_named, cell_texts(table.columns[roles["kind"]]))):
        return {field: (at, column) for field, column in _by_kind(table, roles["kind"], at).items()}
    named = {action_named(word) for word in re.split(r"[\W_]+", table.name)} - {""}
    return {named.pop(): (at, table.columns[at])} if len(named) == 1 else {}


def _by_kind(table: Table, kind_at: int, value_at: int) -> dict[str, pa.ChunkedArray]:
    """A column of splits and one of dividends, from a column of values and one that says which each is."""
    kinds, values = cell_texts(table.columns[kind_at]), cell_texts(table.columns[value_at])
    if unknown := sorted({kind for kind in kinds if kind and not action_named(kind)}):
        raise InputError(
            f"{table.source} lists actions that are neither splits nor cash dividends: {table.labels[kind_at]} is"
            f" {some_of(unknown)}. Delete those rows, or move the file away if the prices have adjusted closes."
        )
    fields = [action_named(kind) for kind in kinds]
    return {
        wanted: pa.chunked_array(
            [[value if field == wanted else "" for field, value in zip(fields, values, strict=True)]]
        )
        for wanted in ("split", "dividend")
    }
