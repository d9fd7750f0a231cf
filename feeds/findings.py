"""What reading and auditing the data turned up."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import pandas as pd

from .panel import FINDING_COLUMNS

Severity = Literal["wrong", "doubtful", "note"]


class Finding(NamedTuple):
    """`wrong` is kept out from `date` on, and `doubtful` stays in. Without a date it is about the data as a whole."""

    kind: str
    severity: Severity
    detail: str
    symbol: str = ""
    date: pd.Timestamp | None = None


def findings_table(findings: Iterable[Finding]) -> pd.DataFrame:
    """The `FINDING_COLUMNS`, undated findings first."""
    table = pd.DataFrame(list(dict.fromkeys(findings)), columns=list(Finding._fields))
    table["date"] = pd.to_datetime(table["date"]).dt.as_unit("ns")
    return table.sort_values(["date", "symbol", "kind"], na_position="first", ignore_index=True)[list(FINDING_COLUMNS)]


def some_of(names: Iterable[object], shown: int = 5, width: int = 60) -> str:
    """The first few names, and how many more there are."""
    texts = [str(name)[:width] for name in names]
    return ", ".join(texts[:shown]) + (f" and {len(texts) - shown:,} more" if len(texts) > shown else "")
