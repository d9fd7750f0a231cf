"""``clusterpick pools``."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from ...feeds.settings import DataSettings
from ...signals.settings import SignalSettings
from ...strategies.settings import TradingSettings
from ..console import say, show_audit, show_table
from ..settings import Day, OutputSettings, WorkSettings, config_text

if TYPE_CHECKING:
    import pandas as pd

    from ...feeds.panel import Panel
    from ...signals.ranking import Signal
    from ..data import Data


class PoolsSettings(DataSettings, SignalSettings, TradingSettings, WorkSettings, OutputSettings):
    as_of: Day | None = Field(default=None, description="The signal's date; else the last session.")


def pools(**options: Any) -> "pd.DataFrame":
    """One date's rows of ``signals.csv``, with a column for each threshold that says ``buy``, ``sell`` or nothing.

    The keywords are the command's options, and data may be passed in memory, as to `backtest`.
    """
    from ...signals.ranking import pool_table
    from ..data import Data, take_tables

    tables = take_tables(options)
    settings = PoolsSettings(**options)
    _, signal = _run_and_write(settings, Data(settings, tables), settings.out and settings.destination("pools"))
    return pool_table(signal, settings.thresholds, settings.direction)


def command(settings: PoolsSettings) -> None:
    """Show one date's clusters and pools, and write signals.csv."""
    import pandas as pd

    from ...signals.selection import select_pools
    from ..data import Data

    out = settings.destination("pools")
    panel, signal = _run_and_write(settings, Data(settings, {}), out)
    say(f"{len(signal.symbols)} stocks in {len(set(signal.cluster))} clusters at the close of {signal.as_of:%Y-%m-%d}.")
    chosen = {level: select_pools(signal.score, level, settings.direction) for level in sorted(settings.thresholds)}
    sizes = [(level, pool.buy.sum(), pool.sell.sum()) for level, pool in chosen.items()]
    show_table(pd.DataFrame(sizes, columns=["Threshold", "To buy", "To sell"]))
    level, narrowest = chosen.popitem()
    for side, pool in (("buy", narrowest.buy), ("sell", narrowest.sell)):
        say(textwrap.fill(f"To {side} at {level}: {' '.join(signal.symbols[pool]) or 'none'}", 100, max_lines=5))
    show_audit(panel.findings)
    say(f"Wrote {out / 'signals.csv'}; open {out / 'index.html'}")


def _run_and_write(settings: PoolsSettings, data: "Data", out: Path | None) -> tuple["Panel", "Signal"]:
    from ...reports.pools_folder import write_pools
    from ...signals.cache import open_cache
    from ...signals.walk_forward import signal_as_of
    from ...support.workers import on_scheduler
    from ..data import history_start
    from ..facts import run_facts

    with on_scheduler(settings.scheduler):
        panel = data.panel(history_start(settings, settings.as_of), settings.as_of)
        day = settings.as_of or panel.dates[-1].date()
        settings, panel = settings.model_copy(update={"as_of": day}), panel.until(str(day))
        signal = signal_as_of(panel, day, settings, cache=open_cache(settings.cache))
        facts = run_facts(panel, settings)
    if out:
        write_pools(panel, signal, settings, out, facts=facts, config=config_text(settings))
    return panel, signal
