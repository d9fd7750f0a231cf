"""Apply `--columns` and `--where` to a table."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...support.errors import InputError
from ..findings import some_of
from .names import PRICES, label_key, role_of
from .numbers import distinct
from .table import SKIPPED, Table

_SHORT_NAMES = {"id": "permanent_id", "skip": SKIPPED, "ignore": SKIPPED, SKIPPED: SKIPPED}


class Condition(NamedTuple):
    """Rows are kept if the column `label` holds one of `values`, or with `excludes` if it holds none of them."""

    label: str
    values: tuple[str, ...]
    excludes: bool


def name_columns(table: Table, columns: Sequence[str]) -> Table:
    """The table with roles for labels where `--columns` gives them, either all in order or some by label."""
    by_label = [entry for entry in columns if "=" in entry]
    if by_label and len(by_label) < len(columns):
        raise InputError("--columns takes all columns in order (date,-,close) or some by label (close=PRC), not both.")
    roles = _roles_by_label(table, by_label) if by_label else _roles_in_order(table, columns)
    named = frozenset(roles.values()) - {SKIPPED}
    written = table.labels or [""] * len(table.columns)
    labels = [roles.get(at, SKIPPED if role_of(label) in named else label) for at, label in enumerate(written)]
    other_labels = table.other_labels if by_label else ()
    return replace(table, labels=labels, written_labels=written, other_labels=other_labels, named_roles=named)


def _role(name: str) -> str:
    role = _SHORT_NAMES.get(name.strip().lower()) or role_of(name)
    if not role:
        known = ", ".join(role for role in PRICES.roles if role_of(role))
        raise InputError(f"--columns does not know {name!r}. Use {known}, or skip to leave one out.")
    return role


def _roles_in_order(table: Table, columns: Sequence[str]) -> dict[int, str]:
    roles = [_role(name) for name in columns]
    if len(roles) > len(table.columns):
        raise InputError(f"--columns names {len(roles)} columns, but {table.source} has {len(table.columns)}.")
    return {at: roles[at] if at < len(roles) else SKIPPED for at in range(len(table.columns))}


def _roles_by_label(table: Table, columns: Sequence[str]) -> dict[int, str]:
    if not table.labels:
        raise InputError(f"{table.source} has no header, so give --columns in order, such as date,open,high,low,close.")
    roles: dict[int, str] = {}
    for entry in columns:
        name, label = (part.strip() for part in entry.split("=", 1))
        positions = _positions(table.labels, label)
        if not positions and _positions(table.labels, name) and role_of(label) and not role_of(name):
            raise InputError(f"--columns takes the role first and then the label: write {label}={name}.")
        role = _role(name)
        if not positions and role != SKIPPED:  # the files of a folder need not all have a column to skip
            raise InputError(
                f"--columns {entry}: {table.source} has no column {label!r}. It has {some_of(table.labels, 20)}."
            )
        for at in positions:
            if roles.setdefault(at, role) != role:
                raise InputError(f"--columns takes {label!r} for both {roles[at]} and {role}. Choose one.")
    return roles


def _positions(labels: Sequence[str], wanted: str) -> list[int]:
    exact = [at for at, label in enumerate(labels) if label == wanted]
    return exact or [at for at, label in enumerate(labels) if label and label_key(label) == label_key(wanted)]


def read_conditions(where: Sequence[str]) -> list[Condition]:
    """From entries such as ``SERIES=EQ``, ``SHRCD=10|11`` or ``SERIES!=N1``. One label's values are alternatives."""
    values: dict[tuple[str, bool], list[str]] = {}
    last = None
    for entry in where:
        if parts := re.fullmatch(r"([^=<>]+?)\s*(!=|==?)(.*)", entry):
            last, listed = (parts[1], parts[2] == "!="), parts[3]
        elif last and not re.search("[=<>]", entry):  # the rest of SERIES=EQ,BE
            listed = entry
        else:
            raise InputError(f"--where cannot use {entry!r}. Write LABEL=VALUE or LABEL!=VALUE, such as SERIES=EQ.")
        values.setdefault(last, []).extend(listed.split("|"))
    return [Condition(label, tuple(listed), excludes) for (label, excludes), listed in values.items()]


def column_of(table: Table, condition: Condition) -> int | None:
    """The position of the column that a condition is about, if the table has it."""
    found = _positions(table.written_labels or table.labels, condition.label)
    return next(iter(found or _positions(table.labels, condition.label)), None)


def keep_rows(table: Table, conditions: Sequence[Condition], optional: Collection[Condition] = ()) -> Table:
    """The rows that meet every condition. The table must have the column of each, unless it is `optional`."""
    if not conditions:
        return table
    kept = np.ones(len(table), bool)
    for condition in conditions:
        at = column_of(table, condition)
        if at is None and condition not in optional:
            labels = some_of(table.written_labels or table.labels, 20)
            raise InputError(f"--where: {table.source} has no column {condition.label!r}. It has {labels}.")
        if at is not None:
            wanted = {_comparable(value) for value in condition.values}
            texts, rows = distinct(table.columns[at])
            matches = np.array([_comparable(text) in wanted for text in texts], bool)[rows]
            kept &= matches != condition.excludes
    return table.take(np.flatnonzero(kept))


def _comparable(text: str) -> str:
    """Case does not matter, and 10, 010 and 10.0 are one number."""
    text = text.strip().strip("'\"").casefold()
    number = re.fullmatch(r"0*(\d+)(\.0*)?", text)
    return number[1] if number else text
