"""The record that describes a clustering model, and the built-in ones. Each loads only the libraries it needs."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

lazy from sklearn.base import clone
lazy from sklearn.cluster import AgglomerativeClustering, KMeans

from ..support.errors import InputError
lazy from .aligned.clustering import AlignedClustering
lazy from .dec import DEC
lazy from .kshape import KShape
lazy from .spectral import Spectral
lazy from .tcn import TCNDeepClustering

_BUILT_IN = "built in"  # the cache also knows this package's source code, so built-in models need no other version


def _usual_memory(stocks: int, days: int) -> int:
    """Libraries, some copies of the window, and some tables of pairs."""
    return 300_000_000 + 200 * stocks * days + 16 * stocks**2


@dataclass(frozen=True, repr=False)
class Model:
    """Everything that the pipeline knows of a clustering method. Pass one as ``model=`` to add your own.

    Parameters
    ----------
    name
        What tables and pages call it.
    estimator
        A function from ``(n_clusters, seed)`` to an unfitted clusterer with ``fit_predict``, or a scikit-learn
        clusterer, which is cloned for each window. A label below 0 means no peers. If the fitted clusterer has
        ``peer_weights()``, giving (stocks, stocks), those are the baskets; else its clusters are.
        With None, nothing is fitted: `inputs` sees every stock, eligible or not, and gives each one's label. A stock
        with NaN or empty text joins the cluster that it moved with most. Without `inputs` too, all form one cluster.
    inputs
        A function from the training window, a `Panel` of the eligible stocks, to an array with a row for each stock.
        Or ``residuals`` (market-residual log returns), ``ratios`` (the paper's input) or ``channels`` (that of
        ``tcn``). The window begins one close before its first session, and holds nothing after its last.
    takes
        Which of the settings ``seed``, ``epochs`` and ``device`` matter. The last two are set as its parameters.
    cost
        Roughly the seconds that a fit takes for each million stock-days. It decides whether to start workers.
    threads
        For each fit. None is every core.
    memory
        A function from ``(stocks, days)`` to the bytes that a worker needs.
    precision
        What ``run.json`` records of its arithmetic, unless it takes a device.
    version
        Fits are cached only if this is given. Change it whenever the model's code or parameters change.
    hindsight
        Whether its inputs were not known at the time, which reports then say.
    shortcut
        A function like `estimator`, for a clusterer that gives the same results and is quicker to import.
    """

    name: str
    estimator: Any
    inputs: str | Callable[[Any], Any] | None = "residuals"
    _: KW_ONLY
    takes: tuple[str, ...] = ("seed",)
    cost: float = 0.1
    threads: int | None = 1
    memory: Callable[[int, int], int] = _usual_memory
    precision: str = "float64"
    version: str | None = None
    hindsight: bool = False
    shortcut: Callable[[int, int], Any] | None = None

    def __post_init__(self) -> None:
        if not (self.estimator is None or callable(self.estimator) or self.has_own_count):
            raise InputError(f"The estimator of {self.name} must have fit_predict, or be a function that makes one.")
        if unknown := set(self.takes) - {"seed", "epochs", "device"}:
            raise InputError(f"{self.name} cannot take {min(unknown)!r}: choose among seed, epochs and device.")

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Model({self.name!r})"

    @property
    def has_own_count(self) -> bool:
        """Whether the estimator is a ready clusterer, which keeps its number of clusters unless one is asked for."""
        return hasattr(self.estimator, "fit_predict") and not isinstance(self.estimator, type)

    def build(
        self, n_clusters: int | None, seed: int, epochs: int | None = None, device: str = "auto", *, quick: bool = False
    ) -> Any:
        """An unfitted clusterer. With `quick`, that of `shortcut` if there is one."""
        if quick and self.shortcut and n_clusters:
            clusterer = self.shortcut(n_clusters, seed)
        elif self.has_own_count:
            clusterer = _fresh_copy(self.estimator, n_clusters, seed)
        else:
            clusterer = self.estimator(n_clusters, seed)
        if "epochs" in self.takes and epochs is not None:
            clusterer.epochs = epochs
        if "device" in self.takes:
            clusterer.device = device
        return clusterer


def find_model(model: Any) -> Model:
    """The record of a built-in model's name, of a scikit-learn clusterer, or `model` itself if it is a record."""
    if isinstance(model, Model):
        return model
    if hasattr(model, "fit_predict") and not isinstance(model, type):
        return Model(" ".join(repr(model).split()), model)
    if isinstance(model, str) and model in MODELS:
        return MODELS[model]
    raise InputError(f"Unknown model {model!r}: choose one of {', '.join(MODELS)}.")


def build_model(name: str, *, n_clusters: int, seed: int, epochs: int | None = None, device: str = "auto") -> Any:
    """The unfitted scikit-learn clusterer behind ``--model name``.

    `epochs` (None: the model's own number) and `device` are for networks.
    """
    model = find_model(name)
    if model.estimator is None:
        raise InputError(f"The model {name} fits nothing, so it has no estimator. Choose another, such as ward.")
    return model.build(n_clusters, seed, epochs, device)


def _fresh_copy(clusterer: Any, n_clusters: int | None, seed: int) -> Any:
    copy = clone(clusterer)
    for name, value in copy.get_params().items():
        if name.endswith("random_state") and value is None:
            copy.set_params(**{name: seed})
        if name.endswith("n_clusters") and n_clusters:
            copy.set_params(**{name: n_clusters})
    return copy


def _tcn(n_clusters: int, seed: int) -> Any:
    return TCNDeepClustering(n_clusters, random_state=seed)


def _bare_tcn(n_clusters: int, seed: int) -> Any:
    return AlignedClustering(n_clusters, seed)


def _published_tcn(n_clusters: int, seed: int) -> Any:
    return TCNDeepClustering(n_clusters, architecture="published", random_state=seed)


def _dec(n_clusters: int, seed: int) -> Any:
    return DEC(n_clusters, random_state=seed)


def _kmeans(n_clusters: int, seed: int) -> Any:
    return KMeans(n_clusters, n_init=10, random_state=seed)


def _kshape(n_clusters: int, seed: int) -> Any:
    return KShape(n_clusters, random_state=seed)


def _spectral(n_clusters: int, seed: int) -> Any:
    return Spectral(n_clusters, random_state=seed)


def _ward(n_clusters: int, seed: int) -> Any:
    return AgglomerativeClustering(n_clusters, linkage="ward")


def _sectors(window: Any) -> Any:
    if window.sectors is None or (window.sectors == "").all():
        raise InputError("--model sectors needs a sector for the eligible stocks. Pass a file with --sectors.")
    return window.sectors


def _torch_memory(stocks: int, days: int) -> int:
    return 600_000_000 + _usual_memory(stocks, days)


_NETWORK: dict[str, Any] = {"takes": ("seed", "epochs", "device"), "memory": _torch_memory, "version": _BUILT_IN}
MODELS = {
    model.name: model
    for model in (
        Model(
            "tcn",
            _tcn,
            "channels",
            takes=("seed", "epochs"),
            cost=0.35,
            precision="float32",
            version=_BUILT_IN,
            shortcut=_bare_tcn,
        ),
        Model("tcn-published", _published_tcn, "ratios", cost=1000, threads=None, **_NETWORK),
        Model("dec", _dec, "ratios", cost=30, **_NETWORK),
        Model("kmeans", _kmeans, "ratios", cost=3, version=_BUILT_IN),
        Model("kshape", _kshape, "ratios", cost=10, version=_BUILT_IN),
        Model("spectral", _spectral, "ratios", cost=1, version=_BUILT_IN),
        Model("ward", _ward, "residuals", takes=(), cost=0.15, version=_BUILT_IN),
        Model("sectors", None, _sectors, takes=(), hindsight=True),
        Model("none", None, None, takes=()),
    )
}
