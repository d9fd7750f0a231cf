"""The words that describe a run: its subtitle, its score and its settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from markupsafe import Markup

from ..description import Description
from ..tables import RunTables
from .kit import Format, capital, csv_links, number_format, setting_text, signed, table

_SIGNAL_OPTIONS = ("score", "model", "train", "observe", "skip", "hold")
# For each built-in score: its name in a heading, and whether its values are fractions.
_BUILT_IN_SCORES = {
    "return": ("return", True),
    "volatility": ("daily volatility", True),
    "risk-adjusted": ("return over volatility", False),
    "liquidity": ("log of money traded", False),
}


@dataclass(frozen=True)
class ScoreWords:
    """How pages speak of a run's score, which is a stock's value less its peers'."""

    value: str
    """What stocks are ranked by, such as ``return in the 3m before the signal``."""
    weighted: bool
    """Whether a stock's peers are its own basket, and not its cluster."""
    fractions: bool

    @property
    def peers(self) -> str:
        return "weighted basket of peers" if self.weighted else "cluster"

    @property
    def meaning(self) -> str:
        return f"A stock's score is its {self.value}, less the mean of its {self.peers}."

    @property
    def show(self) -> Format:
        return signed if self.fractions else number_format("+.4g")


def score_words(description: Description) -> ScoreWords:
    settings = description.shown_settings
    score = setting_text(settings.get("score", "return"))
    value, fractions = f"value from {score}", False
    if score in _BUILT_IN_SCORES:
        name, fractions = _BUILT_IN_SCORES[score]
        window = f"{settings['observe']} before the signal" if "observe" in settings else "observation window"
        value = f"{name} in the {window}"
        if settings.get("skip"):
            value += f" without the last {settings['skip']}"
    if settings.get("ranked"):
        value, fractions = f"percentile rank by {value}", False
    return ScoreWords(value, settings.get("peers") == "weighted", fractions)


def run_subtitle(run: RunTables) -> str:
    dates = run.returns.index
    period = f"{dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}"
    costs = "without costs" if run.settings.frictionless else "after costs"
    return " · ".join([period, run.settings.direction, *signal_options(run.description), costs])


def signal_options(description: Description) -> list[str]:
    """The settings that a reader wants first, such as ``observe 3m``."""
    settings = description.shown_settings
    return [f"{name} {setting_text(settings[name])}" for name in _SIGNAL_OPTIONS if settings.get(name)]


def settings_table(settings: Mapping[str, Any], file: str = "config.toml") -> Markup:
    """A row for each setting that has a value."""
    texts = {name: setting_text(value) for name, value in settings.items() if value is not None}
    rows = pd.Series({name: text for name, text in texts.items() if text}, dtype=object, name="Value")
    return table(rows.rename_axis("Setting").to_frame(), index=True) + csv_links(file)


def provenance_table(description: Description) -> Markup:
    """Every setting, then what else it takes to repeat the result."""
    others = ("seed", "device", "precision", "threads", "verified", "paper_broker", "data_hash")
    made_with = {capital(name.replace("_", " ")): getattr(description, name) for name in others}
    versions = {f"Version of {name}": version for name, version in description.versions.items()}
    return settings_table(description.shown_settings | made_with | versions, "run.json")
