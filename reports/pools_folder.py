"""The folder of one date's clusters and pools."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..feeds.panel import Panel
from ..signals.ranking import Signal, elbows_to_frame, pool_table
from ..strategies.settings import TradingSettings
from ..support.files import write_text
from ..support.folders import new_run_folder
from ..support.tables import write_csv
from .pages.pools import draw_pools, pools_section
from .statistics.listings import audit_records, audit_table, pool_sizes, stock_sectors, with_data_facts


def write_pools(
    panel: Panel, signal: Signal, settings: TradingSettings, out: Path, *, facts: Mapping[str, Any], config: str
) -> None:
    """`facts` go into ``run.json``, and `config` is the text of ``config.toml``."""
    facts, audit = with_data_facts(facts, panel), audit_table(panel)
    signals, elbow = signal.to_frame(), elbows_to_frame([signal])
    section = pools_section(pool_sizes([signal], settings), signals, stock_sectors(panel), elbow, settings)
    with new_run_folder(out, {**facts, "audit": audit_records(audit)}) as draft:
        write_csv(signals, draft / "signals.csv")
        write_csv(pool_table(signal, settings.thresholds, settings.direction), draft / "pools.csv")
        if elbow is not None:
            write_csv(elbow, draft / "elbow.csv")
        write_text(draft / "config.toml", config)
        write_text(draft / "index.html", draw_pools(section, signals, audit, settings, facts))
