"""The result of ``compare``: its tables, labels and verdict."""

from dataclasses import dataclass

import pandas as pd

from ..description import Description
from ..labels import with_labels
from .hedges import PLAIN

BASELINE = "ward"
SCORED_SESSIONS = 63
FEWEST_SCORED_SESSIONS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Each table is saved as the CSV of its name."""

    summary: pd.DataFrame
    """A row for each model, best coherence first: the means of `fits`, and the lead over Ward."""

    fits: pd.DataFrame
    """A row for each window (`as_of`), model and seed, with every measure."""

    windows: pd.DataFrame
    """as_of, train_start, train_end, stocks, k, scored_sessions, and each model's coherence as a mean over seeds."""

    sizes: pd.DataFrame
    """size, and for each model the share of stocks that are in clusters of that size."""

    clusters: pd.DataFrame
    """as_of, model, seed, symbol, cluster."""

    hedges: pd.DataFrame
    """basket, variance_explained, lead_over_plain, lead_se, windows_ahead, peers: the models and rivals, best first."""

    hedges_by_window: pd.DataFrame
    """as_of, train_end, basket, variance_explained, peers. A model's row is a mean over seeds."""

    description: Description
    space: str
    """Where SC, CH and DB compared the models."""
    seeds: tuple[int, ...]

    def __repr__(self) -> str:
        return with_labels(self.labels, self.verdict)

    @property
    def labels(self) -> dict[str, str]:
        """What a reader must know before trusting any figure."""
        labels = dict(self.description.labels)
        if (epochs := self.description.settings.get("epochs")) is not None:
            labels["Passes set"] = (
                f"Every network was pre-trained with --epochs {epochs}, not its own number of passes."
            )
        return labels | unequal_k(self.summary.set_index("model")["clusters"], self.windows["k"].mean())

    @property
    def verdict(self) -> str:
        return f"{self._on_coherence().strip()} {self._on_hedges()}".strip()

    def _on_hedges(self) -> str:
        if self.hedges.empty:
            return ""
        best, second = self.hedges.iloc[0], self.hedges.iloc[1]
        rival = second if best["basket"] == PLAIN else self.hedges[self.hedges["basket"] == PLAIN].iloc[0]
        return (
            f"The baskets of {best['basket']} hedge best: they explain {best['variance_explained']:.1%} of a stock's "
            f"variance beyond the market, against {rival['variance_explained']:.1%} for {rival['basket']}."
        )

    def _on_coherence(self) -> str:
        ranked = self.summary.dropna(subset=["coherence", "own_sc"])  # a model that fits nothing has no space or K
        if self.summary["coherence"].isna().all():
            return (
                f"Coherence needs {FEWEST_SCORED_SESSIONS} sessions after a training window, and the prices end too "
                "soon. Choose an earlier date to rank the models."
            )
        if ranked["coherence"].round(9).nunique() < 2:
            return "No model leads another at the same number of clusters."
        best = ranked.iloc[0]
        rival = ranked[1:].sort_values("model", key=lambda names: names != BASELINE, kind="stable").iloc[0]
        leads = (self.windows[best["model"]] - self.windows[rival["model"]]).dropna()
        return (
            f"{best['model']} has the highest coherence on unseen days: {best['coherence']:.3f}, against "
            f"{rival['coherence']:.3f} for {rival['model']}. "
            + (f"It is ahead in {(leads > 0).sum()} of {len(leads)} windows." if len(leads) > 1 else "")
            + ("That is one window; another may rank them differently." if len(leads) == 1 else "")
        )


def unequal_k(found: pd.Series, asked: float) -> dict[str, str]:
    """A label for the models whose number of clusters is over 2% from that asked for."""
    apart = found[abs(found / asked - 1) > 0.02]
    unequal = ", ".join(f"{model} has {round(count, 1):g}" for model, count in apart.items())
    return {"Unequal K": f"K is {round(asked, 1):g}, but {unequal}. Every measure depends on it."} if unequal else {}
