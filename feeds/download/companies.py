"""Telling apart the companies that have had one symbol. A vendor serves only the one that has it today."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..findings import Finding
from ..markets.record import LONGEST_HOLIDAY
from .history import Reply
from .store import Status, Store
from .wanted import traded_recently

_DAYS_TO_COMPARE = 10
_SAME_MOVE = 0.001  # besides what rounding to a cent can do
_STILL_HELD_FOR = pd.Timedelta(days=62)  # an account closes out a stock that has stopped within this time
_COMMON_WORDS = frozenset(
    "the of and inc incorporated corp corporation co company companies ltd limited plc lp nv sa ag holding holdings "  # noqa: SIM905
    "group class international financial technologies technology energy resources systems trust".split()
)


@dataclass(frozen=True)
class Companies:
    """The stocks of a panel, one for each company."""

    stored_as: dict[str, str]  # the store's symbol for each of the panel's
    spells: pd.DataFrame  # under the panel's symbols
    findings: list[Finding]


def is_another_company(stored: pd.DataFrame, stored_name: str, reply: Reply) -> bool:
    """Whether a history that does not join the stored one is another company's, and not the same one restated.

    A restatement changes the level of the prices, and leaves most of their daily moves as they were.
    """
    if stored.empty:
        return False
    bars = reply.bars.dropna(subset="close")
    shared = stored.index.intersection(bars.index)
    if len(shared) < _DAYS_TO_COMPARE:
        begins_much_later = bars.index[0] - stored.index[-1] > LONGEST_HOLIDAY
        return begins_much_later or names_agree(stored_name, reply.company) is False
    closes = np.stack([stored.loc[shared, "close"], bars.loc[shared, "close"]])
    old_moves, new_moves = np.diff(np.log(closes))
    rounding = (0.01 / closes[:, 1:]).sum(axis=0)
    return bool(np.mean(np.abs(old_moves - new_moves) <= _SAME_MOVE + rounding) < 0.5)


def name_for_former(symbol: str, last_day: pd.Timestamp) -> str:
    """The symbol of a company that lost its own to another, such as ``BBT-201912``."""
    return f"{symbol}-{last_day:%Y%m}"


def names_agree(one: str, other: str) -> bool | None:
    """Whether two names share a telling word, their beginning or their initials. None if either is unknown."""
    first, second = _telling_words(one), _telling_words(other)
    if not first or not second:
        return None
    if any(len(word) > 1 for word in set(first) & set(second)):
        return True
    spellings = [("".join(words), "".join(word[0] for word in words)) for words in (first, second)]
    (first_joined, first_initials), (second_joined, second_initials) = spellings
    same_beginning = first_joined[:5] == second_joined[:5]
    return same_beginning or first_joined == second_initials or second_joined == first_initials


def sort_out(
    store: Store,
    spells: pd.DataFrame,
    statuses: Mapping[str, Status],
    *,
    held: Collection[str],
    delisted: Collection[str],
    is_current: bool,
) -> Companies:
    """Give each spell (symbol, start, end, name) to the company that had its symbol at the time.

    `held` stocks need prices whether or not they are members. The `delisted` symbols are listed as having left the
    vendor. `is_current` says that a spell without an end means the company that has the symbol today.
    """
    stored_as = {symbol: symbol for symbol in statuses}
    suspects = {symbol for symbol, status in statuses.items() if status.former_owners}
    strangers = _is_a_strangers(spells, statuses, delisted)
    suspects |= set(spells["symbol"][strangers])
    is_suspect = spells["symbol"].isin(suspects)
    parts, findings = [spells[~is_suspect]], []
    for symbol in sorted(suspects):
        status, own = statuses[symbol], spells[spells["symbol"] == symbol]
        formers = [former for name in status.former_owners if (former := store.status(name))]
        if formers:
            is_held = symbol in held and status.asked_for - _last_bar(formers[-1]) <= _STILL_HELD_FOR
            own, owners, finding = _share_out(own, status, formers, is_current=is_current, is_held=is_held)
        else:
            own, owners, finding = _without_strangers(own, status, strangers[own.index])
        del stored_as[symbol]
        stored_as |= owners
        parts.append(own)
        findings.append(Finding("reused", "doubtful", finding, symbol))
    return Companies(stored_as, pd.concat(parts).sort_index(kind="stable"), findings)


def _share_out(
    spells: pd.DataFrame, status: Status, formers: list[Status], *, is_current: bool, is_held: bool
) -> tuple[pd.DataFrame, dict[str, str], str]:
    """Spells go to the stored company that was trading when they began. The latest one in use keeps the symbol."""
    symbol, handed_over = status.symbol, _last_bar(formers[-1]) + pd.Timedelta(days=1)
    last_bars = pd.DatetimeIndex([_last_bar(former) for former in formers])
    owners = np.array([*(former.symbol for former in formers), symbol])
    spells = spells.assign(symbol=owners[last_bars.searchsorted(spells["start"].fillna(last_bars[0]))])
    if is_current:
        passed_on = spells["end"].isna() & (spells["symbol"] != symbol)
        later = spells[passed_on].assign(symbol=symbol, start=handed_over)
        spells = pd.concat([spells.assign(end=spells["end"].mask(passed_on, handed_over)), later])
    if is_held:
        spells = spells[spells["symbol"] != symbol]
    in_use = [str(owner) for owner in owners if owner in set(spells["symbol"])]
    if is_held and formers[-1].symbol not in in_use:
        in_use.append(formers[-1].symbol)
    *earlier, latest = in_use or [symbol]
    finding = f"{symbol} passed to another company after {_last_bar(formers[-1]):%Y-%m-%d}. "
    if latest != symbol:
        finding += "The stored company is used; to use the new one, give it a later start in --members."
    else:
        finding += f"The earlier one is called {earlier[-1]}." if earlier else "The new one is used."
    return spells.replace({"symbol": {latest: symbol}}), {symbol: latest} | {name: name for name in earlier}, finding


def _is_a_strangers(spells: pd.DataFrame, statuses: Mapping[str, Status], delisted: Collection[str]) -> pd.Series:
    """For each spell, whether it has ended and the vendor's prices are evidently those of another company."""
    has_ended = spells["end"].notna()
    members_today = set(spells["symbol"][~has_ended])

    def is_evident(symbol: str, name: str) -> bool:
        status = statuses[symbol]
        agrees = names_agree(name, status.company)
        if agrees is not None:
            return not agrees
        return symbol in delisted and symbol not in members_today and traded_recently(status) and not status.unknown

    return has_ended & np.array(list(map(is_evident, spells["symbol"], spells["name"], strict=True)), bool)


def _without_strangers(
    spells: pd.DataFrame, status: Status, is_stranger: pd.Series
) -> tuple[pd.DataFrame, dict[str, str], str]:
    """Leave the spells of a company that has lost its symbol without prices."""
    symbol = status.symbol
    last = spells[is_stranger].sort_values("end").iloc[-1]
    finding = (
        f"The vendor's {symbol} is {status.company or 'another company'}, and not {last['name'] or 'the one'} that "
        f"was a member until {last['end']:%Y-%m-%d}. That member has no prices."
    )
    if is_stranger.all():
        return spells, {}, finding
    unpriced = spells["symbol"].mask(is_stranger, name_for_former(symbol, last["end"]))
    return spells.assign(symbol=unpriced), {symbol: symbol}, finding


def _last_bar(status: Status) -> pd.Timestamp:
    return status.last_bar or status.asked_for


def _telling_words(name: str) -> list[str]:
    words = re.findall(r"\w+", re.sub(r"[.'’&]", "", name.lower()))
    return [word for word in words if word not in _COMMON_WORDS]
