"""Prints the seconds that the monthly signals of a period take with an empty cache, and then twice with a full one.

It runs on release 0.1.0 too: python timed_fits.py FOLDER_HOLDING_CLUSTERPICK CACHE START END PRICES MEMBERS
"""

import sys
import time
from dataclasses import replace
from pathlib import Path


def main(source: str, cache: str, start: str, end: str, prices: str, members: str) -> None:
    sys.path.insert(0, source)
    from clusterpick import feeds, signals

    if source and not Path(signals.__file__).is_relative_to(source):
        raise SystemExit(f"clusterpick was imported from {signals.__file__}, not from {source}.")
    panel = feeds.load_panel(Path(prices), members=Path(members))
    make_signals, unseen = signals.make_signals, replace(panel)  # a new Panel remembers nothing of the first run
    for bars in panel, unseen, unseen:
        began = time.perf_counter()
        make_signals(bars, start, end, cache=signals.open_cache(Path(cache)))
        print(time.perf_counter() - began, end=" ")


if __name__ == "__main__":
    main(*sys.argv[1:])
