import os
import socket

import pytest

from clusterpick.feeds import simulate_market
from clusterpick.signals import SignalSettings, make_signals, open_cache, signals_to_frame
from clusterpick.signals.clustering import fit_jobs
from clusterpick.signals.clustering.cache import FitCache
from clusterpick.support import ClusterpickError, InputError, dask_workers
from clusterpick.support.workers import on_scheduler, run_job, run_jobs
from tests.kit.dask_cluster import dask_cluster

MARKET = simulate_market(30, "2019-01-01", "2020-06-30")
SETTINGS = SignalSettings(train="5m", observe="1m", model="tcn")


def signals(**how):
    return signals_to_frame(make_signals(MARKET, settings=SETTINGS, **how))


def test_local_workers_give_the_same_signals(monkeypatch):
    monkeypatch.setattr(fit_jobs, "_WORTH_WORKERS", 0)
    assert signals(jobs=2).equals(signals(jobs=1))
    assert os.getpid() not in run_jobs(lambda _: os.getpid(), range(4), total=4, label="", workers=2)


def test_a_cluster_gives_the_same_signals_though_a_worker_is_killed(tmp_path, monkeypatch):
    expected, save = signals(jobs=1), FitCache.save
    with dask_cluster(tmp_path) as (address, workers), on_scheduler(address):
        assert run_job(lambda _: os.getpid(), None) in [worker.pid for worker in workers]
        monkeypatch.setattr(FitCache, "save", lambda *arguments: workers[0].kill() or save(*arguments))
        assert signals(cache=open_cache(tmp_path / "fits")).equals(expected)
        assert workers[0].wait(10) < 0
        with pytest.raises(InputError, match="--hold cannot be"):
            run_job(lambda hold: SignalSettings(hold=hold), "soon")


def test_a_scheduler_that_is_not_there_or_has_no_workers_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(dask_workers, "CONNECT_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ClusterpickError, match=f"No Dask scheduler answers at {address}"), on_scheduler(address):
            pass
    monkeypatch.setattr(dask_workers, "CONNECT_SECONDS", 3)
    with dask_cluster(tmp_path, workers=0) as (address, _), pytest.raises(ClusterpickError, match="no workers"):
        on_scheduler(address).__enter__()
