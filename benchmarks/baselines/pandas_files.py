"""A folder of per-stock files, read the usual way. It checks nothing."""

from pathlib import Path

import pandas as pd


def read_folder(folder: Path) -> pd.DataFrame:
    files = sorted(folder.glob("*.csv"))
    return pd.concat([pd.read_csv(file, parse_dates=["Date"]).assign(symbol=file.stem) for file in files])
