"""Whose row each row of a table is: its symbol, and its id where the table has one."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...support.errors import InputError
from .names import follows
from .numbers import BLANKS, distinct
from .table import Table

Positions = NDArray[np.int32]
_NO_SYMBOL = ("", "-", "--", "#N/A")


class Stocks(NamedTuple):
    """The different stocks of a table. With ids, they are the different pairs of symbol and id."""

    symbols: list[str]  # as written
    of_row: Positions | None = None  # each row's position in `symbols`; None if there is only one
    ids: list[str] | None = None
    ids_are_permanent: bool = False


def read_stocks(table: Table, keys: Mapping[str, int], name: str) -> Stocks:
    """`keys` holds the positions of the table's symbol and id columns. Without any, all rows are the stock `name`."""
    if "symbol" not in keys:
        if "permanent_id" not in keys:
            return Stocks([name])
        return _by_symbol(table, *_ids_as_symbols(table, keys), name)
    symbols, of_row = _symbols(table, keys)
    if not keys.keys() & {"permanent_id", "isin"}:
        return _by_symbol(table, symbols, of_row, name)
    ids, id_of_row = read_ids(table, keys)
    symbols, ids, of_row = _pairs(symbols, of_row, ids, id_of_row)
    symbols = ["" if symbol in _NO_SYMBOL else symbol for symbol in symbols]
    permanent = "permanent_id" in keys
    _refuse_nameless(
        table, [not (symbol or (permanent and key)) for symbol, key in zip(symbols, ids, strict=True)], of_row
    )
    if permanent and "issue" not in keys and follows(table.written(keys["permanent_id"]), "company_ids"):
        permanent = False  # the company's other securities have the same one
    return Stocks(symbols, of_row, ids, permanent)


def read_ids(table: Table, keys: Mapping[str, int]) -> tuple[list[str], Positions]:
    """The different ids, without the leading zeros that a spreadsheet may drop, and each row's position among them."""
    texts, of_row = distinct(table.columns[keys["permanent_id"] if "permanent_id" in keys else keys["isin"]])
    ids = [_plain_id(text) for text in texts]
    if "issue" in keys and "permanent_id" in keys:
        ids, issues, of_row = _pairs(ids, of_row, *distinct(table.columns[keys["issue"]]))
        ids = [f"{key}-{_plain_id(issue)}" if key else "" for key, issue in zip(ids, issues, strict=True)]
    return ids, of_row


@lru_cache(maxsize=2**16)  # daily files repeat their ids
def _plain_id(text: str) -> str:
    number = re.fullmatch(r"0*(\d+)(\.0)?", text)
    return "" if text.lower() in BLANKS else number[1] if number else text.upper()


def _ids_as_symbols(table: Table, keys: Mapping[str, int]) -> tuple[list[str], Positions]:
    if "issue" in keys or follows(table.written(keys["permanent_id"]), "company_ids"):
        return read_ids(table, keys)
    return distinct(table.columns[keys["permanent_id"]])


def _symbols(table: Table, keys: Mapping[str, int]) -> tuple[list[str], Positions]:
    symbols, of_row = distinct(table.columns[keys["symbol"]])
    if follows(table.written(keys["symbol"]), "six_digit_codes"):
        symbols = [re.sub(r"^(\d{1,5})(\.0)?$", lambda code: code[1].zfill(6), symbol) for symbol in symbols]
    if "share_class" in keys:
        symbols, classes, of_row = _pairs(symbols, of_row, *distinct(table.columns[keys["share_class"]]))
        pairs = list(zip(symbols, classes, strict=True))
        count = Counter(symbol for symbol, letter in pairs if symbol and letter)
        symbols = [f"{symbol}.{letter}" if letter and count[symbol] > 1 else symbol for symbol, letter in pairs]
    return symbols, of_row


def _pairs(
    first: list[str], first_of_row: Positions, second: list[str], second_of_row: Positions
) -> tuple[list[str], list[str], Positions]:
    """The two halves of each different pair, and each row's position among the pairs."""
    of_row, pairs = pd.factorize(first_of_row.astype(np.int64) * len(second) + second_of_row)
    left, right = np.divmod(pairs, max(len(second), 1))
    return [first[at] for at in left], [second[at] for at in right], of_row.astype(np.int32)


def _by_symbol(table: Table, symbols: list[str], of_row: Positions, name: str) -> Stocks:
    if len(set(symbols) - {""}) <= 1:
        return Stocks([max(symbols, default="") or name])
    _refuse_nameless(table, [symbol in _NO_SYMBOL for symbol in symbols], of_row)
    return Stocks(symbols, of_row)


def _refuse_nameless(table: Table, nameless: list[bool], of_row: Positions) -> None:
    if any(nameless):
        row = int(np.array(nameless)[of_row].argmax())
        raise InputError(f"{table.where(row)} has no symbol. Fill it in; pandas reads the symbol NA as blank.")
