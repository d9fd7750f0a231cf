"""``python -m benchmarks.run [TOPIC ...]`` prints the tables of docs/performance.md. Run it on an idle machine."""

import argparse
import importlib
import os
import platform
import sys
from pathlib import Path

import pandas as pd

from benchmarks import books, rivals
from benchmarks.features import SIZES, measure_features
from benchmarks.harness import Ratio

# Each of these is a module with a function `measure`.
MODULES = ("models", "sheets", "reading", "paper", "pipeline")
TOPICS = (*rivals.JOBS, "books", *MODULES, "features")


def ratio_table(ratios: list[Ratio]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Work": ratio.work,
            "Seconds": f"{ratio.seconds:.3g}",
            "Against": ratio.baseline,
            "Its seconds": f"{ratio.baseline_seconds:.3g}",
            "Speed-up": f"{ratio.speedup:,.{0 if ratio.speedup >= 100 else 2}f}x",
            "Target": f"{ratio.target:.3g}x" + " (missed)" * (ratio.speedup < ratio.target),
            "Note": ratio.note,
        }
        for ratio in ratios
    )


def measure(topic: str, arguments: argparse.Namespace) -> list[Ratio]:
    if topic in MODULES:
        return importlib.import_module(f"benchmarks.{topic}").measure()
    if topic == "books":
        return books.measure(arguments.vectorbt_python)
    return rivals.measure(
        topic, quick=arguments.quick, qlib_python=arguments.qlib_python, vectorbt_python=arguments.vectorbt_python
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(TOPICS)}; else all")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, help="numbers of stocks, for features")
    parser.add_argument("--qlib-python", type=Path, help="an interpreter that has pyqlib, for qlib")
    parser.add_argument("--vectorbt-python", type=Path, help="one that has vectorbt, quantstats and pyarrow")
    parser.add_argument("--quick", action="store_true", help=f"only check that {', '.join(rivals.JOBS)} work")
    arguments = parser.parse_args()
    topics = arguments.topics or TOPICS
    if unknown := set(topics) - set(TOPICS):
        parser.error(f"no such topic: {', '.join(unknown)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed clusterpick has its bytecode, as its rivals do
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    ratios = []
    for topic in topics:
        if topic != "features":
            measured = measure(topic, arguments)
            print(*measured, sep="\n", file=sys.stderr)
            ratios += measured
    if ratios:
        print(ratio_table(ratios).to_markdown(index=False, disable_numparse=True), end="\n\n", flush=True)
    if "features" in topics:
        print(measure_features(tuple(arguments.sizes)).to_markdown(index=False))


if __name__ == "__main__":
    main()
