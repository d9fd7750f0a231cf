"""From the columns of a price table to numbers with one meaning each, whatever the vendor's conventions."""

import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...support.arrays import Floats
from ...support.errors import InputError
from ..reading_settings import ReadingSettings
from .names import FLAGS, MISSING_RETURN_CODES, RETURNS, ST_STATUS_CODES, follows
from .numbers import distinct, is_text, read_flags, read_numbers, without_percent_signs
from .table import Table

_RATIO = re.compile(r"(\d+(?:\.\d+)?)\s*(?::|/|-?\s*for\s*-?)\s*(\d+(?:\.\d+)?)")
_FOR_TEN_SHARES = re.compile(r"(?i)(10|十)\s*(股|shares)")  # as A-share companies declare them
_RANGE = ("open", "high", "low")


def read_cells(table: Table, fields: Mapping[int, str], settings: ReadingSettings) -> dict[int, Floats]:
    """The numbers in each column of `fields`, which gives their roles by position."""
    plain = {at: table.columns[at] for at, field in fields.items() if field not in (*FLAGS, *RETURNS, "split")}
    counts = {at for at, field in fields.items() if field == "volume"}
    numbers = read_numbers(plain, table.where, counts=counts, decimal=settings.decimal, separator=table.separator)
    for at, field in fields.items():
        if field in FLAGS:
            numbers[at] = _flags(table, at, field)
        elif field == "split":
            numbers[at] = _splits(table, at, settings)
        elif field == "percent_change" and field not in table.named_roles:
            with suppress(InputError):  # only a hint, and the closes do without it
                numbers[at] = _returns(table, at, settings)
        elif field in RETURNS:
            returns = _returns(table, at, settings)
            numbers[at] = np.where(np.isin(returns, MISSING_RETURN_CODES), np.nan, returns)
        elif field == "dividend":
            numbers[at] = _cash_for_each_share(table, at, numbers[at])
        elif follows(table.written(at), "signed_prices"):
            numbers[at] = np.abs(numbers[at])
    return numbers


def _alone(table: Table, column: pa.ChunkedArray, settings: ReadingSettings) -> Floats:
    return read_numbers({0: column}, table.where, decimal=settings.decimal, separator=table.separator)[0]


def _flags(table: Table, at: int, field: str) -> Floats:
    if not follows(table.written(at), "status_codes"):
        return read_flags(table.columns[at], table.where, status=field == "trading")
    codes = read_numbers({at: table.columns[at]}, table.where)[at]
    return np.where(np.isnan(codes), np.nan, np.isin(codes, ST_STATUS_CODES))


def _returns(table: Table, at: int, settings: ReadingSettings) -> Floats:
    column = table.columns[at]
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if is_text(column):  # CRSP gives the reason for a missing return as a letter
        column = pc.if_else(pc.match_substring_regex(column, r"^\s*\.?[A-Z]?\s*$"), None, column)
    column, divisor = without_percent_signs(column)
    return np.asarray(_alone(table, column, settings) / divisor)


def _cash_for_each_share(table: Table, at: int, dividends: Floats) -> Floats:
    """A label's unit is otherwise passed over, but a dividend's changes its size."""
    label = table.written(at)
    if "%" in label:
        raise InputError(
            f"{table.source} has {label!r}, but a dividend must be the cash for each share. Convert it, or leave it"
            f" out with --columns 'skip={label}'."
        )
    return dividends / 10 if _FOR_TEN_SHARES.search(label) else dividends


def _splits(table: Table, at: int, settings: ReadingSettings) -> Floats:
    """New shares for each old one, from 2, 2:1 or 2-for-1. NaN where there is no split."""
    column = table.columns[at]
    texts, rows = ([], None) if pa.types.is_floating(column.type) else distinct(column)
    ratios = [_RATIO.fullmatch(text.lower()) for text in texts]
    if any(ratios):
        spelled = [
            str(float(ratio[1]) / float(ratio[2])) if ratio and float(ratio[2]) else text
            for ratio, text in zip(ratios, texts, strict=True)
        ]
        splits = read_numbers({at: pa.chunked_array([spelled]).take(rows)}, table.where)[at]
    else:
        splits = _alone(table, column, settings)
    if follows(table.written(at), "added_shares"):
        splits = 1 + splits / (10 if _FOR_TEN_SHARES.search(table.written(at)) else 1)
    return np.where(splits > 0, splits, np.nan)


def settle_fields(values: dict[str, Floats]) -> None:
    """Turn the fields that only some vendors have into the usual ones."""
    if "traded_close" in values:
        _restore_traded_prices(values)
    if "split_adj_close" in values:
        adjusted = values.pop("split_adj_close")
        values["split_divisor"] = values["close"] / np.where(adjusted > 0, adjusted, np.nan)
    if "delisted" in values:
        _separate_delisting_rows(values)
    if "close" in values and (values["close"] == 0).any():
        values["zero_close"] = np.where(values["close"] == 0, 1.0, np.nan)
    for flag, halted in (("trading", 0), ("suspended", 1)):
        if flag in values:
            suspended = values.pop(flag) == halted
            for field in values.keys() & {"close", "adj_close"}:
                values[field] = np.where(suspended, 0.0, values[field])


def _restore_traded_prices(values: dict[str, Floats]) -> None:
    """Beside an unadjusted close, the plain close is an adjusted one, and so as a rule is the rest of the bar."""
    traded, close = values.pop("traded_close"), values.get("close")
    if close is None or np.isnan(traded).all():
        values.setdefault("close", traded)
        return
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = np.where(close > 0, traded / close, np.nan)
    sample = next((values[field] for field in _RANGE if field in values), close)
    if np.nansum(np.abs(sample - close)) <= np.nansum(np.abs(sample - traded)):
        for field in values.keys() & {*_RANGE, "dividend"}:
            values[field] = values[field] * scale
        if "volume" in values:
            values["volume"] = np.round(values["volume"] / np.where(scale > 0, scale, np.nan))
    values.setdefault("adj_close", close)
    values["close"] = traded


def _separate_delisting_rows(values: dict[str, Floats]) -> None:
    """Such a row is no bar: its price is what holders were paid, and its return is the delisting return."""
    delisted = values.pop("delisted") == 1
    if "return" in values:
        values["delisting_return"] = np.where(delisted, values["return"], values.get("delisting_return", np.nan))
        for field in values.keys() & {*_RANGE, "close", "volume", "return"}:
            values[field] = np.where(delisted, np.nan, values[field])
