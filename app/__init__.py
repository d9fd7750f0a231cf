"""Each command as a Python function. They load on first use.

Editors read ``__init__.pyi``, which ``.ci/stub.py`` writes from this list.
"""

import lazy_loader

_FUNCTIONS = {
    "commands.backtest": ["backtest"],
    "commands.compare": ["compare"],
    "commands.paper.functions": [
        "paper_close",
        "paper_deposit",
        "paper_fills",
        "paper_init",
        "paper_reconcile",
        "paper_rename",
        "paper_run",
        "paper_set",
        "paper_status",
        "paper_withdraw",
    ],
    "commands.peers": ["peers"],
    "commands.pools": ["pools"],
    "commands.report": ["report"],
    "commands.reproduce": ["reproduce"],
    "commands.sweep": ["sweep"],
}

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs=_FUNCTIONS)
