"""Nothing after a signal's close may change it. Planted leaks show that these checks can fail."""

from dataclasses import replace

import pandas as pd
import pytest

from clusterpick.feeds import simulate_market
from clusterpick.signals import SignalSettings, make_signals, signals_to_frame
from clusterpick.signals.schedule import period_rebalances
from clusterpick.signals.universe import Universe
from clusterpick.signals.verify import VerificationError, verify_signals
from tests.kit.panels import with_another_future

MARKET = simulate_market(30, "2019-06-01", "2020-06-30", seed=2)
START, CUT = "2020-01-01", pd.Timestamp("2020-02-28")


def settings_for(model, **options):
    return SignalSettings(train="5m", observe="1m", refit="2m", model=model, **options)


def the_future_matters(settings):
    real, other = (
        signals_to_frame(make_signals(panel, START, "2020-03-31", settings))
        for panel in (MARKET, with_another_future(MARKET, CUT))
    )
    assert real["as_of"].max() == CUT
    return not real.equals(other)


def verify(settings):
    signals = make_signals(MARKET, START, None, settings)
    return verify_signals(signals, period_rebalances(MARKET.dates, settings, START, None), settings, MARKET.until)


def observe_tomorrow(monkeypatch):
    honest = Universe.observed_returns

    def leaky(universe):
        stop = min(universe.windows.observe.stop + 1, len(universe.panel.dates))
        later = replace(universe.windows, observe=slice(universe.windows.observe.start, stop))
        return honest(replace(universe, windows=later))

    monkeypatch.setattr(Universe, "observed_returns", leaky)


def train_on_everything(monkeypatch):
    monkeypatch.setattr(Universe, "training_bars", lambda self: self.panel.take(slice(-60, None), self.columns))


@pytest.mark.parametrize(
    "settings",
    [settings_for("tcn"), settings_for("ward", clusters="elbow"), settings_for("sectors")],
    ids=lambda s: s.model,
)
def test_another_future_changes_no_signal(settings):
    assert not the_future_matters(settings)


def test_verify_passes_on_honest_signals():
    checked = verify(settings_for("tcn"))
    assert (checked[0], checked[-1], len(checked)) == (pd.Timestamp("2019-12-31"), pd.Timestamp("2020-05-29"), 5)


@pytest.mark.parametrize("plant", [observe_tomorrow, train_on_everything])
def test_a_planted_leak_is_caught(plant, monkeypatch):
    plant(monkeypatch)
    assert the_future_matters(settings_for("ward"))
    with pytest.raises(VerificationError, match="differs"):
        verify(settings_for("ward"))
