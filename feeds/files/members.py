"""Member lists as vendors write them: spells, a list for each date, flags, weights, or one plain list."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ...support.arrays import Flags
from ...support.errors import InputError
from ..findings import some_of
from ..markets.built_in import MarketLike
from ..reading_settings import ReadingSettings
from .choices import Condition, column_of, keep_rows, read_conditions
from .dates import Days, holds_dates, is_date, read_dates
from .layout import is_spare_index
from .lists import list_roles, spelled_stocks
from .names import MEMBERS, role_of, suspected_role
from .numbers import BLANKS, cell_texts, distinct, holds_flags, read_flags, read_numbers, without_percent_signs
from .sources import Source, only_table
from .table import Table

_STILL_IN = BLANKS | {"present", "current", "now", "today", "至今"}
_JOINS = re.compile(r"add(ed|ition)?|join(ed)?|inclu(ded?|sion)|纳入|调入")
_LEAVES = re.compile(r"remov(ed?|al)|delet(ed?|ion)|drop(ped)?|exclu(ded?|sion)|剔除|调出")
_DATES = ("start", "end", "date")


@dataclass(frozen=True, eq=False)
class MemberList:
    """`spells` has the columns symbol and perhaps id, start and end. It has no end if it does not say who left."""

    spells: pd.DataFrame
    day_by_day: bool = False  # made from dated lists or flags, so that even one day out is meant


def open_members(source: Source, settings: ReadingSettings) -> tuple[Table, list[Condition]]:
    """The rows that meet the conditions of `--where` on its own columns, and those conditions."""
    table = only_table(source, MEMBERS, "members")
    conditions = [each for each in read_conditions(settings.where) if column_of(table, each) is not None]
    kept = keep_rows(table, conditions)
    if len(table) and not len(kept):
        raise InputError(f"No row of {table.source} meets --where {','.join(settings.where)}. Check the values.")
    return kept, conditions


def read_member_list(table: Table, market: MarketLike, settings: ReadingSettings) -> MemberList:
    """Work out which kind of list the table is, and read it."""
    if _is_matrix(table):
        return _from_matrix(table, market, settings)
    roles = _roles(table)
    table = _rows_of_stocks(table, roles)
    _refuse_several_indices(table, roles)
    days = _read_days(table, {role: at for role, at in roles.items() if role in _DATES}, settings)
    stocks = spelled_stocks(table, roles, market, lists_in_cells=len(days) == 1)
    for column in days.values():
        if len(unnamed := np.setdiff1d(np.flatnonzero(~np.isnat(column)), stocks.index)):
            raise InputError(f"{table.where(unnamed[0])} has a date but no symbol. Fill it in, or delete the row.")
    rows = stocks.index.to_numpy()
    is_member = _is_member(table, roles, settings)[rows]
    if len(days) == 1:
        ((role, dates),) = days.items()
        if role == "date" or (_recurs(stocks) and not np.isnat(dates[rows]).any()):
            return _from_dated_rows(table, stocks.assign(start=dates[rows]), is_member, roles)
    spells = stocks.assign(**{role: days[role][rows] for role in ("start", "end") if role in days})[is_member]
    if len(days) == 2 and len(backward := spells[spells["end"] < spells["start"]]):
        symbol, start, end = backward[["symbol", "start", "end"]].iloc[0]
        raise InputError(
            f"{table.where(backward.index[0])}: {symbol} leaves on {end:%Y-%m-%d}, before it joins on"
            f" {start:%Y-%m-%d}. Correct the dates."
        )
    return MemberList(spells.reset_index(drop=True))


def _roles(table: Table) -> dict[str, int]:
    if not table.labels and len(table):
        dated = [holds_dates(column) for column in table.columns]
        if dated in ([False], [False, True, True], [False, True, False]):
            return dict(zip(("symbol", "start", "end"), range(len(dated)), strict=False))
        if dated == [True, False]:
            return {"date": 0, "symbol": 1}
        _refuse_dates_across(table)
    roles = list_roles(table, MEMBERS, ("symbol", "start", "end"))
    if "member" in roles and not holds_flags(table.columns[roles["member"]]):
        _forget_vague_flag(table, roles)
    if roles.keys() >= {"start", "end"}:
        roles.pop("date", None)  # when the table was made
    for at, label in enumerate(table.labels):
        if at in roles.values():
            continue
        cells = {text.lower() for text in distinct(table.columns[at])[0]} - {""}
        if label.lower() in ("index", "universe") and "0" not in cells and len(cells) <= len(table) / 2:
            roles.setdefault("index", at)  # and not the row numbers that pandas writes under that label
        elif is_spare_index(label):
            continue
        elif any(map(_LEAVES.fullmatch, cells)) and any(map(_JOINS.fullmatch, cells)):
            roles.setdefault("change", at)
        elif not roles.keys() >= {"start", "end"} and holds_dates(table.columns[at], numbers=False):
            _place_unknown_dates(table, roles, at)
        elif re.search("(?i)weight|权重", label):
            roles.setdefault("weight", at)
        elif not role_of(label, MEMBERS) and holds_flags(table.columns[at], both=True):
            _place_unknown_flags(table, roles, at)
    if "date" in roles and "end" in roles:
        roles["start"] = roles.pop("date")
    elif "date" in roles and "start" in roles:  # either dated lists that also say when each joined, or one such list
        del roles["start" if _varies(table, roles["date"]) else "date"]
    return roles


def _refuse_dates_across(table: Table) -> None:
    first, *others = (sum(is_date(str(column[row])) for column in table.columns) for row in range(min(len(table), 2)))
    if first > 1 and others == [0]:
        raise InputError(
            f"{table.source} has its dates across the top. Give a row for each date and member, under the labels date"
            " and symbol."
        )


def _forget_vague_flag(table: Table, roles: dict[str, int]) -> None:
    """Flag and status can mean anything. Under a label such as member, other words are refused later."""
    if table.labels[roles["member"]].lower() in ("flag", "status"):
        del roles["member"]


def _place_unknown_dates(table: Table, roles: dict[str, int], at: int) -> None:
    """The only column of dates gives the dates of the lists, whatever its label."""
    known = roles.keys() & set(_DATES)
    if known and not (known == {"date"} and _is_side_date(table, roles["date"], at)):
        raise InputError(
            f"{table.source} has dates under {table.labels[at]!r}. Label them start or end, or delete them."
        )
    roles.setdefault("date", at)


def _place_unknown_flags(table: Table, roles: dict[str, int], at: int) -> None:
    sounds_so = suspected_role(table.labels[at]) == "member"
    if sounds_so and "member" not in roles:
        roles["member"] = at
    elif sounds_so or (roles.keys() & set(_DATES) == {"date"} and "member" not in roles):
        raise InputError(
            f"{table.source} has yes and no under {table.labels[at]!r}. If that says who is a member, label it member"
            " and keep no other such column; otherwise delete it."
        )


def _is_side_date(table: Table, date: int, other: int) -> bool:
    """Whether a second column of dates cannot be when the lists hold from: it is constant, or equals the first."""
    return not _varies(table, other) or cell_texts(table.columns[date]) == cell_texts(table.columns[other])


def _varies(table: Table, at: int) -> bool:
    return len(distinct(table.columns[at])[0]) > 1


def _rows_of_stocks(table: Table, roles: dict[str, int]) -> Table:
    """A fund's holdings list its cash and futures too, and end with a legal notice that has no asset class."""
    if "asset_class" not in roles:
        return table
    classes, rows = distinct(table.columns[roles["asset_class"]])
    is_stock = np.array([bool(re.search(r"(?i)equit|stock|share|reit|股票", text)) for text in classes])
    return table.take(np.flatnonzero(is_stock[rows])) if is_stock.any() else table


def _refuse_several_indices(table: Table, roles: dict[str, int]) -> None:
    if "index" in roles and roles["index"] != roles.get("symbol"):
        label = table.labels[roles["index"]]
        indices = [text for text in distinct(table.columns[roles["index"]])[0] if text not in ("", label)]
        if len(indices) > 1:
            raise InputError(
                f"{table.source} lists the members of several indices: {label} is {some_of(indices)}. Choose with"
                f" --where '{label}={indices[0]}', or delete that column to use them all."
            )


def _read_days(table: Table, columns: dict[str, int], settings: ReadingSettings) -> dict[str, Days]:
    """Read the columns of dates as one, so that any of them can settle the order of day and month."""
    if not columns:
        return {}
    cells = [text for at in columns.values() for text in cell_texts(table.columns[at])]

    def where(cell: int) -> str:
        return table.where(cell % len(table))

    days = read_dates(pa.chunked_array([cells], pa.string()), where, settings.date_order)
    for cell in np.flatnonzero(np.isnat(days)).tolist():
        if cells[cell].lower() not in _STILL_IN and cells[cell] not in table.labels:
            raise InputError(f"{where(cell)}: {cells[cell][:40]!r} is not a date. Write it as 2020-01-31.")
    return dict(zip(columns, np.split(days, len(columns)), strict=True))


def _is_member(table: Table, roles: dict[str, int], settings: ReadingSettings) -> Flags:
    """False for the rows whose flag is no or blank, or whose weight is 0."""
    role = "member" if "member" in roles else "weight"
    if role not in roles:
        return np.ones(len(table), bool)
    rows = np.flatnonzero(np.array(cell_texts(table.columns[roles[role]])) != table.labels[roles[role]])
    body, is_member = table.take(rows), np.zeros(len(table), bool)
    if role == "member":
        is_member[rows] = read_flags(body.columns[roles[role]], body.where) == 1
    else:
        texts, cells = distinct(body.columns[roles[role]])
        is_member[rows] = np.array([not re.fullmatch(r"0+([.,]0*)? ?%?", text) for text in texts], bool)[cells]
    return is_member


def _recurs(stocks: pd.DataFrame) -> bool:
    """Whether the stocks come again and again, as they do in a list for each date."""
    return len(stocks.drop_duplicates()) <= 0.8 * len(stocks)


def _from_dated_rows(table: Table, rows: pd.DataFrame, is_member: Flags, roles: dict[str, int]) -> MemberList:
    """Each date's list holds until the next one. Flags that only record changes hold until the stock's next row."""
    if "change" in roles:
        raise InputError(f"{table.source} lists changes, not members. Give the columns symbol, start and end.")
    if rows["start"].isna().any():
        raise InputError(f"{table.where(rows.index[rows['start'].isna()][0])} has no date. Fill it in.")
    stocks = rows.drop(columns="start")
    dates = np.unique(rows["start"].to_numpy("datetime64[D]"))
    if len(dates) == 1:
        return MemberList(stocks[is_member].reset_index(drop=True))
    ordered = rows.assign(is_member=is_member).sort_values("start", kind="stable")
    by_stock = ordered.groupby(list(stocks.columns))
    if "member" in roles and not is_member.all() and (by_stock["is_member"].shift() != ordered["is_member"]).all():
        spells = ordered.assign(end=by_stock["start"].shift(-1))
        return MemberList(spells[spells.pop("is_member")].reset_index(drop=True), day_by_day=True)
    if not (_recurs(stocks) or "weight" in roles):
        raise InputError(
            f"{table.source} has one date for each stock, not a full list for each date. If those are the days on which"
            " they joined, label the column start, and add a column end."
        )
    return _from_lists(rows[is_member], dates)


def _from_lists(rows: pd.DataFrame, dates: Days) -> MemberList:
    """Join each stock's rows on consecutive `dates` into spells."""
    keys = [column for column in rows.columns if column != "start"]
    rows = rows.assign(start=dates.searchsorted(rows["start"].to_numpy("datetime64[D]")))
    rows = rows.drop_duplicates().sort_values([*keys, "start"], ignore_index=True)
    begins = rows.groupby(keys)["start"].diff() != 1
    spells = rows[begins].reset_index(drop=True)
    last = rows["start"].groupby(begins.cumsum()).last().to_numpy()
    ends = np.append(dates, np.datetime64("NaT", "D"))[last + 1]
    return MemberList(spells.assign(start=dates[spells["start"]], end=ends), day_by_day=True)


def _is_matrix(table: Table) -> bool:
    """Whether the table has a date on each row and a column of flags or weights for each stock."""
    if len(table.labels) < 3 or not len(table) or not holds_dates(table.columns[0], numbers=False):
        return False
    labels = table.labels[1:]
    return all(labels) and not any(
        role_of(label, MEMBERS) and not (label.isupper() and len(label) < 4) for label in labels
    )


def _from_matrix(table: Table, market: MarketLike, settings: ReadingSettings) -> MemberList:
    days = _read_days(table, {"date": 0}, settings)["date"]
    table, days = table.take(np.flatnonzero(~np.isnat(days))), days[~np.isnat(days)]
    held = np.column_stack([_held(table, column, settings) for column in table.columns[1:]])
    header = replace(table, columns=[pa.chunked_array([table.labels[1:]])], labels=["symbol"], kept_rows=None)
    symbols: Sequence[str] = spelled_stocks(header, {"symbol": 0}, market)["symbol"].tolist()
    rows, stocks = np.nonzero(held)
    lists = pd.DataFrame({"symbol": np.array(symbols)[stocks], "start": days[rows]})
    return _from_lists(lists, np.unique(days)) if len(days) > 1 else MemberList(lists[["symbol"]])


def _held(table: Table, column: pa.ChunkedArray, settings: ReadingSettings) -> Flags:
    if holds_flags(column):
        return np.asarray(read_flags(column, table.where) == 1)
    columns = {0: without_percent_signs(column)[0]}
    return read_numbers(columns, table.where, counts=[0], decimal=settings.decimal, separator=table.separator)[0] > 0
