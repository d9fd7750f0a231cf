"""One market's downloads on disk: a Parquet file for each stock and for each list.

Every file carries its own format version and state, and is replaced whole. So readers need no lock, and a writer
can be killed at any moment.
"""

import hashlib
import json
import logging
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import platformdirs
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from ...support.errors import InputError
from ...support.files import atomic_path
from ..markets.built_in import MarketLike, find_market
from .history import COLUMNS

FORMAT_VERSION = 1
_NOTES = ("company", "quoted_after", "former_owners")  # the fields of `Status` that a file may lack
_TIMES = ("asked_for", "asked_at", "last_bar", "quoted_after")
_BARS_IN_A_GROUP = 1024  # a window is read without the decades before it

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Status:
    """What the vendor last said about a stock."""

    symbol: str
    asked_for: pd.Timestamp  # the last closed session at the time
    asked_at: pd.Timestamp  # in UTC
    last_bar: pd.Timestamp | None
    unknown: bool = False  # the vendor has no prices under this symbol, though it once may have had
    blank: bool = False  # the vendor had no prices for `asked_for` yet
    company: str = ""  # the first name that the vendor gave it
    quoted_after: pd.Timestamp | None = None  # the bars after this day came from closing quotes, not from a history
    former_owners: tuple[str, ...] = ()  # where the companies that had this symbol before are stored, oldest first


class Store:
    def __init__(self, market: MarketLike, root: Path | str | None = None) -> None:
        self.market = find_market(market)
        root = root or platformdirs.user_data_path("clusterpick", appauthor=False) / "store"
        self.folder = Path(root).expanduser() / self.market.name

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Wait for any other writer. Taking turns also keeps two processes from doubling the pace of requests."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / ".lock")
        try:
            lock.acquire(timeout=1)
        except Timeout:
            log.warning("Waiting for another download into %s.", self.folder)
            lock.acquire()
        try:
            for draft in self.folder.glob("*/.*.parquet.*.tmp"):  # left by a killed writer
                draft.unlink()
            yield
        finally:
            lock.release()

    def path(self, symbol: str) -> Path:
        """The hash keeps apart what a file system would not: letter case, punctuation and device names."""
        readable = re.sub(r"[^A-Za-z0-9]", "_", symbol)[:20]
        return self.folder / "bars" / f"{readable}-{hashlib.sha256(symbol.encode()).hexdigest()[:12]}.parquet"

    def symbols(self) -> list[str]:
        """The vendor's symbols that have bars."""
        statuses = [_read_status(path) for path in self.folder.glob("bars/[!.]*.parquet")]
        former_owners = {name for status in statuses for name in status.former_owners}
        return sorted({status.symbol for status in statuses if status.last_bar} - former_owners)

    def status(self, symbol: str) -> Status | None:
        path = self.path(symbol)
        return _read_status(path) if path.exists() else None

    def history(self, symbol: str) -> pd.DataFrame:
        """A stock's whole history, which may be empty."""
        if not self.path(symbol).exists():
            return pd.DataFrame(columns=list(COLUMNS), index=pd.DatetimeIndex([]), dtype=float)
        with _opened(self.path(symbol)) as (file, _):
            history: pd.DataFrame = file.read().to_pandas().set_index("date")
        return history

    def save(self, status: Status, history: pd.DataFrame) -> None:
        dates = pd.DatetimeIndex(history.index).as_unit("ns")
        table = pa.table({"date": dates.to_numpy(), **{name: history[name].to_numpy(float) for name in COLUMNS}})
        fields = asdict(status)
        notes = {name: fields.pop(name) for name in _NOTES}
        state = {"status": fields, "notes": notes, "groups": list(dates[::_BARS_IN_A_GROUP].strftime("%Y-%m-%d"))}
        _write(self.path(status.symbol), table, state, group=_BARS_IN_A_GROUP)

    def bars(self, symbols: Sequence[str], first: pd.Timestamp, last: pd.Timestamp) -> pd.DataFrame:
        """A long table of the stored bars from `first` to `last`, with `adj_close` in place of the factor."""
        days = f"{first:%Y-%m-%d}", f"{last:%Y-%m-%d}"
        tables = []
        for symbol in symbols:
            with _opened(self.path(symbol)) as (file, state):
                begin, end = (bisect_right(state["groups"], day) for day in days)
                tables.append(file.read_row_groups(range(max(begin - 1, 0), end), use_threads=False))
        table = pa.concat_tables(tables)
        dates = table["date"].to_numpy()
        wanted = (dates >= first.to_datetime64()) & (dates <= last.to_datetime64())
        columns = {name: table[name].to_numpy()[wanted] for name in table.column_names}
        columns["adj_close"] = columns["close"] * columns.pop("factor")
        stock = np.repeat(np.arange(len(symbols)), [len(part) for part in tables])[wanted]
        return pd.DataFrame({"symbol": pd.Categorical.from_codes(stock, pd.Index(symbols)), **columns}, copy=False)

    def copies(self, name: str) -> tuple[pd.DataFrame, pd.Timestamp] | None:
        """Every version of a list, each with the date it was `fetched`, and the last session it was asked for."""
        path = self.folder / "lists" / f"{name}.parquet"
        if not path.exists():
            return None
        with _opened(path) as (file, state):
            return file.read().to_pandas(), pd.Timestamp(state["asked_for"])

    def save_copies(self, name: str, copies: pd.DataFrame, asked_for: pd.Timestamp) -> None:
        table = pa.Table.from_pandas(copies, preserve_index=False)
        _write(self.folder / "lists" / f"{name}.parquet", table, {"asked_for": asked_for})


def _read_status(path: Path) -> Status:
    with _opened(path) as (_, state):
        status = state["status"] | state.get("notes", {})
        status |= {name: pd.Timestamp(status[name]) for name in _TIMES if status.get(name)}
        status["former_owners"] = tuple(status.get("former_owners", ()))
        return Status(**status)


def _write(path: Path, table: pa.Table, state: dict[str, Any], *, group: int | None = None) -> None:
    layout = {"compression": "lz4", "store_schema": False, "write_statistics": False, "use_dictionary": ["symbol"]}
    with atomic_path(path) as draft, pq.ParquetWriter(draft, table.schema, write_page_checksum=True, **layout) as file:
        file.write_table(table, row_group_size=group)
        file.add_key_value_metadata({"clusterpick": json.dumps({"format": FORMAT_VERSION, **state}, default=str)})


@contextmanager
def _opened(path: Path) -> Iterator[tuple[pq.ParquetFile, dict[str, Any]]]:
    with pa.OSFile(str(path)) as source:
        try:
            file = pq.ParquetFile(source, pre_buffer=False, page_checksum_verification=True)
            state = json.loads(file.metadata.metadata[b"clusterpick"])
            if state["format"] <= FORMAT_VERSION:
                yield file, state
                return
        except OSError, ValueError, LookupError, TypeError:
            raise InputError(f"{path} is damaged. Delete it, and it will be downloaded again.") from None
    raise InputError(f"{path} was written by a newer clusterpick (format {state['format']}). Upgrade to read it.")
