"""The part of a run folder that says where a paper account stands: the files under ``account/``."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from ..support.files import write_text
from ..support.tables import read_csv, write_csv
lazy from ..strategies.paper.status import PaperStatus

FOLDER = "account"
_FIGURES = Path(FOLDER, "account.json")
_TEXT = ("symbol", "side", "status", "reason", "pool", "option", "old", "new")


@dataclass(frozen=True, eq=False)
class AccountReport:
    """Each table is a CSV file of the same name."""

    figures: Mapping[str, Any]
    """The fields of `PaperStatus` that are not tables, as JSON holds them."""
    positions: pd.DataFrame
    orders: pd.DataFrame
    fill_costs: pd.DataFrame
    changes: pd.DataFrame
    signal: pd.DataFrame
    """The latest signal's rows of ``signals.csv``, with each stock's `pool` and target `weight`."""
    values: pd.DataFrame
    """date, value, flow, profit, return, equal_weight: each marked session. A `flow` is money moved in or out."""


_TABLES = [field.name for field in fields(AccountReport) if field.name != "figures"]


def account_report(status: PaperStatus, signal: pd.DataFrame, values: pd.DataFrame) -> AccountReport:
    """`values` is indexed by date."""
    known = {field.name: getattr(status, field.name) for field in fields(status)}
    tables = {name: table for name, table in known.items() if isinstance(table, pd.DataFrame)}
    figures = json.dumps({name: value for name, value in known.items() if name not in tables}, default=str)
    return AccountReport(json.loads(figures), **tables, signal=signal, values=values.reset_index())


def write_account(account: AccountReport, folder: Path) -> None:
    write_text(folder / _FIGURES, json.dumps(account.figures, indent=2, ensure_ascii=False) + "\n")
    for name in _TABLES:
        write_csv(getattr(account, name), folder / FOLDER / f"{name}.csv")


def load_account(folder: Path) -> AccountReport | None:
    """What `write_account` saved in the run folder, or None if the run is not a paper account's."""
    if not (folder / _FIGURES).exists():
        return None
    paths = {name: folder / FOLDER / f"{name}.csv" for name in _TABLES}
    tables = {name: read_csv(path, text=_TEXT, dates=("date", "as_of", "since")) for name, path in paths.items()}
    return AccountReport(json.loads((folder / _FIGURES).read_bytes()), **tables)
