"""Several finished runs side by side, with the settings in which they differ."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...signals.settings import SignalSettings
from ...support.errors import InputError
from ..description import Description, without_folders
from ..tables import RunTables, SideBySide

MOST_RUNS = 50
_RESERVED = "setting"  # the first column of the table of settings


def side_by_side(runs: Mapping[str, RunTables]) -> SideBySide:
    """The tables that set `runs` beside each other, each under its name."""
    if not 2 <= len(runs) <= MOST_RUNS:
        raise InputError(f"Give from 2 to {MOST_RUNS} different runs to set side by side, not {len(runs)}.")
    runs = {f"{name} run" if name == _RESERVED else name: run for name, run in runs.items()}
    headlines = [
        (name, run.description.title, run.returns.index[0], run.returns.index[-1], run.verdict)
        for name, run in runs.items()
    ]
    titles = dict.fromkeys(run.description.title for run in runs.values())
    return SideBySide(
        description=Description(command="report", title=" and ".join(titles), labels=_labels(runs)),
        runs=pd.DataFrame(headlines, columns=["run", "market", "start", "end", "verdict"]),
        settings=_differences(runs),
        summary=_stacked({name: run.summary for name, run in runs.items()}),
        growth=_stacked({name: _growth(run) for name, run in runs.items()}),
    )


def _stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["run"]).reset_index("run").reset_index(drop=True)


def _growth(run: RunTables) -> pd.DataFrame:
    """book, date, growth: from 1 at the first signal."""
    dates = run.returns.index.insert(0, run.periods["as_of"].iloc[0])
    growth = np.vstack([np.ones(run.returns.shape[1]), 1 + run.returns.to_numpy()]).cumprod(axis=0)
    keys = pd.MultiIndex.from_product([run.returns.columns, dates], names=["book", "date"])
    return pd.DataFrame({"growth": growth.T.ravel()}, keys).reset_index()


def _differences(runs: Mapping[str, RunTables]) -> pd.DataFrame:
    """A row for each setting whose value is not the same in every run. A file goes by its name."""
    settings = pd.DataFrame({name: _settings_of(run) for name, run in runs.items()}, dtype=object).fillna("")
    return settings[settings.nunique(axis=1) > 1].astype(str).rename_axis(_RESERVED).reset_index()


def _settings_of(run: RunTables) -> dict[str, str]:
    description = run.description
    # Runs from an older release lack the later options, which it ran at their defaults.
    defaults = SignalSettings().model_dump(mode="json", exclude_none=True) if "model" in description.settings else {}
    trading = without_folders(run.settings.model_dump(mode="json", exclude_none=True))
    settings = defaults | trading | description.shown_settings
    rules = {f"rules.{name}": value for name, value in settings.pop("rules", {}).items()}
    made_with = {"data hash": description.data_hash[:12], "clusterpick": description.versions.get("clusterpick", "")}
    return {name: _text(value) for name, value in (settings | rules | made_with).items()}


def _text(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _labels(runs: Mapping[str, RunTables]) -> dict[str, str]:
    """Each run's labels. One that is not the same for them all names its runs."""
    holders: dict[tuple[str, str], list[str]] = {}
    for name, run in runs.items():
        for label in run.labels.items():
            holders.setdefault(label, []).append(name)
    labels = {
        title if len(names) == len(runs) else f"{title} ({', '.join(names)})": meaning
        for (title, meaning), names in holders.items()
    }
    if len({(run.returns.index[0], run.returns.index[-1]) for run in runs.values()}) > 1:
        labels["Different periods"] = "These runs do not cover the same dates, so their returns are not like for like."
    labels["Several tries"] = "Each p-value allows for its own run's books alone. A sweep allows for all that it tries."
    return labels
