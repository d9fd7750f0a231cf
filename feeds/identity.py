"""One security is one stock, whatever tickers it has had and whoever else has had them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from .files.prices import Rows
from .files.stocks import Stocks
from .findings import Finding, some_of
from .markets.built_in import MarketLike
from .symbols import normalise_symbol

NAME_COLUMNS = ("name", "symbol", "is_id", "since", "first_bar")
_SAME_LISTING = pd.Timedelta(days=14)  # a ticker that trades again this soon under a new ISIN is the same stock


def name_securities(
    batches: Sequence[Rows], market: MarketLike
) -> tuple[list[Rows], pd.DataFrame | None, list[Finding]]:
    """Give all rows of a security one symbol: its latest ticker, with its id if a later security has that ticker too.

    Returns:
        The batches under those symbols; the `NAME_COLUMNS`, which give each ticker and id (`name`) with its stock, the
        day from which it had that name and its first day of all, or None without ids; and what was found.
    """
    with_ids = {at: _spans(rows, market) for at, rows in enumerate(batches) if rows.stocks.ids is not None}
    if not with_ids:
        return list(batches), None, []
    written = pd.concat(with_ids.values(), ignore_index=True)
    by_pair = written.groupby(["ticker", "id"])
    pairs = by_pair.agg(permanent=("permanent", "any"), first=("first", "min"), last=("last", "max")).reset_index()
    pairs["security"] = _securities(pairs)
    pairs["symbol"] = pairs["security"].map(_symbols(pairs))
    ends = np.cumsum([len(spans) for spans in with_ids.values()])
    symbols = np.split(pairs["symbol"].to_numpy()[by_pair.ngroup()], ends[:-1])
    renamed = list(batches)
    for at, names in zip(with_ids, symbols, strict=True):
        renamed[at] = replace(batches[at], stocks=Stocks(names.tolist(), batches[at].stocks.of_row))
    return renamed, _names(pairs), list(_findings(pairs))


def _spans(rows: Rows, market: MarketLike) -> pd.DataFrame:
    """The first and last day of each pair of ticker and id in one table."""
    stocks, days = rows.stocks, rows.days.view(np.int64)
    ids, of_row = np.array(stocks.ids), np.asarray(stocks.of_row)
    first, last = np.full(len(ids), days.max()), np.full(len(ids), days.min())
    np.minimum.at(first, of_row, days)
    np.maximum.at(last, of_row, days)
    return pd.DataFrame(
        {
            "ticker": [normalise_symbol(ticker, market) for ticker in stocks.symbols],
            "id": ids,
            "permanent": (ids != "") & stocks.ids_are_permanent,
            "first": first.view("datetime64[D]"),
            "last": last.view("datetime64[D]"),
        }
    )


def _securities(pairs: pd.DataFrame) -> list[int]:
    """A number for each pair, shared by the pairs that are one security."""
    parent = list(range(len(pairs)))

    def root(at: int) -> int:
        while parent[at] != at:
            at = parent[at]
        return at

    for key in ("id", "ticker"):
        ordered = pairs[pairs[key] != ""].sort_values([key, "first"]).reset_index().to_dict("records")
        for earlier, later in pairwise(ordered):
            if earlier[key] != later[key]:
                continue
            gap = later["first"] - earlier["last"]
            follows_on = gap > pd.Timedelta(0)
            if key == "id":  # an ISIN under two tickers at once is two listings
                same = later["permanent"] or follows_on
            elif earlier["id"] and later["id"]:
                same = not later["permanent"] and follows_on and gap <= _SAME_LISTING
            else:
                same = gap <= _SAME_LISTING
            if same:
                parent[root(later["index"])] = root(earlier["index"])
    return [root(at) for at in range(len(pairs))]


def _symbols(pairs: pd.DataFrame) -> pd.Series:
    """Each security's symbol, by its number."""
    in_order = pairs.sort_values(["last", "id"], ascending=[True, False])
    latest = in_order.replace("", None).groupby("security")[["ticker", "id", "last"]].last().fillna("")
    latest = latest.sort_values(["last", "id"], ascending=[True, False])
    tickers = latest["ticker"].where(latest["ticker"] != "", latest["id"])
    taken_later = tickers.duplicated(keep="last")
    suffixes = latest["id"].where(latest["id"] != "", latest["last"].dt.strftime("%Y%m"))
    return tickers.where(~taken_later, tickers + "-" + suffixes)


def _names(pairs: pd.DataFrame) -> pd.DataFrame:
    pairs = pairs.assign(first_bar=pairs.groupby("symbol")["first"].transform("min"))
    both = pd.concat([pairs.assign(name=pairs[key], is_id=key == "id") for key in ("ticker", "id")])
    named = both[both["name"] != ""].groupby(["name", "symbol", "is_id"])
    return named.agg(since=("first", "min"), first_bar=("first_bar", "min")).reset_index()[list(NAME_COLUMNS)]


def _findings(pairs: pd.DataFrame) -> Iterable[Finding]:
    named = pairs[pairs["ticker"] != ""].drop_duplicates(["ticker", "symbol"])
    earlier = named[named["symbol"].duplicated(keep=False) & (named["ticker"] != named["symbol"])]
    if len(earlier):
        changes = some_of(earlier["ticker"] + " is in " + earlier["symbol"])
        yield Finding("identity", "note", f"A security whose ticker changed is one stock, under its latest: {changes}.")
    if len(shared := named[named["ticker"].duplicated(keep=False)].sort_values(["ticker", "symbol"])):
        detail = f"Securities that have had the same ticker are kept apart: {some_of(shared['symbol'].unique(), 10)}."
        yield Finding("identity", "note", detail)
