"""A hash of a training window's own data, quick enough to find hundreds of cached fits at once.

Windows overlap, so each bar is hashed only once for a panel. A stock's hash over any sessions is then the difference
of two running totals, which leaves no trace of the other sessions or stocks.
"""

import hashlib
from dataclasses import fields
from weakref import WeakKeyDictionary

import numpy as np

from ...feeds.panel import Panel
from ...support.arrays import Integers

_BLOCK = 32_768  # bars hashed at a time, so that the work stays in the processor's cache
_ODD = np.uint64(0x9E3779B97F4A7C15)  # multiplying by it spreads each bit over the higher ones, and loses none
_HALF = np.uint64(32)

_totals: WeakKeyDictionary[Panel, np.ndarray] = WeakKeyDictionary()


def window_hash(panel: Panel, sessions: slice, stocks: Integers) -> str:
    """A hash of the dates, symbols and every value of ``panel.take(sessions, stocks)``."""
    if panel not in _totals:
        _totals[panel] = _running_totals(panel)
    totals = _totals[panel]
    digest = hashlib.sha256(repr((panel.symbols[stocks].tolist(), list(_arrays(panel)))).encode())
    digest.update((totals[sessions.stop, stocks] - totals[sessions.start, stocks]).tobytes())
    return digest.hexdigest()


def _arrays(panel: Panel) -> dict[str, np.ndarray]:
    named = {item.name: getattr(panel, item.name) for item in fields(panel)}
    named["unconfirmed"] = panel.unconfirmed  # such bars are left out of training
    return {name: values for name, values in named.items() if isinstance(values, np.ndarray)}


def _running_totals(panel: Panel) -> np.ndarray:
    """(sessions + 1, stocks). Row n adds up the hashes of each stock's first n bars, wrapping round at 64 bits."""
    days = panel.dates.to_numpy().view(np.uint64)
    totals = np.zeros((len(days) + 1, len(panel.symbols)), np.uint64)
    step = max(_BLOCK // len(panel.symbols), 1)
    arrays = _arrays(panel).values()
    for start in range(0, len(days), step):
        rows = slice(start, start + step)
        hashes = totals[1:][rows]
        _mix_in(hashes, days[rows, None])
        for values in arrays:
            _mix_in(hashes, values[rows].view(f"u{values.itemsize}"))
        _mix_in(hashes, _ODD)  # one more round, so that the last array is as well mixed as the others
    return np.cumsum(totals, axis=0, out=totals)


def _mix_in(hashes: np.ndarray, bits: np.ndarray | np.uint64) -> None:
    hashes ^= bits
    hashes ^= hashes >> _HALF
    hashes *= _ODD
