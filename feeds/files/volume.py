"""Volume in shares, whatever unit the file has it in."""

import numpy as np

from ...support.arrays import Floats
from ..findings import Finding
from ..reading_settings import ReadingSettings
from .names import shares_per_unit

_LOT = 100


def volume_in_shares(values: dict[str, Floats], label: str, settings: ReadingSettings) -> tuple[Finding, ...]:
    """Convert the volume in place, by its `label` or by the money traded, which is then dropped."""
    amount = values.pop("amount", None)
    if "volume" not in values:
        return ()
    unit = {"shares": 1, "lots": _LOT, None: shares_per_unit(label)}[settings.volume_unit]
    if not settings.volume_unit and unit in (None, _LOT) and amount is not None and "close" in values:
        unit = _unit_shown_by(amount, values) or unit  # some files say lots and hold shares
        if unit is None:
            detail = "Volume is taken as shares, but the money traded does not confirm it. --volume-unit sets the unit."
            return (Finding("volume_unit", "note", detail),)
    if unit in (None, 1):
        return ()
    values["volume"] = np.round(values["volume"] * unit, 3)
    return (Finding("volume_unit", "note", f"Volume was in units of {unit:,.0f} shares, and is now in shares."),)


def _unit_shown_by(amount: Floats, values: dict[str, Floats]) -> int | None:
    """Money over shares is a price within the day's range. Money may be in ones, thousands or ten thousands."""
    traded = np.flatnonzero((values["volume"] > 0) & (amount > 0) & (values["close"] > 0))
    rows = traded[:: len(traded) // 5000 + 1]
    average, close = amount[rows] / values["volume"][rows], values["close"][rows]
    low = np.fmin(values["low"][rows] if "low" in values else 0.95 * close, close) * 0.995
    high = np.fmax(values["high"][rows] if "high" in values else 1.05 * close, close) * 1.005
    fits = {
        unit: max(int(((low <= price) & (price <= high)).sum()) for price in np.outer((1, 1e3, 1e4), average / unit))
        for unit in (1, _LOT)
    }
    # Adjusted prices fit only where they equal the traded ones, and could pass through a wrong unit by chance.
    if fits[_LOT] > 10 * fits[1] and fits[_LOT] >= min(len(rows) / 2, 20):
        return _LOT
    return 1 if fits[1] > fits[_LOT] or not len(rows) else None
