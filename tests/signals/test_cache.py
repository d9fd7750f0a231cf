import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from clusterpick.feeds import simulate_market
from clusterpick.signals import SignalSettings, cache, clusters, fit_jobs, make_signals, open_cache, signals_to_frame
from clusterpick.signals.fitting import fit_window
from clusterpick.signals.schedule import rebalance_at
from clusterpick.signals.universe import Universe
from tests.kit.panels import with_another_future

MARKET = simulate_market(20, "2019-06-01", "2020-03-31", messy=False)


@pytest.fixture
def fits(monkeypatch):
    """The last training day of each fit that really ran."""
    done, real = [], fit_jobs.fit_window
    monkeypatch.setattr(fit_jobs, "fit_window", lambda bars, *how: done.append(bars.dates[-1]) or real(bars, *how))
    return done


def signals(folder, panel=MARKET, **options):
    settings = SignalSettings(**{"train": "4m", "observe": "1m", "model": "ward"} | options)
    return signals_to_frame(make_signals(panel, "2020-01-01", None, settings, cache=open_cache(folder)))


def test_a_second_run_trains_nothing_even_if_later_data_changed(tmp_path, fits):
    first = signals(tmp_path)
    assert signals(tmp_path).equals(first)
    signals(tmp_path, with_another_future(MARKET, "2020-03-01"))
    assert len(fits) == 3


def test_a_fit_that_lost_clusters_says_so_again_from_the_cache(tmp_path, fits, caplog):
    three_stocks_copied = replace(MARKET, adj_close=MARKET.adj_close[:, np.arange(20) % 3])
    for _ in range(2):
        caplog.clear()
        signals(tmp_path, three_stocks_copied, model="kmeans", refit="3m")
        assert "The kmeans fit for 2019-12-31: Number of distinct clusters (3)" in caplog.text
    assert len(fits) == 1


def test_the_default_models_embedding_is_kept_only_if_wanted_and_keeps_its_distances(tmp_path):
    settings = SignalSettings(train="4m", observe="1m", epochs=1)
    universe = Universe.at(MARKET, settings, rebalance_at(MARKET.dates, MARKET.dates[-1]))
    lean, whole = (
        clusters.fit_clusters([(universe, settings)], cache=open_cache(tmp_path), embeddings=wanted)[0]
        for wanted in (False, True)
    )
    assert (lean.embedding, whole.embedding.shape) == (None, (20, 20))
    np.testing.assert_allclose(pdist(whole.embedding), pdist(fit_window(universe.training_bars(), settings).embedding))


def test_one_changed_price_retrains_the_windows_that_hold_it(tmp_path, fits):
    signals(tmp_path)
    adj_close = MARKET.adj_close.copy()
    adj_close[MARKET.dates.get_loc("2019-12-16"), 3] += 1e-9
    signals(tmp_path, replace(MARKET, adj_close=adj_close))
    assert fits[3:] == fits[1:3]


@pytest.mark.parametrize("change", [{"seed": 1}, {"clusters": 3}, {"model": "ward"}, {"threads": 2}, {"epochs": 2}])
def test_other_settings_retrain(tmp_path, fits, change):
    signals(tmp_path, model="tcn", epochs=1)
    signals(tmp_path, **{"model": "tcn", "epochs": 1} | change)
    assert len(fits) == 6


def test_settings_that_a_model_ignores_retrain_nothing(tmp_path, fits):
    signals(tmp_path)
    signals(tmp_path, seed=1, epochs=2)
    assert len(fits) == 3


def test_other_model_code_retrains(tmp_path, fits, monkeypatch):
    signals(tmp_path)
    monkeypatch.setattr(cache, "_code_hash", lambda: "edited")
    signals(tmp_path)
    assert len(fits) == 6


def test_an_interrupted_run_resumes(tmp_path, fits, monkeypatch):
    counted = fit_jobs.fit_window

    def interrupted(bars, *how):
        if len(fits) == 2:
            raise KeyboardInterrupt
        return counted(bars, *how)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(fit_jobs, "fit_window", interrupted)
        signals(tmp_path)
    signals(tmp_path)
    assert len(fits) == len(set(fits)) == 3


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_damaged_or_pickled_entries_are_fitted_again_and_never_run(tmp_path, fits):
    first, trap = signals(tmp_path), tmp_path / "ran"
    cut, pickled, smuggled = tmp_path.glob("*.npz")
    cut.write_bytes(cut.read_bytes()[:100])
    pickled.write_bytes(pickle.dumps(Payload(trap)))
    np.savez(smuggled, labels=np.array([Payload(trap)]), seconds=0)
    assert signals(tmp_path).equals(first)
    assert len(fits) == 6
    assert not trap.exists()
