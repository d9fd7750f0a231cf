"""The broker's state in an account's file: the one at the last close, and the earlier ones that a replay needs."""

import json
from dataclasses import asdict
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from ..engine.state import BrokerState
from .database import Database

# The fields that have a column of their own, in the order of the columns. All others are in the column `more`.
_ACCOUNT_FIELDS = ("session", "cash", "rebalanced", "margin_called")
_STOCK_FIELDS = ("symbol", "shares", "order", "waiting", "price", "factor", "idle")


def read_state(database: Database) -> BrokerState | None:
    """The account at its last close, or None before its first signal."""
    row = database.execute(f"SELECT {', '.join(_ACCOUNT_FIELDS)}, more FROM account").fetchone()
    account = _from_row(row, _ACCOUNT_FIELDS)
    if account["session"] is None:
        return None
    stocks = [_from_row(row, _STOCK_FIELDS) for row in database.execute("SELECT * FROM stocks ORDER BY symbol")]
    return _state_reader().validate_python(account | {"stocks": stocks})


def write_state(database: Database, state: BrokerState) -> None:
    account = json.loads(_to_json(state))
    database.execute("DELETE FROM stocks")
    for stock in account.pop("stocks"):
        database.execute("INSERT INTO stocks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *_to_row(stock, _STOCK_FIELDS))
    update = "UPDATE account SET session = ?, cash = ?, rebalanced = ?, margin_called = ?, more = ?"
    database.execute(update, *_to_row(account, _ACCOUNT_FIELDS))


def write_snapshot(database: Database, state: BrokerState) -> None:
    """Keep `state` as the last word on its session, with the number of actions that it includes."""
    actions = database.value("SELECT count(*) FROM actions")
    database.insert("snapshots", session=str(state.session), actions=actions, state=_to_json(state))


def read_snapshot(database: Database, before: str) -> tuple[BrokerState, int] | None:
    """The latest snapshot from before that day, and its number of actions."""
    query = "SELECT state, actions FROM snapshots WHERE session < ? ORDER BY session DESC LIMIT 1"
    row = database.execute(query, before).fetchone()
    return None if row is None else (_state_reader().validate_python(json.loads(row[0])), row[1])


def _to_json(state: BrokerState) -> str:
    return json.dumps(asdict(state), default=str)


def _to_row(fields: dict[str, Any], columns: tuple[str, ...]) -> list[Any]:
    more = {name: value for name, value in fields.items() if name not in columns}
    return [*(fields[name] for name in columns), json.dumps(more)]


def _from_row(row: tuple[Any, ...], columns: tuple[str, ...]) -> dict[str, Any]:
    *cells, more = row
    fields: dict[str, Any] = dict(zip(columns, cells, strict=True)) | json.loads(more or "{}")
    return fields


@cache
def _state_reader() -> TypeAdapter[BrokerState]:
    return TypeAdapter(BrokerState)
