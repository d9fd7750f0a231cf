"""The folder of one date's clusters and pools."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from ..feeds.panel import Panel
from ..signals.books.book import Book
from ..signals.books.target import Target
from ..signals.cluster_names import name_clusters
from ..signals.ranking import Signal, elbows_to_frame
from ..support.files import write_text
from ..support.folders import new_run_folder
from ..support.tables import write_csv
from .description import Description
from .pages.pools import draw_pools
from .pages.stocks import StockTables
from .statistics.listings import audit_records, audit_table, list_pools, stock_sectors


def write_pools(
    panel: Panel,
    signal: Signal,
    books: Sequence[Book],
    targets: Mapping[str, Target],
    out: Path | str,
    *,
    table: pd.DataFrame,
    ineligible: pd.DataFrame,
    shares: pd.DataFrame | None,
    description: Description,
    config: str,
) -> Path:
    """Make `out` the folder of `signal`, as `write_run` does.

    `targets` holds each book's target by name, `table` is ``pools.csv``, and `config` the text of ``config.toml``.
    """
    elbow, audit = elbows_to_frame([signal]), audit_table(panel)
    pools, members = list_pools([signal], signal.symbols, books, {name: [target] for name, target in targets.items()})
    tables = StockTables(
        description=description,
        direction=description.settings["direction"],
        signals=signal.to_frame(),
        pools=pools,
        pool_members=members,
        stocks=stock_sectors(panel),
        elbow=pd.DataFrame() if elbow is None else elbow,
        clusters=name_clusters([signal], panel.sectors),
        ineligible=ineligible,
    )
    files = {"signals": tables.signals, "pools": table, "clusters": tables.clusters}
    files |= {"ineligible": ineligible, "audit": audit}
    files |= {name: rows for name, rows in (("elbow", elbow), ("shares", shares)) if rows is not None}
    with new_run_folder(Path(out), description.to_manifest() | {"audit": audit_records(audit)}) as new:
        for name, rows in files.items():
            write_csv(rows, new.draft / f"{name}.csv")
        write_text(new.draft / "config.toml", config)
        write_text(new.draft / "index.html", draw_pools(tables, signal.as_of, audit, shares))
    return new.folder
