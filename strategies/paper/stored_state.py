"""The broker's state in an account's file: the one at the last close, and the earlier ones that a replay needs."""

import json
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import Any

from pydantic import TypeAdapter

from ..engine.state import BrokerState
from .database import Database

# The fields that have a column of their own, in the order of the columns. All others are in the column `more`.
_ACCOUNT_FIELDS = ("session", "cash", "rebalanced", "margin_called")
_STOCK_FIELDS = ("symbol", "shares", "order", "waiting", "price", "factor", "idle")
_KEEP_EVERY_SNAPSHOT_FOR = timedelta(days=10)


def read_state(database: Database) -> BrokerState | None:
    """The account at its last close, or None before its first signal."""
    account = database.execute(f"SELECT {', '.join(_ACCOUNT_FIELDS)}, more FROM account").fetchone()
    if account[0] is None:
        return None
    return _state_of(account, tuple(database.execute("SELECT * FROM stocks ORDER BY symbol")))


def write_state(database: Database, state: BrokerState) -> None:
    database.execute("DELETE FROM stocks")
    for stock in state.stocks:
        database.execute("INSERT INTO stocks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *_to_row(vars(stock), _STOCK_FIELDS))
    account = {name: value for name, value in vars(state).items() if name != "stocks"}
    update = "UPDATE account SET session = ?, cash = ?, rebalanced = ?, margin_called = ?, more = ?"
    database.execute(update, *_to_row(account, _ACCOUNT_FIELDS))


def write_snapshot(database: Database, state: BrokerState) -> None:
    """Keep `state` as the last word on its session, with the number of actions that it includes.

    To save space, older sessions keep only their dates, apart from the first of each month.
    """
    actions = database.value("SELECT count(*) FROM actions")
    database.insert("snapshots", session=str(state.session), actions=actions, state=_to_json(state))
    database.execute(
        "UPDATE snapshots SET state = NULL WHERE session < ? AND state IS NOT NULL "
        "AND session NOT IN (SELECT min(session) FROM snapshots GROUP BY substr(session, 1, 7))",
        str(state.session - _KEEP_EVERY_SNAPSHOT_FOR),
    )


def read_snapshot(database: Database, before: str) -> tuple[BrokerState, int]:
    """The latest snapshot from before that day, and its number of actions. The day must be after the first one's."""
    query = "SELECT state, actions FROM snapshots WHERE session < ? AND state IS NOT NULL ORDER BY session DESC LIMIT 1"
    state, actions = database.execute(query, before).fetchone()
    return _state_reader().validate_python(json.loads(state)), actions


@lru_cache(maxsize=1)  # a run reads the same state many times
def _state_of(account: tuple[Any, ...], stocks: tuple[tuple[Any, ...], ...]) -> BrokerState:
    fields = _from_row(account, _ACCOUNT_FIELDS) | {"stocks": [_from_row(row, _STOCK_FIELDS) for row in stocks]}
    return _state_reader().validate_python(fields)


def _to_json(value: Any) -> str:
    return json.dumps(value, default=lambda part: part.isoformat() if isinstance(part, date) else vars(part))


def _to_row(fields: dict[str, Any], columns: tuple[str, ...]) -> list[Any]:
    more = {name: value for name, value in fields.items() if name not in columns}
    cells = [fields[name].isoformat() if isinstance(fields[name], date) else fields[name] for name in columns]
    return [*cells, _to_json(more)]


def _from_row(row: tuple[Any, ...], columns: tuple[str, ...]) -> dict[str, Any]:
    *cells, more = row
    fields: dict[str, Any] = dict(zip(columns, cells, strict=True)) | json.loads(more or "{}")
    return fields


@cache
def _state_reader() -> TypeAdapter[BrokerState]:
    return TypeAdapter(BrokerState)
