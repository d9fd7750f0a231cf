"""An account's SQLite file: making, locking and upgrading it, and reading and writing its tables."""

import json
import secrets
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from ...support.errors import ClusterpickError, InputError
from ...support.files import atomic_path
from .schema import FORMAT_VERSION, upgrade

ACCOUNT_FILE = "account.sqlite"
_DATE_COLUMNS = ("date", "as_of", "first_day", "since")


class Database:
    """Names of tables and columns come from this package alone. Every value is a bound parameter."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's writes are kept, or none. Inside another transaction, they last only if that one does."""
        self.execute("SAVEPOINT step")
        try:
            yield
        except BaseException:
            if self._connection.in_transaction:  # SQLite has rolled back by itself if the disk is full
                self.execute("ROLLBACK TO step")
                self.execute("RELEASE step")
            raise
        self.execute("RELEASE step")

    def execute(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self._connection.execute(statement, values)

    def value(self, query: str, *values: object) -> Any:
        """The first cell of the query's first row, or None if it has no rows."""
        row = self.execute(query, *values).fetchone()
        return None if row is None else row[0]

    def table(self, name: str, clause: str = "ORDER BY rowid", *values: object) -> pd.DataFrame:
        cursor = self.execute(f"SELECT * FROM {name} {clause}", *values)
        table = pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])
        for column in _DATE_COLUMNS:
            if column in table:
                table[column] = to_dates(table[column].tolist())
        return table

    def insert(self, name: str, /, **row: object) -> None:
        """Add one row, in place of any that has the same primary key."""
        self.execute(f"INSERT OR REPLACE {_into(name, list(row))}", *row.values())

    def add(self, name: str, table: pd.DataFrame) -> None:
        columns = [
            (values.dt.strftime("%Y-%m-%d") if column in _DATE_COLUMNS else values).tolist()
            for column, values in table.items()
        ]
        self._connection.executemany(f"INSERT {_into(name, list(table.columns))}", zip(*columns, strict=True))

    def overwrite(self, name: str, table: pd.DataFrame) -> None:
        self.execute(f"DELETE FROM {name}")
        self.add(name, table)


def to_dates(days: list[Any]) -> pd.DatetimeIndex:
    """From ISO text; NaT for a cell without any."""
    return pd.DatetimeIndex(np.array([day if isinstance(day, str) else "NaT" for day in days], "datetime64[ns]"))


def rows_of(table: pd.DataFrame) -> list[Any]:
    """Each row as a named tuple, with its label as `Index`."""
    return list(table.itertuples())


def to_text(day: Any) -> str:
    """A date or a Timestamp as the file holds it."""
    return f"{day:%Y-%m-%d}"


def create_database(folder: Path, options: Mapping[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        if (folder / ACCOUNT_FILE).exists():
            raise InputError(f"{folder} already holds an account, which was left as it is. Choose another folder.")
        with atomic_path(folder / ACCOUNT_FILE) as draft, closing(_connect(draft)) as connection:
            upgrade(connection, 0)
            Database(connection).insert("account", id=secrets.token_hex(8), options=json.dumps(options))


@contextmanager
def open_database(folder: Path, *, copy: bool = False) -> Iterator[Database]:
    """The account in `folder`, locked against other commands. A `copy` is in memory, and needs no lock."""
    path = folder / ACCOUNT_FILE
    if not path.is_file():
        raise InputError(f"There is no account in {folder}. Open one with `clusterpick paper init {folder}`.")
    lock = nullcontext() if copy else _locked(folder)
    try:
        with lock, closing(_copy_in_memory(path) if copy else _connect(path)) as connection:
            _bring_up_to_date(connection, path, keep_old_file=not copy)
            yield Database(connection)
    except sqlite3.DatabaseError as error:
        raise ClusterpickError(f"Cannot use {path}: {error}. If it is damaged, restore it from a backup.") from None


def _bring_up_to_date(connection: sqlite3.Connection, path: Path, *, keep_old_file: bool) -> None:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer clusterpick (format {version}). Upgrade to open it.")
    if version < 1:
        raise sqlite3.DatabaseError("it holds no account")
    if version < FORMAT_VERSION:
        if keep_old_file:
            with atomic_path(path.with_suffix(f".format-{version}.sqlite")) as draft:
                shutil.copyfile(path, draft)
        upgrade(connection, version)


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=30, isolation_level=None)


def _copy_in_memory(path: Path) -> sqlite3.Connection:
    memory = _connect(":memory:")
    with closing(_connect(path)) as connection:
        connection.backup(memory)
    return memory


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system releases the lock when its process dies, so a killed command blocks nothing."""
    try:
        held = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise ClusterpickError(
            f"Another run is working on {folder}, so this one did nothing. Try again when it has finished."
        ) from None
    with held:
        yield


def _into(name: str, columns: list[str]) -> str:
    return f"INTO {name} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
