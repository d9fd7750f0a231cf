"""Dates, however they are spelled. Day and month are never guessed."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...support.errors import InputError
from ..reading_settings import DateOrder
from .numbers import Where, distinct, is_text

Days = NDArray[np.datetime64]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAY = re.compile(r"\(?(?:\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?:星期|周|,)[一二三四五六日天])\)?")
_TIME = re.compile(
    r"(?:t|,?\s+)(\d{1,2}):(\d\d)(?::\d\d(?:[.,]\d+)?)?\s*([ap]m)?\s*(?:[a-z]{1,4})?\s*(?:[-+]\d\d:?(?:\d\d)?)?$"
)
_NO_DATE = re.compile(r"\D*|[0-9]{1,4}(\.[0-9]+)?")  # words and most prices, which are quick to rule out
_EPOCH = date(1970, 1, 1)
_SERIAL_EPOCH = date(1899, 12, 30)
# Sydney (two), Tokyo, China, Bangkok, India, and Europe from Moscow to London in summer.
_MIDNIGHTS_IN_UTC = [60 * hour for hour in (13, 14, 15, 16, 17, 18.5, 21, 22, 23)]
_NO_DAY = np.iinfo(np.int64).min  # NaT


class _Readings(NamedTuple):
    """Days since 1970 under each order of day, month and year; `_NO_DAY` where that order makes no date."""

    dmy: int
    mdy: int
    ymd: int
    minute: int  # of the day


_UNREADABLE = _Readings(_NO_DAY, _NO_DAY, _NO_DAY, 0)


@lru_cache(maxsize=4096)
def is_date(text: str) -> bool:
    if _NO_DATE.fullmatch(text):
        return False
    return _readings(text.strip())[:3] != _UNREADABLE[:3]


def holds_dates(column: pa.ChunkedArray, numbers: bool = True) -> bool:
    """Whether most of the first filled cells are dates. Without `numbers`, 43831 and the like do not count."""
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return True
    filled = (str(cell) for cell in column[: 20 if numbers else 1000].to_pylist() if cell not in (None, ""))
    cells = list(islice(filled, 20))
    dates = (cell for cell in cells if numbers or not re.fullmatch(r"[\d.]+", cell) or re.fullmatch(r"20\d{6}", cell))
    return 2 * sum(map(is_date, dates)) > len(cells)


def read_dates(column: pa.ChunkedArray, where: Where, order: DateOrder | None = None, in_china: bool = False) -> Days:
    """Each cell's day. NaT where a cell is no date. `in_china` says that they are the days of A-shares."""
    return read_moved_dates(column, where, order, in_china)[0]


def read_moved_dates(
    column: pa.ChunkedArray, where: Where, order: DateOrder | None = None, in_china: bool = False
) -> tuple[Days, bool]:
    """Each cell's day, as written whatever its time zone; and whether midnights in UTC were moved to their own day."""
    if pa.types.is_timestamp(column.type):
        moments = (pc.local_timestamp(column) if column.type.tz else column).to_numpy()
        days = moments.astype("datetime64[D]")
        if not column.type.tz and (moments[:50] == days[:50]).all():
            return np.asarray(days), False
        minutes = (moments - days).astype("timedelta64[m]").view(np.int64)
        return _exchange_days(days, minutes, _zone_of(column.type.tz or ""), in_china)
    if pa.types.is_date(column.type):
        return np.asarray(column.to_numpy(), "datetime64[D]"), False
    if is_text(column):
        with suppress(pa.ArrowInvalid):
            column[:8].cast(pa.date32())
            return np.asarray(column.cast(pa.date32()).to_numpy()), False
    texts, rows = distinct(column)
    readings = np.array([_readings(text) for text in texts], dtype=np.int64).reshape(-1, 4)
    stamps = np.array([text.replace(".", "").isdigit() and len(text.partition(".")[0]) > 8 for text in texts], bool)
    if 2 * stamps.sum() < len(texts):  # among other spellings, a long number is no time stamp
        readings[stamps] = _UNREADABLE
    days = readings[:, _settle_order(readings[:, :3], texts, rows, where, order)].view("datetime64[D]")
    zone = "utc" if stamps.any() else _zone_of(max(texts, key=len, default=""))
    days, moved = _exchange_days(days, readings[:, 3], zone, in_china)
    return days[rows], moved


def _zone_of(text: str) -> Literal["utc", "local", "none"]:
    """What the name of a time zone, or the end of a time stamp, says about the zone."""
    if re.search(r"(?i)(\dz|utc|gmt|[-+]00(:?00)?)$", text):
        return "utc"
    return "local" if re.search(r"^[A-Za-z]+/|(:\d\d ?|^)[-+]\d\d(:?\d\d)?$", text) else "none"


def _exchange_days(days: Days, minutes: NDArray[np.int64], zone: str, in_china: bool) -> tuple[Days, bool]:
    """Midnight in Shanghai is 16:00 the day before in UTC. Weeks that run from Sunday to Thursday give that away.

    Some exchanges do trade from Sunday to Thursday. So a time in a local zone is never moved, one in UTC only if it is
    midnight at a large exchange, and one without a zone only if it is China's midnight.
    """
    if zone == "local":
        return days, False
    if zone == "utc" and in_china:  # the zone is known, so monthly dates need not show a week
        late = ~np.isnat(days) & (minutes >= 16 * 60)
        return days + late.astype("timedelta64[D]"), bool(late.any())
    midnight = np.isin(minutes, _MIDNIGHTS_IN_UTC) if zone == "utc" else minutes == 16 * 60
    late = ~np.isnat(days) & midnight
    seen = np.bincount((days[late].view(np.int64) + 3) % 7, minlength=7)  # from Monday
    moved = bool(seen[6] and not seen[4])
    return (days + late.astype("timedelta64[D]") if moved else days), moved


def _settle_order(
    readings: NDArray[np.int64], texts: list[str], rows: NDArray[np.int32], where: Where, chosen: DateOrder | None
) -> int:
    """The position of the order that the dates prove, else of the chosen one."""
    orders = _Readings._fields[:3]
    valid = readings != _NO_DAY
    fitting = np.flatnonzero(valid.sum(0) == valid.sum(0).max())
    if chosen and orders.index(chosen) in fitting:
        return orders.index(chosen)
    years = [len(np.unique(readings[:, at].view("datetime64[D]").astype("datetime64[Y]"))) for at in range(3)]
    if len(fitting) > 1 and years[2] >= years[fitting[0]]:
        fitting = fitting[fitting != 2]  # a two-digit year comes first only if the last number varies more
    differing = np.flatnonzero((readings[:, fitting] != readings[:, fitting[:1]]).any(1))
    if not len(differing) or (list(fitting) == [0, 1] and all("." in texts[at][:3] for at in differing)):
        return int(fitting[0])  # nobody writes 01.02.2020 for January
    example = differing[0]
    raise InputError(
        f"{where(int(np.argmax(rows == example)))}: the date {texts[example]!r} is ambiguous, and no other date shows"
        " whether the day or the month comes first. Pass"
        f" {' or '.join(f'--date-order {orders[at]}' for at in fitting)}."
    )


@lru_cache(maxsize=2**16)  # a folder's files share their dates
def _readings(cell: str) -> _Readings:
    text = unicodedata.normalize("NFKC", cell[:80]).lower().strip("'=\" ")
    if re.fullmatch(r"\d\d([,. ]\d{3}){1,2}", text):  # a spreadsheet took 20200131 for a number, and grouped it
        text = re.sub(r"\D", "", text)
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return _from_number(float(text))
    text, minute = _WEEKDAY.sub("", text).strip(", "), 0
    if time := _TIME.search(text):
        hour = int(time[1]) % 12 + 12 * (time[3] == "pm") if time[3] else int(time[1])
        text, minute = text[: time.start()], 60 * hour + int(time[2])
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$|^(\d\d)([a-z]{3})(\d+)$", r"\1\4-\2\5-\3\6", text)
    parts = re.findall(r"\d+|[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
    if len(parts) != 3 or not re.fullmatch(r"[\da-z]+(?:[-/., 年月]+[\da-z]+){2}[日.]?", text):
        return _UNREADABLE
    first, second, third = parts
    days = [_day(third, second, first), _day(third, first, second), _day(first, second, third)]
    if len(first) == 4 or first.isalpha() or second.isalpha() or "年" in text:  # these settle their own order
        days = [next((day for day in days[:: -1 if "年" in text else 1] if day != _NO_DAY), _NO_DAY)] * 3
    return _Readings(days[0], days[1], days[2], minute)


def _from_number(number: float) -> _Readings:
    """20200131, a spreadsheet's serial number, or seconds to nanoseconds since 1970."""
    if 19e6 < number < 1e8:
        day, minute = _day(*re.findall(r"^\d{4}|\d\d", f"{number:.0f}")), 0
    elif 20_000 <= number < 60_000:
        day, minute = (_SERIAL_EPOCH + timedelta(int(number)) - _EPOCH).days, round(number % 1 * 1440)
    elif seconds := next((number / unit for unit in (1, 1e3, 1e6, 1e9) if 1e8 <= number / unit < 4e9), 0):
        day, minute = divmod(int(seconds // 60), 1440)
    else:
        return _UNREADABLE
    return _Readings(day, day, day, minute)


def _day(year: str, month: str, day: str) -> int:
    try:
        full_year = {4: int(year), 2: int(year) + (2000 if int(year) < 60 else 1900)}[len(year)]
        number = _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
        return (date(full_year, number, int(day)) - _EPOCH).days if len(day) <= 2 else _NO_DAY
    except KeyError, OverflowError, ValueError:
        return _NO_DAY
