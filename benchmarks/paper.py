"""A paper account's day without a refit, as a whole command, and whether it slows as the account ages."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import Ratio, best_in_turns
from benchmarks.markets import sp500_files
from benchmarks.processes import CLUSTERPICK
from clusterpick.app import paper_init, paper_run

_EVE, _DAY, _REPEATS = "2020-12-14", "2020-12-15", 7


def measure() -> list[Ratio]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data = sp500_files(folder)
        # Both sides run from bytecode, as an installed package does. The first repeat writes it.
        environment = os.environ | {"PYTHONPYCACHEPREFIX": str(folder / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}

        def process(*words: object) -> None:
            subprocess.run(list(map(str, words)), env=environment, check=True, capture_output=True)

        def a_day_of(start: str) -> Callable[[], None]:
            account, copy = folder / start, folder / "copy"
            paper_init(account, **data, start=start, model="ward", cache=folder / "fits")
            paper_run(account, _EVE)
            copy.mkdir(exist_ok=True)

            def day() -> None:
                shutil.copy(account / "account.sqlite", copy)
                process(*CLUSTERPICK, "paper", "run", copy, "--as-of", _DAY)

            return day

        read = f"import backtrader, pandas; pandas.read_parquet({str(data['prices'])!r})"
        works = [lambda: process(sys.executable, "-c", read), a_day_of("2020-12-01"), a_day_of("2014-01-01")]
        floor, young, old = best_in_turns(works, _REPEATS)
    return [
        Ratio(
            "`paper run`, a day without a refit", "importing pandas and backtrader, and read_parquet", young, floor, 0.5
        ),
        Ratio("The same day, in a seven-year-old account", "a two-week-old account", old, young, 0.9),
    ]
