"""Arrays in, cluster labels out, as scikit-learn estimators."""

lazy from .catalogue import Model, build_model
lazy from .checks import TrainingError
lazy from .dec import DEC
lazy from .elbow import Elbow, find_elbow
lazy from .hardware import limited_threads, resolve_device, resolve_precision
lazy from .kshape import KShape
lazy from .spectral import Spectral
lazy from .tcn import TCNDeepClustering

__all__ = [
    "DEC",
    "Elbow",
    "KShape",
    "Model",
    "Spectral",
    "TCNDeepClustering",
    "TrainingError",
    "build_model",
    "find_elbow",
    "limited_threads",
    "resolve_device",
    "resolve_precision",
]
