"""Lengths of time such as ``38m``, ``2w`` and ``5d``."""

import re
from typing import Annotated

from pydantic import BeforeValidator

_LIMITS = {"m": 1200, "w": 5200, "d": 25000}


def parse_span(text: str) -> tuple[int, str]:
    """The count and the unit: ``m`` calendar months, ``w`` calendar weeks or ``d`` sessions."""
    match = re.fullmatch(r"\s*([0-9]+)\s*([ymwd])\s*", text.lower())
    if match:
        count, unit = (12 * int(match[1]), "m") if match[2] == "y" else (int(match[1]), match[2])
        if 0 < count <= _LIMITS[unit]:
            return count, unit
    raise ValueError("write a length such as 38m (months), 2w (weeks) or 5d (sessions), of at most 100 years")


def _normalise(text: object) -> str:
    count, unit = parse_span(str(text))
    return f"{count}{unit}"


Span = Annotated[str, BeforeValidator(_normalise)]


def longest_days(span: str) -> int:
    """Calendar days that surely cover the span, holidays included."""
    count, unit = parse_span(span)
    return {"m": 31 * count, "w": 7 * count, "d": 8 * count // 5 + 14}[unit]
