"""Bringing stocks up to date with as few requests as will do, and what to make of each reply."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from ...support.progress import track
from .. import calendar
from ..findings import some_of
from . import vendor
from .companies import is_another_company, name_for_former
from .history import Reply, covers, extended, followed_by
from .sina_quotes import Quote, with_quote
from .sources import Source, source_for
from .store import Status, Store
from .vendor import DownloadError, EmptyReplyError, NotKnownError, ReplyError
from .wanted import RECENT, Wanted, is_complete, latest_session

_OVERLAP_BARS = 10
_FAILURES_IN_A_ROW = 3
_QUOTES_TRUSTED_FOR = pd.Timedelta(days=30)  # then the stock's history is fetched, and takes their place

log = logging.getLogger(__name__)


def stored_statuses(store: Store, wanted: Wanted) -> dict[str, Status]:
    return {symbol: status for symbol in wanted.symbols if (status := store.status(symbol))}


def update(store: Store, wanted: Wanted) -> dict[str, Status]:
    """Download what the store lacks, saving each stock as it arrives. Raises `DownloadError` if any failed."""
    statuses = stored_statuses(store, wanted)
    if not wanted.due(statuses):
        return statuses
    with store.writing():
        statuses = stored_statuses(store, wanted)  # another process may have done the work meanwhile
        by_source: dict[str, list[str]] = {}
        for symbol in wanted.due(statuses):
            by_source.setdefault(source_for(store.market, symbol).name, []).append(symbol)
        errors = []
        for symbols in by_source.values():
            try:
                _Download(store, wanted, statuses, source_for(store.market, symbols[0])).run(symbols)
            except DownloadError as error:  # the other vendor's stocks are still worth saving
                errors.append(error)
        if errors:
            raise errors[0]
    return statuses


class _Download:
    """One pass over one vendor's stocks that are due. It keeps `statuses` in step with the store."""

    def __init__(self, store: Store, wanted: Wanted, statuses: dict[str, Status], source: Source) -> None:
        self.store, self.wanted, self.statuses, self.source = store, wanted, statuses, source
        self.session = latest_session(store.market)
        self.previous = calendar.previous_session(store.market, self.session)
        self.published = self.session  # the last session in the vendor's histories
        self.failures: dict[str, str] = {}
        self._probed: dict[str, Reply] = {}

    def run(self, symbols: Sequence[str]) -> None:
        quotes = self._closing_quotes(symbols)
        left = [symbol for symbol in symbols if not self._add_quote(symbol, quotes.get(symbol))]
        if left:
            self._probe()
            self._fetch_histories([symbol for symbol in left if not self._put_off(symbol)])
        for symbol in left:
            if symbol not in self.failures:
                self._add_quote(symbol, quotes.get(symbol))
        if self.failures:
            raise self._error()

    # The day's bar from a batch of quotes

    def _closing_quotes(self, symbols: Sequence[str]) -> dict[str, Quote]:
        request = self.source.quotes
        if request is None or self.source.calendar != self.store.market.calendar:
            return {}
        try:
            return vendor.ask_once(lambda: request(symbols, self.session))
        except ReplyError as error:
            log.warning("Could not download %s's quotes: %s. Its histories are used instead.", self.source.name, error)
            return {}

    def _add_quote(self, symbol: str, quote: Quote | None) -> bool:
        """Bring the stock up to date from its quote, if that is all it lacks. Returns whether it was."""
        status = self.statuses.get(symbol)
        if quote is None or status is None or status.unknown or status.last_bar == self.session:
            return False
        if not is_complete(status, self.previous) or self._is_due_a_history(status):
            return False
        history = self.store.history(symbol)
        if not quote.volume:
            self._save(symbol, history, blank=False, quoted_after=status.quoted_after or self.previous)
            return True
        # Days without a bar are a suspension if quotes said so. Otherwise the vendor may only have been late.
        follows = status.last_bar == self.previous or status.quoted_after is not None
        longer = with_quote(history, quote, self.session) if follows else None
        if longer is not None:
            self._save(symbol, longer, blank=False, quoted_after=status.quoted_after or status.last_bar)
        return longer is not None

    def _is_due_a_history(self, status: Status) -> bool:
        return status.quoted_after is not None and self.session - status.quoted_after > _QUOTES_TRUSTED_FOR

    # Histories

    def _probe(self) -> None:
        """Learn from one stock whether the vendor's histories have the last session yet."""
        if self.store.market.calendar is None or self.source.calendar != self.store.market.calendar:
            return
        sure = self.source.sure_symbol
        try:
            reply = self._ask(sure, self.session - RECENT)
        except ReplyError:
            return  # the stocks' own replies will tell
        if self.source.whole_histories:
            self._probed[sure] = reply
        if _priced(reply).index[-1] == self.previous:
            self.published = self.previous

    def _put_off(self, symbol: str) -> bool:
        """Leave a stock for a later run if the vendor has nothing new for it yet. Returns whether it was left."""
        status = self.statuses.get(symbol)
        if self.published == self.session or status is None or not is_complete(status, self.published):
            return False
        if self._is_due_a_history(status):
            return False
        if status.asked_for < self.session:
            self._save(symbol, self.store.history(symbol), blank=True)
        return True

    def _fetch_histories(self, symbols: Sequence[str]) -> None:
        empty = []
        in_a_row = 0
        for position, symbol in enumerate(track(symbols, f"Downloading from {self.source.name}")):
            in_a_row += 1
            try:
                self._fetch(symbol)
                in_a_row = 0
            except EmptyReplyError:
                empty.append(symbol)
            except ReplyError as error:
                self.failures[symbol] = str(error)
            if in_a_row == _FAILURES_IN_A_ROW:
                self._check_vendor(left=[*empty, *symbols[position + 1 :]])
                in_a_row = 0
        self._look_for_delistings(empty)

    def _look_for_delistings(self, symbols: Sequence[str]) -> None:
        """A stock is unknown only if the vendor says so twice, and then has prices for another."""
        disowned = []
        for symbol in track(symbols, "Checking for delistings"):
            try:
                self._fetch(symbol)
            except ReplyError as error:
                if isinstance(error, NotKnownError if symbol in self.wanted.listed else EmptyReplyError):
                    disowned.append(symbol)
                else:
                    self.failures[symbol] = str(error)
                    self._check_vendor(left=symbols)
        if disowned:
            self._check_vendor(left=disowned)
        for symbol in disowned:
            self._save(symbol, self.store.history(symbol), unknown=True, blank=False)

    def _fetch(self, symbol: str) -> None:
        status, stored = self.statuses.get(symbol), self.store.history(symbol)
        confirmed = stored.loc[: status.quoted_after] if status else stored
        since = None if confirmed.empty or self.source.whole_histories else confirmed.index[-_OVERLAP_BARS:][0]
        reply = self._probed.pop(symbol, None) or self._ask(symbol, since)
        history = extended(confirmed, _priced(reply))
        if history is None and since is not None and _priced(reply).index[0] > confirmed.index[0]:
            reply = self._ask(symbol, None)
            history = extended(confirmed, _priced(reply))
        if history is None and status and is_another_company(confirmed, status.company, reply):
            self._set_aside(status, stored)
            stored = stored[:0]
        elif history is None and not covers(_priced(reply), confirmed):
            path = self.store.path(symbol)
            raise ReplyError(
                "the reply holds less than the store and differs from it; "
                f"if that lasts, move {path} to another folder and keep it"
            )
        self._keep(symbol, _priced(reply) if history is None else history, stored, reply)

    def _keep(self, symbol: str, history: pd.DataFrame, stored: pd.DataFrame, reply: Reply) -> None:
        """Save `history`, with any quoted bars in `stored` that the vendor's history has not reached."""
        whole = followed_by(history, stored)
        last_listed = self.session if self.published < self.session else reply.bars.index[-1]
        known_as = self.statuses[symbol].company if symbol in self.statuses else ""
        self._save(
            symbol,
            whole,
            unknown=False,
            blank=bool(whole.index[-1] < last_listed),
            company=known_as or reply.company,
            quoted_after=history.index[-1] if len(whole) > len(history) else None,
        )

    def _set_aside(self, status: Status, stored: pd.DataFrame) -> None:
        """Keep the bars of the company that had the symbol until now, which no vendor will send again."""
        name = name_for_former(status.symbol, stored.index[-1])
        if name in status.former_owners:  # an earlier company stopped in the same month
            name += f"-{len(status.former_owners) + 1}"
        self.store.save(replace(status, symbol=name, unknown=True, former_owners=()), stored)
        self.statuses[status.symbol] = replace(status, company="", former_owners=(*status.former_owners, name))

    def _ask(self, symbol: str, since: pd.Timestamp | None) -> Reply:
        """The vendor's reply, without any session that has not closed."""
        vendor.pause(self.source.pause_seconds)
        reply = vendor.ask(lambda: self.source.bars(symbol, since))
        reply = reply._replace(bars=reply.bars.loc[: self.session])
        if _priced(reply).empty:
            raise EmptyReplyError("no prices in the reply")
        return reply

    def _save(self, symbol: str, history: pd.DataFrame, **changes: Any) -> None:
        now, last_bar = calendar.current_time(), history.index[-1] if len(history) else None
        status = self.statuses.get(symbol) or Status(symbol, self.session, now, last_bar)
        status = replace(status, asked_for=self.session, asked_at=now, last_bar=last_bar, **changes)
        self.store.save(status, history)
        self.statuses[symbol] = status

    # Failures

    def _check_vendor(self, left: Sequence[str]) -> None:
        """Stop unless the vendor still has prices for a stock that it had them for before."""
        troubled = {*left, *self.failures}
        last_bars = {
            name: status.last_bar
            for name, status in self.statuses.items()
            if status.last_bar and not status.unknown and name not in troubled
            if source_for(self.store.market, name).name == self.source.name
        }
        witness = max(last_bars, key=last_bars.__getitem__, default=self.source.sure_symbol)
        try:
            self._ask(witness, last_bars.get(witness, self.session) - RECENT)
        except ReplyError as error:
            stopped = f"{self.source.name} is down or has banned this address ({error}), so the download stopped"
            raise self._error(f"{stopped}, with {some_of(left)} still to come." if left else f"{stopped}.") from None

    def _error(self, *opening: str) -> DownloadError:
        reasons = dict.fromkeys(self.failures.values())
        groups = {reason: [name for name, why in self.failures.items() if why == reason] for reason in reasons}
        lines = [f"Could not download {some_of(names)}: {reason}." for reason, names in groups.items()]
        advice = "What arrived is saved; run again later to fetch the rest. A ban can last for hours."
        return DownloadError("\n".join([*opening, *lines[:10], advice]))


def _priced(reply: Reply) -> pd.DataFrame:
    return reply.bars.dropna(subset="close")
