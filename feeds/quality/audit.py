"""Look for gaps, stale prices, jumps and missing members. A dated finding uses nothing after its date."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...support.arrays import Flags
from ..findings import Finding, some_of
from ..grid import Grid, previous
from ..markets.record import LONGEST_HOLIDAY
from .screening import SESSIONS_TO_STAND, STALE_SESSIONS, is_jump, is_slip, jump_floors
from .splits import name_split

GAP_SESSIONS = 5
SHORT_HISTORY = 250
HOLE_DAYS = (LONGEST_HOLIDAY + timedelta(days=4)).days  # holidays were longer before 2007


def audit(grid: Grid, member: Flags) -> Flags:
    """Add to the grid's findings, and return where a stock is barred from the universe."""
    has_bar = ~np.isnan(grid.values["close"])
    barred, stale = _stale_prices(grid, has_bar)
    grid.findings += [
        *stale,
        *_jumps(grid),
        *_gaps(grid, has_bar, member),
        *_stops(grid, has_bar, member),
        *_holes(grid),
        *_short_histories(grid, has_bar),
    ]
    return barred


def unpriced_members(grid: Grid, member: Flags, absent: pd.Series) -> Iterator[Finding]:
    """Count the member-days without a bar. `absent` holds the days of members that are not in the prices at all."""
    never = int(absent.sum())
    missing = never + np.count_nonzero(member & np.isnan(grid.values["close"]))
    if missing:
        share = missing / (never + np.count_nonzero(member))
        detail = f"{missing:,} member-days ({share:.1%}) have no prices, suspensions included."
        if never:
            detail += f" Members with no prices at all account for {never:,}: {some_of(absent.index, 10)}."
            detail += " They cannot be held, which flatters the result if they failed."
        yield Finding("unpriced", "doubtful" if never else "note", detail)


def _run_lengths(extends: Flags, pauses: Flags, shortest: int) -> NDArray[np.int32]:
    """How many true cells in a row end at each cell, going down. A run lasts through `pauses`.

    Columns with too few for a run of `shortest` are left at 0.
    """
    runs = np.zeros(extends.shape, np.int32)
    if len(columns := np.flatnonzero(extends.sum(axis=0, dtype=np.int32) >= shortest)):
        lasts, counted = (extends | pauses).take(columns, axis=1), extends.take(columns, axis=1).astype(np.int32)
        for session in np.flatnonzero(lasts[1:].any(axis=1)).tolist():
            counted[session + 1] += counted[session] * lasts[session + 1]
        runs[:, columns] = counted
    return runs


def _reaches(flags: Flags, length: int) -> Flags:
    """True where a run of true cells, going down, gets to `length`."""
    reached = flags.copy()
    reached[: length - 1] = False
    for back in range(1, length):
        reached[back:] &= flags[:-back]
    reached[length:] &= ~flags[:-length]
    return reached


def _stale_prices(grid: Grid, has_bar: Flags) -> tuple[Flags, list[Finding]]:
    """A close that repeats is doubtful. With no range to the day either, nobody could have traded at it."""
    close = grid.values["close"]
    same = close == previous(close)
    runs = _run_lengths(same, ~has_bar, STALE_SESSIONS - 1) + 1
    stale = same & (runs >= STALE_SESSIONS)
    barred = stale.copy()
    for session, stock in grid.cells(stale):
        high, low = (grid.values[field][session - 1 : session + 1, stock] for field in ("high", "low"))
        barred[session, stock] = not high[1] > low[1] or (high[0] == high[1] and low[0] == low[1])
    findings = []
    for session, stock in grid.cells(stale & (runs == STALE_SESSIONS)):
        outcome = "The stock is not eligible while its bar stays frozen." if barred[session, stock] else "It stays in."
        detail = f"The close has been {close[session, stock]:g} for {STALE_SESSIONS} bars. {outcome}"
        symbol, date = grid.symbols[stock], grid.dates[session]
        findings.append(Finding("stale", "wrong" if barred[session, stock] else "doubtful", detail, symbol, date))
    return barred, findings


def _jumps(grid: Grid) -> Iterator[Finding]:
    adjusted = grid.values["adj_close"]
    ratios = previous(adjusted)
    np.divide(adjusted, ratios, out=ratios)
    floors = jump_floors(grid.symbols)
    unanswered: dict[int, int] = {}  # by stock, the session of its latest jump
    for session, stock in grid.cells(is_jump(ratios, floors)):
        ratio = float(ratios[session, stock])
        earlier = unanswered.pop(stock, None)
        follows = earlier is not None and (
            np.isnan(adjusted[earlier + 1 : session, stock]).all()
            or (is_slip(ratios[earlier, stock]) and session <= earlier + SESSIONS_TO_STAND)
        )
        if follows and not is_jump(ratio * ratios[earlier, stock], floors[stock]):
            detail = f"{ratio - 1:+.1%}, back to where it was. The jump before is taken as wrong, and is not used."
        else:
            proof = f"it holds for {SESSIONS_TO_STAND} sessions" if is_slip(ratio) else "the next bar agrees"
            detail = f"{ratio - 1:+.1%} in one bar{_like_a_split(ratio)}. It counts only if {proof}."
            unanswered[stock] = session
        yield Finding("jump", "doubtful", detail, grid.symbols[stock], grid.dates[session])


def _like_a_split(ratio: float) -> str:
    split = name_split(ratio)
    return f", like an unadjusted {split} split" if split else ""


def _gaps(grid: Grid, has_bar: Flags, member: Flags) -> Iterator[Finding]:
    listed = (np.arange(len(has_bar))[:, None] >= has_bar.argmax(axis=0)) & has_bar.any(axis=0)
    for idle, words in ((listed & ~has_bar, "No bar"), (grid.values["volume"] == 0, "No volume")):
        if idle.any():
            for session, stock in grid.cells(_reaches(idle, GAP_SESSIONS) & member):
                since = grid.dates[session - GAP_SESSIONS + 1]
                detail = f"{words} since {since:%Y-%m-%d}: a suspension, a delisting or a gap in the data."
                yield Finding("gap", "note", detail, grid.symbols[stock], grid.dates[session])


def _stops(grid: Grid, has_bar: Flags, member: Flags) -> Iterator[Finding]:
    """Stocks whose fate the data does not tell. This looks at the end of the data, so the findings have no date."""
    zero_close, delisting_return = grid.values.pop("zero_close", None), grid.values.get("delisting_return")
    silence = has_bar[::-1].argmax(0)
    for stock in np.flatnonzero(silence).tolist():
        last = len(grid.dates) - 1 - silence.item(stock)
        if delisting_return is not None and not np.isnan(delisting_return[last, stock]):
            continue
        if zero_close is not None and (zero_close[last + 1 :, stock] == 1).any():
            cause = "has closes of 0 after"
        elif member[-1, stock] and silence[stock] >= GAP_SESSIONS:
            cause = "is not known to have left the index, but has no bar after"
        else:
            continue
        detail = (
            f"{grid.symbols[stock]} {cause} {grid.dates[last]:%Y-%m-%d}. It is valued at its last price, which is too"
            " much if the company failed. Add its delisting return, if you know it."
        )
        yield Finding("stopped", "doubtful", detail, grid.symbols[stock])


def _holes(grid: Grid) -> Iterator[Finding]:
    for session in np.flatnonzero(np.diff(grid.dates.to_numpy()) > np.timedelta64(HOLE_DAYS, "D")).tolist():
        detail = f"A gap: no stock has a bar between {grid.dates[session]:%Y-%m-%d} and this day."
        yield Finding("gap", "doubtful", detail, date=grid.dates[session + 1])


def _short_histories(grid: Grid, has_bar: Flags) -> Iterator[Finding]:
    for symbol, bars in zip(grid.symbols, np.count_nonzero(has_bar, axis=0).tolist(), strict=True):
        if not bars:
            yield Finding(
                "no_bars", "doubtful", f"{symbol} has no bars: only suspensions, or a failed download.", symbol
            )
        elif bars < SHORT_HISTORY:
            detail = (
                f"Only {bars} bars of history; a stock is eligible once it has bars on most of the training window."
            )
            yield Finding("short_history", "note", detail, symbol)
