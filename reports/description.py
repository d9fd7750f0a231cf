"""How a result was made, and what must be said beside it. It is saved in ``run.json``."""

import platform
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import date
from functools import cache
from importlib.metadata import version
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any, Self

import pandas as pd

from ..feeds.markets.built_in import find_market
from ..feeds.markets.settings import MarketSettings
from ..feeds.panel import FINDING_COLUMNS, Panel
from .labels import audit_labels, make_labels, option_labels, source_labels

_LIBRARIES = ("clusterpick", "backtrader", "numpy", "pandas", "quantstats", "scikit-learn", "scipy", "torch")
_SIMULATED = "Simulated market"


@dataclass(frozen=True)
class Description:
    """The settings and labels of a backtest, a study or one date's pools."""

    command: str = "backtest"
    market: str = "other"
    title: str = "Your market"
    """The market's name for a heading, such as ``S&P 500``."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """What a reader must know before trusting any figure: a short name, and its explanation."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Every option that decides the result, as the plain values of a config file."""
    seed: int = 0
    versions: Mapping[str, str] = field(default_factory=dict)
    data_hash: str = ""
    simulated: bool = False
    dated_membership: bool = False
    device: str | None = None
    """Where the clusters were fitted. Only a command records this, `precision` and `threads`."""
    precision: str | None = None
    threads: int | None = None
    verified: tuple[str, ...] = ()
    """The dates of the signals that ``--verify`` worked out again."""
    paper_broker: str | None = None

    @property
    def shown_settings(self) -> dict[str, Any]:
        """`settings` with file names in place of paths, for pages that may be sent to others."""
        return {name: without_folders(value) for name, value in self.settings.items()}

    def labelled(self, more: Mapping[str, str]) -> Self:
        """A copy that also has the labels in `more`."""
        return replace(self, labels={**self.labels, **more})

    def to_manifest(self) -> dict[str, Any]:
        """The keys that it has in ``run.json``."""
        return asdict(self)

    @classmethod
    def from_manifest(cls, manifest: Mapping[str, Any]) -> Self:
        """Read it back from a ``run.json`` of any format."""
        if "labels" not in manifest:
            manifest = _upgrade_format_1(manifest)
        saved = {item.name: manifest[item.name] for item in fields(cls) if item.name in manifest}
        saved["verified"] = tuple(saved.get("verified", ()))
        return cls(**saved)


def describe(
    panel: Panel,
    settings: MarketSettings,
    options: Mapping[str, Any],
    *,
    command: str = "backtest",
    last: date | None = None,
) -> Description:
    """Describe what `command` makes from `panel` under `settings`, using the prices up to `last`.

    `options` holds every setting as a plain value, as it would stand in a config file.
    """
    market = settings.for_prices(panel).market_record
    return Description(
        command=command,
        market=market.name,
        title=_SIMULATED if panel.simulated else market.title,
        labels=make_labels(panel, settings, last) | option_labels(options),
        settings=dict(options),
        seed=options.get("seed", 0),
        versions=dict(_versions()),
        data_hash=panel.fingerprint,
        simulated=panel.simulated,
        dated_membership=panel.dated_membership,
    )


def without_folders(value: Any) -> Any:
    """`value`, with each absolute path in it cut to the file's name."""
    if isinstance(value, Mapping):
        return {name: without_folders(each) for name, each in value.items()}
    if isinstance(value, list):
        return [without_folders(each) for each in value]
    if isinstance(value, str):
        for path in (PureWindowsPath(value), PurePosixPath(value)):
            if path.is_absolute():
                return path.name
    return value


def audit_of(manifest: Mapping[str, Any]) -> pd.DataFrame:
    """The findings that a ``run.json`` lists."""
    audit = pd.DataFrame(manifest.get("audit", []), columns=list(FINDING_COLUMNS))
    return without_old_paths(audit.assign(date=pd.to_datetime(audit["date"]).dt.as_unit("ns")))


def without_old_paths(audit: pd.DataFrame) -> pd.DataFrame:
    """In format 1, the finding about an empty file began with its whole path."""
    detail = audit["detail"]
    return audit.assign(detail=detail.mask(audit["kind"] == "empty_file", detail.map(without_folders)))


@cache
def _versions() -> Mapping[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}


def _upgrade_format_1(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 saved what the labels follow from, and not the labels."""
    options = {**manifest.get("trading", {}), **manifest.get("settings", {})}
    market = manifest.get("market", options.get("market", "other"))
    labels = source_labels(simulated=manifest["simulated"], dated_membership=manifest["dated_membership"])
    labels |= audit_labels(audit_of(manifest)) | option_labels(options)
    title = _SIMULATED if manifest["simulated"] else find_market(market).title
    return {**manifest, "settings": options, "market": market, "title": title, "labels": labels}
