"""What member and sector files have in common: a column that names each stock."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from ...support.errors import InputError
from ..findings import some_of
from ..limits import MAX_STOCKS, refuse_above
from ..markets.built_in import MarketLike
from ..symbols import normalise_symbol
from .names import Vocabulary, find_roles
from .numbers import distinct, holds_flags
from .stocks import read_ids
from .table import Table


def list_roles(table: Table, vocabulary: Vocabulary, usual: Sequence[str]) -> dict[str, int]:
    """The position of each role's column. Symbols or permanent ids are among them."""
    if not len(table):
        raise InputError(f"{table.source} has no rows. It needs the columns {', '.join(usual)}.")
    if not table.labels:
        raise InputError(f"{table.source} has no header that names its columns. Label them {', '.join(usual)}.")
    roles = {role: at[0] for role, at in find_roles(table.labels, vocabulary).items()}
    if roles.keys() & {"symbol", "permanent_id"}:
        return roles
    unlabelled = [at for at, label in enumerate(table.labels) if label in ("", "0")]
    if "member" in roles and not holds_flags(table.columns[roles["member"]]):
        roles["symbol"] = roles.pop("member")
    elif stand_ins := [roles[role] for role in ("name", "index") if role in roles] or unlabelled:
        roles["symbol"] = stand_ins[0]
    else:
        raise InputError(f"{table.source} has no symbol column among {some_of(table.labels, 12)}. Label it symbol.")
    return roles


def spelled_stocks(
    table: Table, roles: Mapping[str, int], market: MarketLike, *, lists_in_cells: bool = False
) -> pd.DataFrame:
    """The column symbol, and id if the table has ids, indexed by row. Blank rows and repeated headers are left out.

    Where there are only ids, they are the symbols too. With `lists_in_cells`, a cell may name many stocks.
    """
    at = roles["symbol"] if "symbol" in roles else roles["permanent_id"]
    texts, rows = distinct(table.columns[at]) if "symbol" in roles else read_ids(table, roles)
    header = table.labels[at] if table.labels else None
    cells = [_listed(text) if lists_in_cells else [text] for text in texts]
    written = {symbol for cell in cells for symbol in cell} - {"", header}
    refuse_above(5 * MAX_STOCKS, len(written), "stocks", table.source)
    spelling = {symbol: normalise_symbol(symbol, market) for symbol in written}
    spelled = pd.Series([[spelling[symbol] for symbol in cell if symbol in spelling] for cell in cells], dtype=object)
    stocks = spelled.take(rows).reset_index(drop=True).explode().dropna().astype(str).to_frame("symbol")
    if "permanent_id" in roles:
        ids, of_row = read_ids(table, roles)
        nameless = pd.DataFrame({"symbol": pd.Series(ids).take(of_row).to_numpy()})
        nameless = nameless[(nameless["symbol"] != "") & (pd.Series(texts).take(rows).to_numpy() == "")]
        stocks = pd.concat([stocks, nameless]).sort_index()
        stocks["id"] = pd.Series(ids).take(of_row[stocks.index]).to_numpy()
    return stocks


def _listed(cell: str) -> list[str]:
    return re.findall(r"[^,;\s\[\]'\"]+", cell) if re.search("[,;]", cell) else [cell]
