"""Coherence of the default model with each of its parts left out. It needs the prices in ../shared/data.

python -m benchmarks.ablation [--tuning]
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.harness import SHARED_DATA
from clusterpick.feeds import Panel, load_panel
from clusterpick.models import TCNDeepClustering, build_model, limited_threads
from clusterpick.reports import coherence
from clusterpick.signals import SignalSettings
from clusterpick.signals.fitting import default_cluster_count
from clusterpick.signals.inputs import model_inputs
from clusterpick.signals.schedule import rebalance_at
from clusterpick.signals.universe import Universe
from clusterpick.support.workers import run_jobs

# The days on which training windows end.
TUNING = pd.date_range("2013-03-31", "2017-09-30", freq="QE")
REPORTING = pd.date_range("2018-03-31", "2020-09-30", freq="QE")
SEEDS = (0, 1, 2)
WARD, FULL = "Ward on residual returns", "`tcn`"


def cluster_each_way(job: tuple[Panel, int]) -> dict[str, np.ndarray]:
    bars, seed = job
    count, inputs = default_cluster_count(len(bars.symbols)), model_inputs(bars, "tcn")
    ward = build_model("ward", n_clusters=count, seed=seed).fit_predict

    def tcn(series: np.ndarray = inputs, **parts: int) -> TCNDeepClustering:
        return TCNDeepClustering(count, device="cpu", random_state=seed, **parts).fit(series)

    with limited_threads(1):
        # Untrained, the network passes its input through, so `bare` holds the inputs as they enter it.
        full, bare = tcn(), tcn(epochs=0, max_iter=0)
        return {
            WARD: ward(model_inputs(bars, "ward")),
            FULL: full.labels_,
            "Without the KL stage": tcn(max_iter=0).labels_,
            "Untrained weights, then the KL stage": tcn(epochs=0).labels_,
            "No network and no KL stage": bare.labels_,
            "No network: Ward on the same inputs": ward(bare.embedding_),
            "Ward on the embeddings": ward(full.embedding_),
            "`tcn` on closes alone": tcn(inputs[:, :1]).labels_,
        }


def coherence_by_window(market: str, ends: pd.DatetimeIndex) -> pd.DataFrame:
    """A row for each window and a column for each variant, as a mean over seeds."""
    panel = load_panel(SHARED_DATA / f"{market}.parquet", members=SHARED_DATA / f"{market}_members.csv", market=market)
    signal_days = ends + pd.offsets.QuarterEnd()
    panel = panel.until(signal_days[-1])
    universes = [Universe.at(panel, SignalSettings(), rebalance_at(panel.dates, day)) for day in signal_days]
    jobs = [(universe.training_bars(), seed) for universe in universes for seed in SEEDS]
    rows = []
    for (bars, _), found in zip(jobs, run_jobs(cluster_each_way, jobs, total=len(jobs), label=market), strict=True):
        end = bars.dates[-1]
        sessions = min(63, int((panel.dates > end).sum()))
        scores = {name: coherence(panel, bars.symbols, labels, end, sessions) for name, labels in found.items()}
        rows.append({"end": end, **scores})
    return pd.DataFrame(rows).groupby("end").mean()


def summarise(windows: pd.DataFrame) -> pd.DataFrame:
    leads = windows.rsub(windows[FULL], axis=0).drop(columns=FULL)
    return pd.DataFrame(
        {
            "Coherence": windows.mean().map("{:.4f}".format),
            "Over Ward": (windows.mean() / windows[WARD].mean() - 1).map("{:+.1%}".format),
            "Lead of `tcn`": leads.apply(lambda lead: f"{lead.mean():+.4f} ± {lead.sem():.4f}"),
            "Windows led": (leads > 0).sum().map(f"{{}} of {len(leads)}".format),
        },
        windows.columns,
    ).fillna("")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the windows on which the model was tuned")
    ends = TUNING if parser.parse_args().tuning else REPORTING
    for market in ("sp500", "csi300"):
        table = summarise(coherence_by_window(market, ends)).rename_axis(market)
        print(table.to_markdown(disable_numparse=True), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
