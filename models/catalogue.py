"""The clustering methods by name. Each loads only the libraries it needs."""

from typing import Any

from ..support.errors import InputError


def build_model(name: str, *, n_clusters: int, seed: int, epochs: int | None = None, device: str = "auto") -> Any:
    """An unfitted scikit-learn clusterer. `epochs` (None: the model's own number) and `device` are for networks."""
    network: dict[str, Any] = {"n_clusters": n_clusters, "random_state": seed, "device": device}
    if epochs is not None:
        network["epochs"] = epochs
    match name:
        case "tcn" | "tcn-published":
            from .tcn import TCNDeepClustering

            return TCNDeepClustering(architecture="aligned" if name == "tcn" else "published", **network)
        case "dec":
            from .dec import DEC

            return DEC(**network)
        case "kmeans":
            from sklearn.cluster import KMeans

            return KMeans(n_clusters, n_init=10, random_state=seed)
        case "kshape":
            from .kshape import KShape

            return KShape(n_clusters=n_clusters, random_state=seed)
        case "spectral":
            from .spectral import Spectral

            return Spectral(n_clusters=n_clusters, random_state=seed)
        case "ward":
            from sklearn.cluster import AgglomerativeClustering

            return AgglomerativeClustering(n_clusters, linkage="ward")
    raise InputError(f"Unknown model {name!r}: choose tcn, tcn-published, dec, kmeans, kshape, spectral or ward.")
