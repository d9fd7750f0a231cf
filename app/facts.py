"""What ``run.json`` records about how a result was made."""

import platform
from importlib.metadata import version
from typing import Any

from ..feeds.panel import Panel
from ..signals.fitting import describe_compute
from ..signals.settings import SignalSettings
from ..support.workers import run_job
from .settings import repeatable

_LIBRARIES = ("clusterpick", "backtrader", "numpy", "pandas", "quantstats", "scikit-learn", "scipy", "torch")


def run_facts(panel: Panel, settings: SignalSettings) -> dict[str, Any]:
    return {
        "settings": repeatable(settings),
        "versions": {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}},
        "seed": settings.seed,
        **run_job(describe_compute, settings),
        "data_hash": panel.fingerprint,
    }
