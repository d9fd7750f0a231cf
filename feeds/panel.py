"""Daily bars and membership for many stocks, as read-only arrays."""

import hashlib
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..support.arrays import Flags, Floats, Integers
from ..support.errors import InputError
from .markets.record import Market
from .quality.quotes import Quotes
from .quality.screening import Screened, screen

BAR_COLUMNS = ("open", "high", "low", "close", "adj_close", "volume")
FINDING_COLUMNS = ("date", "symbol", "kind", "severity", "detail")


@dataclass(frozen=True, eq=False, repr=False)
class Panel:
    """Every array is (sessions, stocks), and a row holds only what was known at that session's close.

    `close` and `adj_close` are both positive where a stock has a bar, and both NaN where it has none. The other
    prices and `volume` (in shares) are NaN wherever they are unknown, as in a file of closes alone.
    """

    dates: pd.DatetimeIndex  # ascending, without a time zone, in nanoseconds
    symbols: pd.Index  # ascending
    open: Floats
    high: Floats
    low: Floats
    close: Floats  # as traded; lots, limits and fees use it
    adj_close: Floats  # its ratios are total returns
    volume: Floats
    is_st: Flags  # the last known status
    member: Flags
    barred: Flags  # kept out of the universe by the data audit
    split: Floats | None = None  # new shares for each old one on the ex-date, else 1; None without a table
    dividend: Floats | None = None  # cash for each share after that day's split, else 0; None without a table
    sectors: pd.Series | None = None  # by symbol; empty text where unknown
    findings: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=list(FINDING_COLUMNS)))
    dated_membership: bool = False
    simulated: bool = False
    delisting_return: Floats | None = None  # the return after a stock's last bar, on that bar's row, else NaN
    market: Market | None = None  # what the prices were loaded as, if that was said
    read_as: tuple[str, ...] = ()  # for each header of the price files, what its columns were taken for
    other_names: pd.DataFrame | None = None  # permanent ids and earlier tickers, by which member lists may name a stock

    def __post_init__(self) -> None:
        for values in self._arrays().values():
            values.flags.writeable = False

    def __repr__(self) -> str:
        span = f", {self.dates[0]:%Y-%m-%d} to {self.dates[-1]:%Y-%m-%d}" if len(self.dates) else ""
        return f"Panel({len(self.symbols)} stocks, {len(self.dates)} sessions{span})"

    @property
    def traded(self) -> Flags:
        """True where there is a bar that has neither a volume of zero nor been carried through a suspension."""
        return self.screened.traded

    @cached_property
    def screened(self) -> Screened:
        """Which bars can be believed, and the prices that hold in place of the others."""
        return screen(self)

    @property
    def unconfirmed(self) -> Flags:
        """True where a close jumped too far to be believed until the next bar agrees."""
        return self.screened.unconfirmed

    @cached_property
    def quotes(self) -> Quotes:
        """The prices and corporate actions that accounts and the index use, worked out once for all of them."""
        # A copy, so that the two do not hold each other and the arrays are freed with the panel.
        return Quotes(replace(self), self.screened)

    @property
    def last_close(self) -> Floats:
        """The prices at which accounts value their shares: `last_adj_close` in the shares of each day."""
        return self.quotes.price

    @property
    def last_adj_close(self) -> Floats:
        """`adj_close`, with the last good price on a day whose bar is missing or unconfirmed.

        It is NaN before a stock's first bar, and takes a delisting return on the session after its last.
        """
        return self.screened.adjusted

    @cached_property
    def fingerprint(self) -> str:
        """A hash of every date, symbol, value and sector."""
        sectors = None if self.sectors is None else list(self.sectors)
        digest = hashlib.sha256(repr((list(self.symbols), sectors, list(self._arrays()))).encode())
        for values in (self.dates.to_numpy().view(np.int64), *self._arrays().values()):
            digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()

    def until(self, date: pd.Timestamp | str) -> Self:
        """What was known at the close of `date`."""
        last = pd.Timestamp(date)
        sessions = slice(0, int(self.dates.searchsorted(last, side="right")))
        is_later = self._finding_dates > last.to_datetime64()
        return self._take(sessions, slice(None), self.findings[~is_later] if is_later.any() else self.findings)

    def take(self, sessions: slice, stocks: Integers | slice = slice(None)) -> Self:
        """Some sessions of some stocks, both by position."""
        return self._take(sessions, stocks, self.findings)

    def good_bars(self, sessions: slice, stocks: Integers | slice = slice(None)) -> Self:
        """As `take`, with no bar where the close is unconfirmed."""
        taken, doubted = self.take(sessions, stocks), self.unconfirmed[sessions][:, stocks]
        if not doubted.any():
            return taken
        bars: dict[str, Any] = {name: np.where(doubted, np.nan, getattr(taken, name)) for name in BAR_COLUMNS}
        return replace(taken, **bars)

    def wide(self, field: str = "adj_close") -> pd.DataFrame:
        """One of the arrays, such as "close", "volume" or "last_adj_close", as a table of dates by symbols."""
        values = getattr(self, field, None)
        if not isinstance(values, np.ndarray):
            raise InputError(f"These prices have no array called {field!r}. Choose one of {', '.join(self._arrays())}.")
        return pd.DataFrame(values, self.dates, self.symbols, copy=False)

    def to_frame(self) -> pd.DataFrame:
        """One row for each bar: date, symbol and the `BAR_COLUMNS`."""
        rows, columns = np.nonzero(~np.isnan(self.close))
        bars = {name: getattr(self, name)[rows, columns] for name in BAR_COLUMNS}
        return pd.DataFrame({"date": self.dates[rows], "symbol": self.symbols[columns], **bars})

    def __getstate__(self) -> dict[str, Any]:
        """What was worked out from the arrays is quicker to work out again than to send to another process."""
        return {item.name: getattr(self, item.name) for item in fields(self)}

    @cached_property
    def _finding_dates(self) -> np.ndarray[Any, Any]:
        return pd.to_datetime(self.findings["date"]).to_numpy()

    def _take(self, sessions: slice, stocks: Integers | slice, findings: pd.DataFrame) -> Self:
        parts: dict[str, Any] = {
            name: values[sessions, stocks] if isinstance(stocks, slice) else values[sessions].take(stocks, axis=1)
            for name, values in self._arrays().items()
        }
        has_all_stocks = isinstance(stocks, slice) and stocks == slice(None)
        if not has_all_stocks:
            parts["symbols"] = self.symbols[stocks]
            parts["sectors"] = None if self.sectors is None else self.sectors.iloc[stocks]
        taken = replace(self, dates=self.dates[sessions], findings=findings, **parts)
        if has_all_stocks and not sessions.start and not sessions.step and "screened" in vars(self):
            # No row depends on a later one, so what is known of the first sessions still holds.
            vars(taken)["screened"] = self.screened.first(len(taken.dates))
        return taken

    def _arrays(self) -> dict[str, np.ndarray[Any, Any]]:
        named = ((item.name, getattr(self, item.name)) for item in fields(self))
        return {name: values for name, values in named if isinstance(values, np.ndarray)}
