"""Each command as a Python function.

Editors read ``__init__.pyi``, which ``.ci/stub.py`` writes from this list.
"""

lazy from .commands.backtest import backtest
lazy from .commands.compare import compare
lazy from .commands.paper.functions import (
    paper_close,
    paper_deposit,
    paper_fills,
    paper_init,
    paper_reconcile,
    paper_rename,
    paper_run,
    paper_set,
    paper_status,
    paper_withdraw,
)
lazy from .commands.peers import peers
lazy from .commands.pools import pools
lazy from .commands.report import report
lazy from .commands.reproduce import reproduce
lazy from .commands.sweep import sweep

__all__ = [
    "backtest",
    "compare",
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
    "peers",
    "pools",
    "report",
    "reproduce",
    "sweep",
]
