"""Lengths of time such as ``38m``, ``2w`` and ``5d``."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from ..feeds.markets.record import LONGEST_HOLIDAY

NO_TIME = "0d"
_LIMITS = {"m": 1200, "w": 5200, "d": 25000}
_HOW_TO_WRITE = "write a length such as 38m (months), 2w (weeks) or 5d (sessions), of at most 100 years"


def parse_span(text: str) -> tuple[int, str]:
    """The count and the unit: ``m`` calendar months, ``w`` calendar weeks or ``d`` sessions."""
    match = re.fullmatch(r"\s*([0-9]+)\s*([ymwd])\s*", text.lower())
    if match:
        count, unit = (12 * int(match[1]), "m") if match[2] == "y" else (int(match[1]), match[2])
        if count <= _LIMITS[unit]:
            return count, unit
    raise ValueError(_HOW_TO_WRITE)


def _normalise(text: object) -> str:
    count, unit = parse_span(NO_TIME if str(text).strip() == "0" else str(text))
    return f"{count}{unit}" if count else NO_TIME


def _normalise_positive(text: object) -> str:
    span = _normalise(text)
    if span == NO_TIME:
        raise ValueError(_HOW_TO_WRITE)
    return span


Span = Annotated[str, BeforeValidator(_normalise_positive)]
SpanOrZero = Annotated[str, BeforeValidator(_normalise)]


def longest_days(span: str) -> int:
    """Calendar days that surely cover the span, holidays included."""
    count, unit = parse_span(span)
    return {"m": 31 * count, "w": 7 * count, "d": 8 * count // 5 + LONGEST_HOLIDAY.days}[unit]
