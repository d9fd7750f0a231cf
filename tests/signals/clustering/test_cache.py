import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist

from clusterpick.feeds import simulate_market
from clusterpick.signals import SignalSettings, make_signals, open_cache, signals_to_frame
from clusterpick.signals.clustering import cache, clusters, fit_jobs
from clusterpick.signals.clustering.fitting import Extras, Fit, fit_window
from clusterpick.signals.clustering.window_hash import window_hash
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


def test_a_key_knows_every_value_of_its_window_and_no_other():
    def key(panel, rows=slice(20, 60), stocks=(2, 5, 9)):
        return window_hash(panel, rows, np.array(stocks))

    def changed(name, *cells):
        values = getattr(MARKET, name).copy()
        for cell in cells:
            values[cell] = ~values[cell] if values.dtype == bool else np.nextafter(values[cell], 0)
        return replace(MARKET, **{name: values})

    names = "open", "high", "low", "close", "adj_close", "volume", "is_st", "member"
    inside = [key(changed(name, cell)) for name in names for cell in ((20, 2), (59, 9))]
    swapped = MARKET.volume.copy()
    swapped[[30, 31]] = swapped[[31, 30]]
    assert len({key(MARKET), key(replace(MARKET, volume=swapped)), *inside}) == 18
    assert {key(changed(name, (19, 2), (60, 9), (30, 3))) for name in names} == {key(MARKET)}
    assert key(MARKET.take(slice(10, 70), np.array([2, 5, 7, 9])), slice(10, 50), (0, 1, 3)) == key(MARKET)


def test_no_damage_to_an_entry_changes_a_fit(tmp_path):
    store, extras = open_cache(tmp_path), Extras(embedding=True, baskets=True)
    fit = Fit(np.array([0, 1, 0]), 2.0, np.eye(3), baskets=csr_array(np.eye(3)[[2, 0, 1]]), centrality=np.ones(3))
    store.save("key", extras, fit)
    [entry] = tmp_path.iterdir()
    whole = entry.read_bytes()
    assert store.load("key", extras).seconds == 2
    for place in range(0, len(whole), 11):
        entry.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        if found := store.load("key", extras):
            assert repr((found, found.baskets.toarray())) == repr((fit, fit.baskets.toarray()))


def test_a_cache_that_cannot_be_written_says_so_once(tmp_path, caplog):
    (tmp_path / "file").touch()
    assert signals(tmp_path / "file" / "cache").equals(signals(tmp_path / "good"))
    assert caplog.text.count("Fits cannot be kept") == 1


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
