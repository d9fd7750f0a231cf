"""``clusterpick data check``."""

from pathlib import Path

from pydantic import Field
lazy import pandas as pd

from ...feeds.settings import DataSettings
from ...support.errors import InputError
from ..console import say
lazy from ...support.tables import write_csv
lazy from ..data import Data

SHOWN_OF_EACH_KIND = 10


class CheckSettings(DataSettings):
    export: Path | None = Field(default=None, description="A CSV file in which to write the bars as they were read.")
    findings: Path | None = Field(default=None, description="A CSV file in which to write every finding.")


def command(settings: CheckSettings) -> None:
    """Audit prices: gaps, stale prices, impossible bars, jumps and too little history."""
    _protect_inputs(settings)
    data = Data(settings, {})
    panel, index = data.panel(), data.index()
    bars = panel.to_frame()
    say(f"Read {len(bars):,} bars of {len(panel.symbols):,} stocks, {_span(panel.dates)}.")
    if index is not None:
        say(f"Read the index {index.name}, {_span(index.index)}.")
    if panel.read_as:
        say("\nColumns")
    for line in panel.read_as:
        say(f"  {line}")
    _show_findings(panel.findings)
    for table, path in ((bars, settings.export), (panel.findings, settings.findings)):
        if path:
            write_csv(table, path)
            say(f"Wrote {path}")


def _protect_inputs(settings: CheckSettings) -> None:
    inputs = [path.resolve() for path in (settings.prices, settings.members, settings.sectors, settings.index) if path]
    for option, path in (("--export", settings.export), ("--findings", settings.findings)):
        if path and any(path.resolve().is_relative_to(source) for source in inputs):
            raise InputError(f"{option} {path} would change the data being read. Write it somewhere else.")
        if path and path.is_dir():
            raise InputError(f"{option} takes the name of a file, and {path} is a folder.")
        inputs += [path.resolve()] if path else []


def _span(dates: pd.Index) -> str:
    return f"{len(dates):,} sessions" + (f" from {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}" if len(dates) else "")


def _show_findings(findings: pd.DataFrame) -> None:
    headings = {"wrong": "Wrong, and kept out", "doubtful": "Doubtful, and left in", "note": "Notes"}
    dated = findings.assign(date=findings["date"].dt.strftime("%Y-%m-%d").fillna(""))
    for severity, heading in headings.items():
        found = dated[dated["severity"] == severity]
        if len(found):
            say(f"\n{heading}: {len(found):,}")
        for kind, rows in found.groupby("kind"):
            for row in rows.head(SHOWN_OF_EACH_KIND).to_dict("records"):
                place = " ".join(filter(None, (str(kind), row["symbol"], row["date"])))
                say(f"  {place}: {row['detail']}")
            if len(rows) > SHOWN_OF_EACH_KIND:
                say(f"  {kind}: {len(rows) - SHOWN_OF_EACH_KIND:,} more; --findings FILE.csv writes them all.")
