"""Long tables of numbers, packed small enough to travel inside a page. ``rows.js`` unpacks them."""

import base64
import zlib
from typing import Any

import numpy as np
import pandas as pd

MOST_ROWS = 1_500_000
"""What one section of a page holds. A larger run shows its latest rebalances, and its CSV files have them all."""


def pack(**columns: Any) -> dict[str, Any]:
    """Columns of equal length, as float32. Like bytes of all the numbers are put together, which compresses well."""
    numbers = np.array([np.asarray(column, dtype=float) for column in columns.values()], dtype="<f4")
    planes = numbers.reshape(-1, 1).view(np.uint8).T
    packed = zlib.compress(planes.tobytes(), level=1)
    return {"columns": list(columns), "bytes": base64.b64encode(packed).decode()}


def latest_that_fit(dates: pd.DatetimeIndex, rows: int) -> pd.DatetimeIndex:
    """The last of `dates` whose share of so many rows is within `MOST_ROWS`."""
    count = max(1, len(dates) * MOST_ROWS // max(rows, 1))
    return dates[-count:]
