"""Which column of a price table holds what: long, wide, or several columns for each stock."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ...support.arrays import Floats
from ...support.errors import InputError
from ..findings import some_of
from ..symbols import symbol_in_name
from .choices import name_columns
from .dates import holds_dates, is_date
from .names import FLAGS, KEYS, find_roles, meaning, role_of
from .numbers import BLANKS, distinct, is_number
from .table import SKIPPED, Row, Table

_BAR_FIELDS = {"open", "high", "low", "close", "adj_close", "volume"}
_LETTERS = {"t": "date", "d": "date", "o": "open", "h": "high", "l": "low", "c": "close", "v": "volume"}
_CLOSES = {"close", "adj_close", "traded_close"}
# A folder may hold a table of only these beside its prices.
_WITHOUT_CLOSES = {"return", "split", "dividend", "factor", "delisting_return"}
# The sources of total returns, the best first. A table's best one makes those after it needless.
_ADJUSTMENTS = ("adj_close", "factor", "return", "previous_close", "split_divisor", "split_adj_close", "percent_change")


@dataclass(frozen=True)
class Layout:
    """Positions of columns. Where `keys` name the stocks, `stocks` has one entry, under the table's own name."""

    date: int
    keys: dict[str, int]  # the columns that say whose row it is, by role
    stocks: dict[str, dict[str, int]]  # for each stock, the column of each field


def labelled(table: Table, columns: Sequence[str]) -> Table:
    """The table with its stocks down the side turned over, or under the labels that the user gave."""
    if columns:
        return name_columns(table, columns)
    if not table.labels:
        if not any(map(holds_dates, table.columns)):
            raise InputError(f"{table.source} has no header and no dates. It should be a table of daily prices.")
        raise InputError(
            f"{table.source} has no header, so the order of its columns is ambiguous. Name them with --columns in the"
            " order that the file has them, such as --columns date,open,high,low,close,volume, with - to skip one."
        )
    if set("ohlc") <= set(table.labels):
        labels = [_LETTERS.get(label, "symbol" if label == "T" else label) for label in table.labels]
        return replace(table, labels=labels, written_labels=table.labels)
    dated = [at for at, label in enumerate(table.labels) if is_date(label)]
    if len(dated) < len(table.labels) < 2 * len(dated):
        return turned_over(table, dated)
    return table


def find_layout(table: Table) -> Layout:
    date = _date_column(table)
    labels = ["" if at == date or label == SKIPPED else label for at, label in enumerate(table.labels)]
    if by_stock := _fields_by_stock(table, labels, date):
        return Layout(date, {}, {symbol: _fields(table, row) for symbol, row in by_stock.items()})
    roles = find_roles(labels)
    if _is_wide(labels, roles):
        # A folder may hold one such table for each field, as close.csv and us_volume.csv.
        named = map(role_of, (table.name, *reversed(re.split(r"[-_ ]", table.name, maxsplit=1))))
        field = next((role for role in named if role and role not in KEYS), "close")
        _refuse_mixed_currencies(table, date)
        stocks = [(label, at) for at, label in enumerate(labels) if label and not is_spare_index(label)]
        stocks = [(label, at) for label, at in stocks if field in FLAGS or not _holds_words(table.columns[at])]
        if twice := [label for label, count in Counter(label for label, _ in stocks).items() if count > 1]:
            raise InputError(f"{table.source} has more than one column for {some_of(twice)}. Keep one.")
        return Layout(date, {}, {label: {field: at} for label, at in stocks})
    fields = _fields(table, dict(enumerate(labels)))
    if not fields.keys() & _CLOSES and not _needs_no_close(table, fields, labels):
        raise _no_column(table, "close")
    stock = table.name if table.name_is_symbol else symbol_in_name(table.name)
    return Layout(date, _key_columns(table, roles, date), {stock or "STOCK": fields})


def _refuse_mixed_currencies(table: Table, date: int) -> None:
    for row in table.other_labels:
        currencies = {cell for cell, label in zip(row, table.labels, strict=True) if label != SKIPPED} - {"", row[date]}
        if role_of(row[date]) == "currency" and len(currencies) > 1:
            raise InputError(
                f"{table.source} has prices in several currencies: {row[date]} is {some_of(sorted(currencies))}."
                " Export them in one currency."
            )


def _needs_no_close(table: Table, fields: Mapping[str, int], labels: Row) -> bool:
    """A table of returns or of corporate actions needs none, unless its close may be under a label that is unknown."""
    if not fields.keys() & _WITHOUT_CLOSES or fields.keys() & {"open", "high", "low"}:
        return False
    unknown = any(label and not role_of(label) and not is_spare_index(label) for label in labels)
    return "return" not in fields or "return" in table.named_roles or not unknown


def _key_columns(table: Table, roles: dict[str, list[int]], date: int) -> dict[str, int]:
    keys = {role: at[0] for role, at in roles.items() if role in KEYS and role not in ("date", "name")}
    if "permanent_id" in keys:
        keys.pop("isin", None)
        return keys
    keys.pop("issue", None)
    if "symbol" not in keys and (stand_in := _symbol_stand_in(table, roles, date)) is not None:
        keys["symbol"] = stand_in
    if keys.get("symbol") in (None, keys.get("isin")):
        keys.pop("isin", None)
        keys.pop("share_class", None)
    return keys


def refuse_fields_as_stocks(table: Table, layout: Layout, numbers: Mapping[int, Floats]) -> None:
    """Open, high and low under labels in another language would pass for three stocks. They keep too close together."""
    labels = [label for label in layout.stocks if not re.fullmatch(r"[-.^\w]{1,5}|[-.^A-Z\d]+", label, re.ASCII)]
    if not labels or not 3 <= len(layout.stocks) == len(numbers) <= 12:
        return
    prices = pd.DataFrame(dict(numbers))
    if any(((prices.div(prices[at], axis=0) - 1).abs().median() < 0.02).sum() >= 3 for at in numbers):
        raise _no_column(table, "close")


def _no_column(table: Table, role: str) -> InputError:
    labels = some_of(filter(None, table.written_labels or table.labels), 20)
    return InputError(
        f"{table.source} has no {role} column among {labels}. Name it with --columns {role}=LABEL, or if the file"
        " holds no prices, keep it apart from them."
    )


def _date_column(table: Table) -> int:
    """The surest label over dates; else the column of dates under a blank label or under a header row's own name."""
    ranked = (
        sorted((meaning(label), at) for at, label in enumerate(row)) for row in (table.labels, *table.other_labels)
    )
    named = [at for row in ranked for (role, _), at in row if role == "date"]
    if named and table.labels[named[0]].lower() == "date":  # DAY and DT are stocks too, so they need a look
        return named[0]
    blank = [at for at, label in enumerate(table.labels) if not label or is_spare_index(label) or label[0] == "("]
    blank.sort(key=lambda at: str(table.columns[at][0]).isdigit())  # row numbers can pass for serial dates
    corner = [0] if table.other_labels or role_of(table.labels[0]) else []
    found = next((at for at in (*named, *blank, *corner) if holds_dates(table.columns[at])), None)
    if found is None and named and role_of(table.labels[named[0]]) == "date":
        return named[0]  # so that the message shows the cell that is no date
    if found is None:
        raise _no_column(table, "date")
    return found


def _symbol_stand_in(table: Table, roles: dict[str, list[int]], date: int) -> int | None:
    """A name, an ISIN or an unlabelled column that tells the stocks apart, or is spelled like a symbol."""
    unlabelled = [at for at, label in enumerate(table.labels) if not label and at != date]
    for at in (*roles.get("name", ()), *roles.get("isin", ()), *unlabelled):
        names, rows = distinct(table.columns[at])
        if at in unlabelled and 2 * len(names) > len(table):
            continue
        several = len(set(names) - {""}) > 1 and len(distinct(table.columns[date])[0]) < 0.9 * len(table)
        commonest = names[np.bincount(rows).argmax()]
        spelled_so = at not in roles.get("isin", ()) and re.fullmatch(r"[A-Z\d^][-A-Z\d.]{0,11}|[a-z]{1,5}", commonest)
        if several or spelled_so:
            return at
    return None


def _fields(table: Table, labels: dict[int, str]) -> dict[str, int]:
    positions = list(labels)
    roles = {role: at for role, at in find_roles(list(labels.values())).items() if role not in KEYS}
    for role, (first, *others) in roles.items():
        if any(not table.columns[positions[at]].equals(table.columns[positions[first]]) for at in others):
            raise InputError(
                f"{table.source} has more than one {role} column. Name all the columns in order with --columns, with -"
                " to skip one, such as --columns date,-,close."
            )
    fields = _without_needless({role: positions[at[0]] for role, at in roles.items()}, table.named_roles)
    adjusted = {role: fields.pop(f"adj_{role}") for role in ("open", "high", "low") if f"adj_{role}" in fields}
    if adjusted and "adj_close" in fields and "close" not in fields:  # then the adjusted bar is the only whole one
        fields = {role: at for role, at in fields.items() if role not in ("open", "high", "low")}
        return fields | adjusted | {"close": fields["adj_close"]}
    return fields


def _without_needless(fields: dict[str, int], named: frozenset[str]) -> dict[str, int]:
    """Keep one source of total returns: the best that the user named, else the best."""
    present = [role for role in _ADJUSTMENTS if role in fields]
    best = next((role for role in present if role in named), next(iter(present), None))
    kept = {best, *named}
    if best in ("adj_close", "factor"):  # the others fill in for stocks whose column is blank
        kept |= {"factor", "previous_close"}
    if not fields.keys() & {"close", "traded_close"}:
        kept = kept - {"split_adj_close"} | {"adj_close"}
    if "delisted" in fields:
        kept.add("return")
    if best == "percent_change" and "split" in fields:  # beside dividends alone, it is what shows the splits
        kept = set(named)
    needless = set(present) - kept
    if best not in (None, "split_divisor", "split_adj_close"):
        needless.add("dividend_factor")
    return {role: at for role, at in fields.items() if role not in needless}


def _fields_by_stock(table: Table, labels: Row, date: int) -> dict[str, dict[int, str]]:
    """For each stock, its columns' labels, where the header names both the stock and the field."""
    pairs = _stacked_pairs(table, labels, date)
    if not pairs and {"close", "adj_close"}.isdisjoint(map(role_of, labels)):
        pairs = [_split_label(label) for label in labels]
    stocks: dict[str, dict[int, str]] = {}
    for at, (symbol, field) in enumerate(pairs):
        if symbol and field and at != date:
            stocks.setdefault(symbol, {})[at] = field
    priced = [row for row in stocks.values() if find_roles(list(row.values())).keys() & {"close", "adj_close"}]
    return stocks if priced else {}


def _stacked_pairs(table: Table, labels: Row, date: int) -> list[tuple[str, str]]:
    """Another header row holds symbols if its own label says so, or if it tells repeated fields apart."""
    for row in table.other_labels:
        symbols = _spread(["" if at == date else cell for at, cell in enumerate(row)])
        pairs = [
            pair if at != date and (labels[at] or row[at]) else ("", "")
            for at, pair in enumerate(zip(symbols, _spread(labels), strict=True))
        ]
        whole = [pair for pair in pairs if all(pair)]
        tells_apart = len({field for _, field in whole}) < len(set(whole)) == len(whole)
        if table.in_levels or tells_apart or role_of(row[date]) == "symbol":
            return pairs
    return []


def _split_label(label: str) -> tuple[str, str]:
    """The stock and the field in ``Close_AAPL``, ``AAPL.Close`` or ``('Close', 'AAPL')``."""
    if pair := re.fullmatch(r"\('(.*)', '(.*)'\)", label):
        splits = [(pair[1], pair[2])]
    else:
        splits = [(label[: cut.start()], label[cut.end() :]) for cut in re.finditer(r"[._ ]", label)]
    options = [pair for left, right in splits for pair in ((left, right), (right, left)) if pair[0].upper() == pair[0]]
    bars = [pair for pair in options if role_of(pair[1]) in _BAR_FIELDS]
    return max(bars, key=lambda pair: (pair[1].upper() != pair[1], len(pair[1])), default=("", ""))


def _is_wide(labels: Row, roles: dict[str, list[int]]) -> bool:
    """Whether the labels are symbols. LOW and OPEN are, but only among others that mean nothing else."""
    if "close" in roles or {"high", "low"} <= roles.keys():
        return False
    stocks = [label for label in labels if label and not is_spare_index(label)]
    known = [label for label in stocks if role_of(label)]
    if any(role_of(label) in ("date", "symbol") and not label.isupper() for label in known):
        return False
    return all(len(label) <= 4 and label.isascii() for label in known) and 2 * len(known) <= len(stocks)


def _holds_words(column: pa.ChunkedArray) -> bool:
    """Whether a column starts with remarks or weekdays, and has no number further down."""
    cells = (str(cell or "").strip().lower() for cell in column[:5].to_pylist())
    return any(cell not in BLANKS and not is_number(cell) for cell in cells) and not any(
        map(is_number, distinct(column)[0])
    )


def is_spare_index(label: str) -> bool:
    return bool(re.fullmatch(r"Unnamed: [\d.]+|index|level_\d|#|序号", label))


def _spread(row: Row) -> list[str]:
    """Fill the blanks that merged cells leave."""
    filled: list[str] = []
    for cell in row:
        filled.append(cell or "".join(filled[-1:]))
    return filled


def turned_over(table: Table, dated: list[int]) -> Table:
    symbols = find_roles(table.labels).get("symbol", sorted(set(range(len(table.labels))) - set(dated)))[0]
    texts, rows = distinct(table.columns[symbols])
    cells = pa.chunked_array([chunk for at in dated for chunk in table.columns[at].cast(pa.string()).chunks])
    days = pa.chunked_array([[table.labels[at] for at in dated]])
    columns = [cells.take(list(range(row, len(cells), len(table)))) for row in range(len(table))]
    return replace(table, columns=[days, *columns], labels=["date", *(texts[row] for row in rows)], other_labels=())
