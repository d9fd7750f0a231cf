"""The page of ``pools``: one date's buy list first, then every other stock."""

import pandas as pd

from ..labels import counted
from .heading import provenance_table, signal_options
from .kit import Columns, columns_table, decimal, first_rows, percent, plain, render, whole
from .stocks import StockTables, first_level, sizes_section, stocks_section

_SHARES: Columns = {
    "book": ("Book", plain),
    "symbol": ("Stock", plain),
    "weight": ("Target weight", percent),
    "shares": ("Shares", whole),
    "price": ("Price", decimal),
    "value": ("Value", whole),
}
_INELIGIBLE: Columns = {"symbol": ("Stock", plain), "reason": ("Why not", plain)}
_DOUBTS: Columns = {"date": ("Date", plain), "symbol": ("Stock", plain), "detail": ("Finding", plain)}


def draw_pools(tables: StockTables, as_of: pd.Timestamp, audit: pd.DataFrame, shares: pd.DataFrame | None) -> str:
    """The page. `shares` is the table of ``pools --cash``, in which a pick with 0 shares was unaffordable."""
    description, signals, ineligible = tables.description, tables.signals, tables.ineligible
    doubts = audit[(audit["severity"] == "doubtful") & audit["symbol"].isin(signals["symbol"])]
    counts = f"{counted(len(signals), 'stock')} in {counted(signals['cluster'].nunique(), 'cluster')}"
    books = {} if shares is None else dict(list(shares.groupby("book", sort=False)))
    of_the_buy_list = [book for book in books if str(book).endswith(f"_{first_level(tables.pools)}")]
    return render(
        "pools.html",
        title=f"{description.title}: pools on {as_of:%Y-%m-%d}",
        subtitle=" · ".join([counts, tables.direction, *signal_options(description)]),
        labels=description.labels,
        stocks=stocks_section(tables, csv=["pools.csv", "signals.csv"], opens_on="buy"),
        shares={
            book: columns_table(rows.drop(columns="book"), _SHARES, csv="shares.csv") for book, rows in books.items()
        },
        first_book=next(iter(of_the_buy_list or books), None),
        has_sell_books=any(str(book).startswith("sell_") for book in books),
        unaffordable={book: list(rows["symbol"][rows["shares"] == 0]) for book, rows in books.items()},
        ineligible=columns_table(ineligible, _INELIGIBLE, csv="ineligible.csv") if len(ineligible) else None,
        sizes=sizes_section(tables, pools_csv="pools.csv", elbow_csv="elbow.csv"),
        doubts=first_rows(doubts.sort_values("date", ascending=False), _DOUBTS, "audit.csv"),
        provenance=provenance_table(description),
    )
