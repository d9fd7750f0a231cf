"""Windows, eligibility, clusters, scores and pools, each as of a date."""

lazy from .books.book import Book, Holdings
lazy from .books.target import Target
lazy from .cluster_names import name_clusters
lazy from .clustering.cache import open_cache
lazy from .ranking import Signal, signals_from_frame, signals_to_frame
lazy from .scores.score import History, Score
lazy from .selection import Pools, select_pools, target_weights
lazy from .settings import SignalSettings
lazy from .walk_forward import make_signals, signal_as_of

__all__ = [
    "Book",
    "History",
    "Holdings",
    "Pools",
    "Score",
    "Signal",
    "SignalSettings",
    "Target",
    "make_signals",
    "name_clusters",
    "open_cache",
    "select_pools",
    "signal_as_of",
    "signals_from_frame",
    "signals_to_frame",
    "target_weights",
]
