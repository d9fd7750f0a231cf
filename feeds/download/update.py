"""Bringing stocks up to date: which to ask for, at what pace, and what to make of each reply."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from ...support.errors import InputError
from ...support.progress import track
from .. import calendar
from ..findings import some_of
from ..limits import MAX_STOCKS
from ..settings import Market
from . import vendor
from .history import covers, extended
from .sina import sina_bars
from .store import Status, Store
from .vendor import DownloadError, EmptyReplyError, NotKnownError, ReplyError
from .yahoo import yahoo_bars

_SETTLING = pd.Timedelta(minutes=15)  # closing prices are published after the bell
_OVERLAP_BARS = 10
_FAILURES_IN_A_ROW = 3
_RECENT = pd.Timedelta(days=15)  # longer than any holiday
_LATE_BAR_WAIT = pd.Timedelta(hours=1)
_DELISTED_WAIT = pd.Timedelta(days=30)
_SYMBOL = re.compile(r"[A-Z0-9^][A-Z0-9.=&-]{0,19}")


@dataclass(frozen=True)
class Source:
    name: str
    bars: Callable[[str, pd.Timestamp | None], pd.DataFrame]
    pause_seconds: float
    sure_symbol: str  # one that it knows whenever it works


YAHOO = Source("Yahoo", yahoo_bars, 0.5, "SPY")
SINA = Source("Sina", sina_bars, 1.0, "600519.SH")


@dataclass(frozen=True)
class Wanted:
    symbols: Sequence[str]
    through: pd.Timestamp  # a closed session
    listed: Collection[str] = ()  # those that are thought to trade today

    def __post_init__(self) -> None:
        if len(self.symbols) > MAX_STOCKS:
            raise InputError(f"{len(self.symbols):,} stocks are too many to download; the limit is {MAX_STOCKS:,}.")
        if odd := [repr(symbol[:40]) for symbol in self.symbols if not _SYMBOL.fullmatch(symbol)]:
            raise InputError(f"Cannot download {some_of(odd)}: a symbol looks like AAPL, BRK.B, SAP.DE or 600519.SH.")

    def is_behind(self, status: Status) -> bool:
        """Whether a session has closed since the vendor was asked. A delisted stock is asked for once a month."""
        delisted = status.unknown and not _traded_recently(status) and status.symbol not in self.listed
        return self.through > (status.asked_for + _DELISTED_WAIT if delisted else status.asked_for)

    def is_late(self, status: Status) -> bool:
        """Whether the last bar is missing from a stock that was trading: it is suspended, or the vendor is slow."""
        stopped = status.last_bar is not None and status.last_bar < self.through
        return stopped and _traded_recently(status) and not status.unknown

    def is_unpublished(self, market: Market, statuses: Mapping[str, Status]) -> bool:
        """Whether most stocks are late. In the market "other" that may be a holiday."""
        trading = [status for status in statuses.values() if _traded_recently(status) and not status.unknown]
        return market != "other" and 2 * sum(map(self.is_late, trading)) > len(trading)

    def check_published(self, market: Market, statuses: Mapping[str, Status]) -> None:
        if self.is_unpublished(market, statuses):
            raise DownloadError(
                f"The vendor had no prices for {self.through:%Y-%m-%d} yet for most of the stocks. "
                "Download again later, or end on an earlier day."
            )


def settled_session(market: Market) -> pd.Timestamp:
    """The last session whose bars are final."""
    return calendar.last_closed_session(market, calendar.current_time() - _SETTLING)


def stored_statuses(store: Store, wanted: Wanted) -> dict[str, Status]:
    return {symbol: status for symbol in wanted.symbols if (status := store.status(symbol))}


def update(store: Store, wanted: Wanted) -> dict[str, Status]:
    """Download what the store lacks, saving each stock as it arrives. Raises `DownloadError` if any failed."""
    statuses = stored_statuses(store, wanted)
    if _due(store.market, wanted, statuses):
        with store.writing():
            statuses = stored_statuses(store, wanted)  # another process may have done the work meanwhile
            _Download(store, wanted, statuses).run(_due(store.market, wanted, statuses))
    wanted.check_published(store.market, statuses)
    return statuses


def _traded_recently(status: Status) -> bool:
    return status.last_bar is not None and status.asked_for - status.last_bar <= _RECENT


def _due(market: Market, wanted: Wanted, statuses: Mapping[str, Status]) -> list[str]:
    slow, long_ago = wanted.is_unpublished(market, statuses), calendar.current_time() - _LATE_BAR_WAIT

    def is_due(status: Status) -> bool:
        overdue = wanted.is_late(status) and (slow or status.blank or status.asked_at < long_ago)
        return overdue or wanted.is_behind(status)

    return [symbol for symbol in wanted.symbols if symbol not in statuses or is_due(statuses[symbol])]


def _source(symbol: str) -> Source:
    return SINA if re.fullmatch(r"\d{6}\.(SH|SZ|BJ)", symbol) else YAHOO


@dataclass
class _Download:
    """One pass over the stocks that are due. It keeps `statuses` in step with the store."""

    store: Store
    wanted: Wanted
    statuses: dict[str, Status]
    failures: dict[str, str] = field(default_factory=dict)

    def run(self, symbols: Sequence[str]) -> None:
        doubtful = []
        in_a_row = 0
        for position, symbol in enumerate(track(symbols, "Downloading")):
            in_a_row += 1
            try:
                self._fetch(symbol)
                in_a_row = 0
            except EmptyReplyError:
                doubtful.append(symbol)
            except ReplyError as error:
                self.failures[symbol] = str(error)
            if in_a_row == _FAILURES_IN_A_ROW:
                self._check_vendor(symbol, left=[*doubtful, *symbols[position + 1 :]])
                in_a_row = 0
        for position, symbol in enumerate(track(doubtful, "Checking for delistings")):
            self._second_try(symbol, left=doubtful[position:])
        if self.failures:
            raise self._error()

    def _second_try(self, symbol: str, left: Sequence[str]) -> None:
        """A stock is unknown only if the vendor says so twice, and then has prices for another."""
        try:
            self._fetch(symbol)
        except ReplyError as error:
            disowned = NotKnownError if symbol in self.wanted.listed else EmptyReplyError
            if isinstance(error, disowned):
                self._check_vendor(symbol, left)
                self._save(symbol, self.store.history(symbol), settled_session(self.store.market), unknown=True)
            else:
                self.failures[symbol] = str(error)

    def _fetch(self, symbol: str) -> None:
        session, stored = settled_session(self.store.market), self.store.history(symbol)
        since = stored.index[-_OVERLAP_BARS:][0] if len(stored) else None
        reply, blank = self._ask(symbol, since, session)
        history = extended(stored, reply)
        if history is None and since is not None and reply.index[0] > stored.index[0]:
            reply, blank = self._ask(symbol, None, session)
            history = extended(stored, reply)
        if history is None and not covers(reply, stored):
            path = self.store.path(symbol)
            raise ReplyError(f"the reply holds less than the store and differs from it; to accept it, delete {path}")
        self._save(symbol, reply if history is None else history, session, blank=blank)

    def _ask(self, symbol: str, since: pd.Timestamp | None, session: pd.Timestamp) -> tuple[pd.DataFrame, bool]:
        """The bars up to `session`, and whether the last of those days came without prices."""
        source = _source(symbol)
        vendor.pause(source.pause_seconds)
        closed = vendor.ask(lambda: source.bars(symbol, since)).loc[:session]
        bars = closed.dropna(subset="close")
        if bars.empty:
            raise EmptyReplyError("no prices in the reply")
        return bars, bool(bars.index[-1] < closed.index[-1])

    def _save(self, symbol: str, history: pd.DataFrame, session: pd.Timestamp, **flags: bool) -> None:
        status = Status(symbol, session, calendar.current_time(), history.index[-1] if len(history) else None, **flags)
        self.store.save(status, history)
        self.statuses[symbol] = status

    def _check_vendor(self, symbol: str, left: Sequence[str]) -> None:
        """Stop unless the source of `symbol` still has prices for a stock that it had them for before."""
        source, session = _source(symbol), settled_session(self.store.market)
        troubled = {*left, *self.failures}
        last_bars = {
            name: status.last_bar
            for name, status in self.statuses.items()
            if status.last_bar and not status.unknown and name not in troubled and _source(name) is source
        }
        witness = max(last_bars, key=last_bars.__getitem__, default=source.sure_symbol)
        try:
            self._ask(witness, last_bars.get(witness, session) - _RECENT, session)
        except ReplyError as error:
            stopped = f"{source.name} is down or has banned this address ({error}), so the download stopped"
            raise self._error(f"{stopped}, with {some_of(left)} still to come." if left else f"{stopped}.") from None

    def _error(self, *opening: str) -> DownloadError:
        reasons = dict.fromkeys(self.failures.values())
        groups = {reason: [name for name, why in self.failures.items() if why == reason] for reason in reasons}
        lines = [f"Could not download {some_of(names)}: {reason}." for reason, names in groups.items()]
        advice = "What arrived is saved; run again later to fetch the rest. A ban can last for hours."
        return DownloadError("\n".join([*opening, *lines[:10], advice]))
