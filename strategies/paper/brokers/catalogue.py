"""Finding a broker by its name."""

from importlib.metadata import entry_points

from ....support.errors import InputError
from .alpaca.broker import AlpacaBroker
from .base import BuiltinBroker, PaperBroker
from .manual import ManualBroker

ENTRY_POINTS = "clusterpick.paper_brokers"
_BUILT_IN = {kind.name: kind for kind in (BuiltinBroker, ManualBroker, AlpacaBroker)}


def find_broker(name: str, given: PaperBroker | None = None) -> PaperBroker:
    """The broker of that name: the object that was `given`, a built-in one, or one that an installed package offers."""
    if given is not None:
        if given.name != name:
            raise InputError(f"This account's broker is {name}, not {given.name}. Pass that one, or none.")
        return given
    if name in _BUILT_IN:
        return _BUILT_IN[name]()
    for offered in entry_points(group=ENTRY_POINTS, name=name):
        broker: PaperBroker = offered.load()()
        return broker
    raise InputError(
        f"--broker cannot be {name!r}: choose one of {', '.join(_BUILT_IN)}. For a broker of your own, pass it to each "
        "function as broker=, or install the package that offers it."
    )
