"""A check, on the user's own data, that signals use nothing from after their date."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from ..feeds.panel import Panel
from ..support.errors import ClusterpickError
from ..support.progress import track
from .ranking import Signal
from .schedule import Rebalance
from .settings import SignalSettings
from .walk_forward import next_signal

SAMPLES = 5


class VerificationError(ClusterpickError):
    """A signal changed when the data after its date was taken away."""


def verify_signals(
    signals: Sequence[Signal],
    rebalances: Sequence[Rebalance],
    settings: SignalSettings,
    data_until: Callable[[pd.Timestamp], Panel],
) -> list[pd.Timestamp]:
    """Work out the first, the last and a few other signals again, without the cache, and return their dates."""
    between = np.random.default_rng(settings.seed).permutation(np.arange(1, len(signals) - 1))
    sampled = sorted({0, len(signals) - 1, *between[: SAMPLES - 2].tolist()})
    for position in track(sampled, "Verifying signals"):
        signal = signals[position]
        last_refit = max(earlier for earlier in range(position + 1) if rebalances[earlier].refit)
        again = None
        for step in sorted({last_refit, position}):
            again = next_signal(data_until(rebalances[step].as_of), rebalances[step], settings, again)
        if again is None or not again.to_frame().equals(signal.to_frame()):
            raise VerificationError(
                f"--verify failed: the signal of {signal.as_of:%Y-%m-%d} differs when it is worked out again from "
                "data cut at that date. Either later data reached it, or the fit is not repeatable. Do not trust it."
            )
    return [signals[position].as_of for position in sampled]
