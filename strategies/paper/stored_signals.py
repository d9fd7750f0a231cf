"""An account's signals, and the targets that it traded towards, in its file."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.sparse import csr_array

from ...signals.books.allocator import Allocator
from ...signals.books.book import Holdings
from ...signals.books.target import Target, targets_from_frame, targets_to_frame
from ...signals.ranking import Signal, signals_from_frame
from ...signals.schedule import Rebalance
from ...signals.settings import SignalSettings
from .account import PaperAccount
from .database import Database, to_text


def read_rebalances(database: Database, latest: int = -1, *, refits: bool = False) -> list[Rebalance]:
    """All of them, or so many of the `latest`, oldest first. With `refits`, only those that fitted clusters."""
    query = "SELECT as_of, first_day, refit FROM rebalances WHERE refit >= ? ORDER BY as_of DESC LIMIT ?"
    rows = database.execute(query, refits, latest).fetchall()
    return [Rebalance(pd.Timestamp(as_of), pd.Timestamp(day), bool(refit)) for as_of, day, refit in reversed(rows)]


def current_rebalances(database: Database) -> list[Rebalance]:
    """The latest rebalance and, until a session has followed it, the one before, whose stocks the index holds."""
    rebalances = read_rebalances(database, 2)
    if rebalances and to_text(rebalances[-1].as_of) < database.value("SELECT session FROM account"):
        return rebalances[-1:]
    return rebalances


def read_signal(account: PaperAccount, as_of: pd.Timestamp) -> Signal:
    """The signal of that close, without its baskets and settings."""
    database, day = account.database, to_text(as_of)
    rows = database.table("signals", "WHERE as_of = ?", day)
    if rows.empty:  # no stock was eligible
        return Signal.from_returns(as_of, pd.Index([], dtype=str), np.empty(0, np.int64), np.empty(0))
    if rows["volatility"].isna().all():
        rows = rows.drop(columns="volatility")
    elbow, observed_from = database.execute(
        "SELECT elbow, observed_from FROM rebalances WHERE as_of = ?", day
    ).fetchone()
    return replace(
        signals_from_frame(rows)[0],
        elbow=None if elbow is None else np.array(json.loads(elbow)),
        observed_from=None if observed_from is None else pd.Timestamp(observed_from),
    )


def read_whole_signal(account: PaperAccount, as_of: pd.Timestamp) -> Signal:
    """The signal of that close as it was made, with its baskets and settings."""
    signal = read_signal(account, as_of)
    settings = SignalSettings(**account.settings_after(as_of).values_of(SignalSettings))
    peers = account.database.table("peers", "WHERE as_of = ?", to_text(as_of))
    return replace(signal, settings=settings, baskets=None if peers.empty else _baskets(peers, signal.symbols))


def add_signal(database: Database, rebalance: Rebalance, signal: Signal) -> None:
    database.insert(
        "rebalances",
        as_of=to_text(rebalance.as_of),
        first_day=to_text(rebalance.first_day),
        refit=rebalance.refit,
        elbow=None if signal.elbow is None else json.dumps(signal.elbow.tolist()),
        observed_from=None if signal.observed_from is None else to_text(signal.observed_from),
        traded=False,
    )
    database.add("signals", signal.to_frame().assign(volatility=signal.volatility))
    if signal.baskets is not None:
        weights = signal.baskets.tocoo()
        columns = {"symbol": signal.symbols[weights.row], "peer": signal.symbols[weights.col], "weight": weights.data}
        database.add("peers", pd.DataFrame({"as_of": signal.as_of, **columns}))


def save_target(database: Database, target: Target) -> None:
    day = to_text(target.as_of)
    database.execute("DELETE FROM targets WHERE as_of = ?", day)
    database.add("targets", targets_to_frame([target]))
    database.execute("UPDATE rebalances SET traded = 1 WHERE as_of = ?", day)


def earlier_targets(account: PaperAccount, as_of: pd.Timestamp, count: int) -> list[Target]:
    """The last `count` targets that were traded before that close, oldest first."""
    query = "SELECT as_of FROM rebalances WHERE as_of < ? AND traded IS NOT 0 ORDER BY as_of DESC LIMIT ?"
    days = account.database.execute(query, to_text(as_of), count).fetchall()
    return read_targets(account, [read_signal(account, pd.Timestamp(day)) for (day,) in reversed(days)])


def read_targets(account: PaperAccount, signals: Sequence[Signal]) -> list[Target]:
    """The target of each signal. After a signal that was missed, the account still held the target before it."""
    targets: list[Target] = []
    for signal in signals:
        day = to_text(signal.as_of)
        traded = account.database.value("SELECT traded FROM rebalances WHERE as_of = ?", day)
        if traded is None:  # format 1 stored no targets, but each followed from its signal alone
            settings = account.settings_after(signal.as_of)
            targets.append(Allocator(settings.book, settings).allocate(signal, Holdings()))
        elif not traded and targets:
            targets.append(replace(targets[-1].aligned(signal), as_of=signal.as_of, unaffordable=()))
        else:
            targets += targets_from_frame(account.database.table("targets", "WHERE as_of = ?", day), [signal])
    return targets


def _baskets(peers: pd.DataFrame, symbols: pd.Index) -> Any:
    positions = symbols.get_indexer(pd.Index(peers["symbol"])), symbols.get_indexer(pd.Index(peers["peer"]))
    return csr_array((peers["weight"].to_numpy(float), positions), shape=(len(symbols), len(symbols)))
