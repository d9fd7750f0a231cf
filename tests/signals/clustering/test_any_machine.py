"""The default model gives the same answer whatever the CPU and the number of threads."""

import json
import os
import subprocess
import sys

import numpy as np

from clusterpick.feeds import simulate_market

FIT = """
import hashlib, json, sys
import numpy as np, pandas as pd
from clusterpick.feeds import Panel
from clusterpick.signals.clustering.fitting import Extras, fit_window
from clusterpick.signals.clustering.settings import ModelSettings
from clusterpick.signals.clustering.inputs import model_inputs

def digest(*arrays):
    return hashlib.sha256(b"".join(np.ascontiguousarray(values).tobytes() for values in arrays)).hexdigest()

with np.load(sys.argv[1]) as saved:
    bars = dict(saved)
days, stocks = bars["close"].shape
no = np.zeros((days, stocks), bool)
window = Panel(pd.bdate_range("2020", periods=days), pd.Index(range(stocks)), **bars, is_st=no, member=~no, barred=no)
settings = ModelSettings(threads=int(sys.argv[2]))
fit = fit_window(window, settings, Extras(embedding=False, baskets=True))
embedding = settings.method.build(5, 0, quick=True).fit(model_inputs(window, "tcn")).embedding_
noise = np.random.default_rng(0).random((200, 500), np.float32)
print(json.dumps({
    "model": digest(fit.labels, fit.centrality, fit.baskets.indices, fit.baskets.data, embedding),
    "plain arithmetic": digest(noise @ noise.T, np.log(noise)),
    "heavy imports": sorted({"torch", "sklearn"} & set(sys.modules)),
}))
"""


def test_vector_instructions_and_threads_change_nothing(tmp_path):
    market = simulate_market(200, "2019-01-01", "2020-06-30", groups=7)
    names = "open", "high", "low", "close", "adj_close", "volume"
    np.savez(tmp_path / "bars.npz", **{name: getattr(market, name) for name in names})

    def fit(threads, **switches):
        command = [sys.executable, "-c", FIT, tmp_path / "bars.npz", str(threads)]
        switches["OPENBLAS_NUM_THREADS"] = switches["OMP_NUM_THREADS"] = str(threads)
        return json.loads(subprocess.check_output(command, env=os.environ | switches))

    extensions = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    usual = fit(1)
    plain = fit(
        2,
        NPY_DISABLE_CPU_FEATURES=" ".join(extensions),
        OPENBLAS_CORETYPE="Nehalem",
        MKL_ENABLE_INSTRUCTIONS="SSE4_2",
        ATEN_CPU_CAPABILITY="default",
        ONEDNN_MAX_CPU_ISA="SSE41",
    )
    assert plain["model"] == usual["model"]
    assert usual["heavy imports"] == []
    if {"AVX2", "X86_V3"} & set(extensions):  # the switches took effect, so the test can fail
        assert plain["plain arithmetic"] != usual["plain arithmetic"]
