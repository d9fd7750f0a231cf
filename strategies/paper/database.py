"""An account's SQLite file. Rows about past sessions are only ever added, and a day reads only the latest."""

import json
import secrets
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import astuple, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from ...signals.ranking import SIGNAL_COLUMNS, Signal, signals_from_frame
from ...signals.schedule import Rebalance
from ...support.errors import ClusterpickError, InputError
from ...support.files import atomic_path
from ..engine.state import BrokerState, StockState

FORMAT_VERSION = 1
ACCOUNT_FILE = "account.sqlite"

# NUMERIC keeps whole shares as integers. Dates are ISO text.
_SCHEMA = f"""
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE account (id TEXT, options TEXT, session TEXT, cash REAL, rebalanced TEXT, margin_called INTEGER);
CREATE TABLE stocks (
    symbol TEXT, shares REAL, unfilled REAL, waiting INTEGER, price REAL, factor REAL, idle INTEGER
);
CREATE TABLE pending (symbol TEXT, side TEXT, shares NUMERIC, price REAL, waiting INTEGER);
CREATE TABLE rebalances (as_of TEXT PRIMARY KEY, first_day TEXT, refit INTEGER, elbow TEXT);
CREATE TABLE signals (
    as_of TEXT, symbol TEXT, cluster INTEGER, observed_return REAL, cluster_return REAL, score REAL, rank INTEGER,
    PRIMARY KEY (as_of, symbol)
) WITHOUT ROWID;
CREATE TABLE orders (
    date TEXT, symbol TEXT, side TEXT, ordered NUMERIC, filled NUMERIC, price REAL, fees REAL, reason TEXT
);
CREATE TABLE holdings (date TEXT, symbol TEXT, shares NUMERIC, price REAL, value REAL, weight REAL);
CREATE TABLE actions (date TEXT, symbol TEXT, kind TEXT, shares NUMERIC, cash REAL);
CREATE TABLE daily (
    date TEXT PRIMARY KEY, value REAL, cash REAL, long REAL, short REAL, traded REAL, costs REAL, equal_weight REAL
);
CREATE TABLE tickets (
    session TEXT, client_id TEXT, round INTEGER, opens INTEGER, symbol TEXT, shares INTEGER, status TEXT,
    filled NUMERIC, price REAL, note TEXT, PRIMARY KEY (session, client_id)
);
CREATE TABLE others (symbol TEXT PRIMARY KEY, shares REAL);
"""
_DATES = ("date", "as_of", "first_day")


class Ledger:
    """Names of tables and columns come from this package alone; every value is a bound parameter."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.execute, self._connection = connection.execute, connection
        self.id, options = self.execute("SELECT id, options FROM account").fetchone()
        self.options: dict[str, Any] = json.loads(options)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("BEGIN")
        with self._connection:
            yield

    def table(self, name: str, clause: str = "", *values: object) -> pd.DataFrame:
        cursor = self.execute(f"SELECT * FROM {name} {clause}", values)
        table = pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])
        for column in table.columns.intersection(list(_DATES)):
            table[column] = _dates(table[column].tolist())
        return table

    def add(self, name: str, table: pd.DataFrame) -> None:
        columns = [
            (values.dt.strftime("%Y-%m-%d") if column in _DATES else values).tolist()
            for column, values in table.items()
        ]
        insert = f"INSERT INTO {name} ({', '.join(table.columns)}) VALUES ({', '.join('?' * len(columns))})"
        self._connection.executemany(insert, zip(*columns, strict=True))

    def overwrite(self, name: str, table: pd.DataFrame) -> None:
        self.execute(f"DELETE FROM {name}")
        self.add(name, table)

    def save_options(self, **options: object) -> None:
        self.options |= options
        self.execute("UPDATE account SET options = ?", [json.dumps(self.options)])

    def state(self) -> BrokerState | None:
        """The account at its last close, or None before its first signal."""
        query = "SELECT session, cash, rebalanced, margin_called FROM account"
        session, cash, rebalanced, margin_called = self.execute(query).fetchone()
        if session is None:
            return None
        stocks = (StockState(*row) for row in self.execute("SELECT * FROM stocks ORDER BY symbol"))
        return BrokerState(
            date.fromisoformat(session),
            cash,
            tuple(replace(stock, waiting=bool(stock.waiting)) for stock in stocks),
            rebalanced and date.fromisoformat(rebalanced),
            bool(margin_called),
        )

    def save_state(self, state: BrokerState) -> None:
        self.execute(
            "UPDATE account SET session = ?, cash = ?, rebalanced = ?, margin_called = ?",
            (str(state.session), state.cash, state.rebalanced and str(state.rebalanced), state.margin_called),
        )
        self.execute("DELETE FROM stocks")
        rows = (astuple(stock)[:7] for stock in state.stocks)
        self._connection.executemany("INSERT INTO stocks VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def sessions(self) -> pd.DatetimeIndex:
        """The first signal's session, and each one that has been marked since."""
        query = "SELECT * FROM (SELECT as_of FROM rebalances ORDER BY as_of LIMIT 1) UNION ALL SELECT date FROM daily"
        return _dates(sorted(day for (day,) in self.execute(query)))

    def rebalances(self, latest: int = -1, *, refits: bool = False) -> list[Rebalance]:
        """All of them, or so many of the `latest`; oldest first."""
        query = "SELECT as_of, first_day, refit FROM rebalances WHERE refit >= ? ORDER BY as_of DESC LIMIT ?"
        rows = self.execute(query, (refits, latest)).fetchall()
        return [Rebalance(pd.Timestamp(as_of), pd.Timestamp(day), bool(refit)) for as_of, day, refit in rows[::-1]]

    def signal(self, rebalance: Rebalance) -> Signal:
        day = f"{rebalance.as_of:%Y-%m-%d}"
        found = signals_from_frame(self.table("signals", "WHERE as_of = ?", day))
        if not found:  # no stock was eligible
            return Signal.from_returns(rebalance.as_of, pd.Index([], dtype=str), np.empty(0, np.int64), np.empty(0))
        (elbow,) = self.execute("SELECT elbow FROM rebalances WHERE as_of = ?", [day]).fetchone()
        return replace(found[0], elbow=elbow and np.array(json.loads(elbow)))

    def add_signal(self, rebalance: Rebalance, signal: Signal) -> None:
        elbow = None if signal.elbow is None else json.dumps(signal.elbow.tolist())
        days = f"{rebalance.as_of:%Y-%m-%d}", f"{rebalance.first_day:%Y-%m-%d}"
        self.execute("INSERT INTO rebalances VALUES (?, ?, ?, ?)", (*days, rebalance.refit, elbow))
        self.add("signals", signal.to_frame()[list(SIGNAL_COLUMNS)])


def create_ledger(folder: Path, options: Mapping[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with _only_run(folder):
        if (folder / ACCOUNT_FILE).exists():
            raise InputError(f"{folder} already holds an account, which was left as it is. Choose another folder.")
        with atomic_path(folder / ACCOUNT_FILE) as draft, closing(sqlite3.connect(draft)) as connection, connection:
            connection.executescript(_SCHEMA)
            row = secrets.token_hex(8), json.dumps(options)
            connection.execute("INSERT INTO account (id, options) VALUES (?, ?)", row)


@contextmanager
def open_ledger(folder: Path, *, copy: bool = False) -> Iterator[Ledger]:
    """The account in `folder`, locked against other runs. A `copy` is in memory, and needs no lock."""
    path = folder / ACCOUNT_FILE
    if not path.is_file():
        raise InputError(f"There is no account in {folder}. Open one with `clusterpick paper init {folder}`.")
    try:
        with nullcontext() if copy else _only_run(folder), closing(_connect(path, copy=copy)) as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer clusterpick (format {version}). Upgrade to open it.")
            yield Ledger(connection)
    except sqlite3.DatabaseError as error:
        raise ClusterpickError(f"Cannot use {path}: {error}. If it is damaged, restore it from a backup.") from None


def _connect(path: Path, *, copy: bool) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=30, isolation_level=None)
    if not copy:
        return connection
    with closing(connection):
        memory = sqlite3.connect(":memory:", isolation_level=None)
        connection.backup(memory)
        return memory


@contextmanager
def _only_run(folder: Path) -> Iterator[None]:
    """The system releases the lock when its process dies, so a killed run blocks nothing."""
    try:
        held = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise ClusterpickError(f"Another run is working on {folder}, so this one did nothing.") from None
    with held:
        yield


def _dates(days: list[str]) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.array(days, "datetime64[ns]"))
