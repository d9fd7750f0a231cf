"""A daily score as a top 50 in qlib. It runs in an interpreter that has pyqlib, and prints its shortest time last.

python benchmarks/baselines/qlib_topk.py PRICES SCORE START END FOLDER REPEATS
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

TOP, DROPPED = 50, 5
# The A-share costs, lots and price limit, as near as qlib has them.
EXCHANGE = {"deal_price": "open", "limit_threshold": 0.095, "open_cost": 0.0008, "close_cost": 0.0018, "min_cost": 5}


def write_qlib_data(bars: pd.DataFrame, folder: Path) -> None:
    """qlib's own store: a calendar, a list of stocks, and a file of 32-bit floats for each stock and field."""
    days = pd.DatetimeIndex(bars["date"].unique()).sort_values()
    for name in ("calendars", "instruments"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    calendar = [*days, days[-1] + pd.Timedelta(days=1)]  # qlib looks one day past the end
    (folder / "calendars/day.txt").write_text("".join(f"{day:%Y-%m-%d}\n" for day in calendar))
    spans = bars.groupby("symbol", observed=True)["date"].agg(["min", "max"])
    spans.to_csv(folder / "instruments/all.txt", sep="\t", header=False)
    for symbol, rows in bars.groupby("symbol", observed=True):
        rows = rows.set_index("date").sort_index()
        factor = rows["adj_close"] / rows["close"]
        fields = {"open": rows["open"] * factor, "close": rows["adj_close"], "volume": rows["volume"] / factor}
        fields |= {"factor": factor, "change": rows["adj_close"].pct_change()}
        (stock := folder / "features" / symbol.lower()).mkdir(parents=True, exist_ok=True)
        for name, values in fields.items():
            np.append(0, values.reindex(days)).astype("<f4").tofile(stock / f"{name}.day.bin")


def main(prices: str, score: str, start: str, end: str, folder: str, repeats: str) -> None:
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # qlib imports MLflow
    import qlib
    from qlib.contrib.evaluate import backtest_daily
    from qlib.contrib.strategy import TopkDropoutStrategy

    bars = pd.read_parquet(prices).astype({"date": "datetime64[ns]"})
    write_qlib_data(bars, Path(folder))
    qlib.init(provider_uri=folder, region="cn")
    signal = pd.read_parquet(score).stack().dropna().rename_axis(["datetime", "instrument"])
    index = bars.pivot(index="date", columns="symbol", values="adj_close").pct_change().mean(axis=1)
    times = []
    for _ in range(int(repeats)):
        began = time.perf_counter()
        strategy = TopkDropoutStrategy(signal=signal, topk=TOP, n_drop=DROPPED)
        report, _ = backtest_daily(start, end, strategy, account=1e7, benchmark=index, exchange_kwargs=EXCHANGE)
        times.append(time.perf_counter() - began)
    if not report["turnover"].any():
        sys.exit("qlib traded nothing, so its time means nothing.")
    print(f"\n{report['turnover'].mean()} {min(times)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
