"""Which of a Cerebro's feeds are the stocks to trade."""

from collections.abc import Collection, Sequence
from typing import Any

import backtrader as bt

from ...support.errors import InputError
from ..symbols import normalise_symbol
from .array_feed import ClockFeed

_DAILY = (bt.TimeFrame.Days, 1)


def stock_feeds(datas: Sequence[Any], exclude: Collection[str], *, skip_benchmarks: bool) -> dict[str, Any]:
    """The daily feeds by name, without clocks, those in `exclude` and, if asked, Cerebro's benchmarks."""
    feeds = [feed for feed in datas if not isinstance(feed, ClockFeed)]
    names = [str(feed._name or f"feed{number:05}") for number, feed in enumerate(feeds)]
    excluded = _matching(names, exclude)
    benchmarks = _benchmarks(datas) if skip_benchmarks else set()
    stocks: dict[str, Any] = {}
    for name, feed in zip(names, feeds, strict=True):
        if name in excluded or feed in benchmarks or _pace(feed) > _DAILY:
            continue
        if _pace(feed) < _DAILY:
            raise InputError(f"The feed {name} does not have daily bars. Resample it with cerebro.resampledata.")
        if name in stocks:
            raise InputError(f"Two feeds are named {name}. Give each stock one feed, with its own name.")
        stocks[name] = feed
    if all(_pace(feed) > _DAILY for feed in datas):
        raise InputError("Every feed is slower than daily. Give each stock a feed of daily bars.")
    return stocks


def _pace(feed: Any) -> tuple[int, int]:
    return feed._timeframe, feed._compression


def _matching(names: list[str], exclude: Collection[str]) -> set[str]:
    """The `names` that are in `exclude`, in any spelling of a symbol."""
    found = set()
    for unwanted in exclude:
        symbol = normalise_symbol(unwanted)
        matches = [unwanted] if unwanted in names else [name for name in names if normalise_symbol(name) == symbol]
        if not matches:
            raise InputError(f"exclude has {unwanted}, but no feed has that name. Name the feed in cerebro.adddata.")
        found.update(matches)
    return found


def _benchmarks(datas: Sequence[Any]) -> set[Any]:
    """The feeds that observers and analyzers were given as `data`. A `Benchmark` without one takes the first feed."""
    cerebro = datas[0]._env
    found = set()
    for *_, kind, _, options in (*cerebro.observers, *cerebro.analyzers):
        if isinstance(options.get("data"), bt.AbstractDataBase):
            found.add(options["data"])
        elif issubclass(kind, bt.observers.Benchmark):
            found.add(datas[0])
    return found
