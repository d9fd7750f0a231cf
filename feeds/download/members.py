"""What the stored lists say: who was a member and when, who was renamed, who is ST, and each stock's sector."""

import numpy as np
import pandas as pd

from ...support.arrays import Flags
from .. import calendar
from . import lists
from .store import Store


def index_members(store: Store) -> tuple[pd.DataFrame, pd.Timestamp | None] | None:
    """Spells of membership (symbol, start, end, name), and the day before which they are a guess, if there is one.

    The dated list lags the index, so each later copy of today's members takes over from its own day. Without a dated
    list, the first copy stands in for all earlier days.
    """
    spells, today = lists.latest_copy(store, lists.HISTORY), lists.all_copies(store, lists.TODAY)
    versions = () if today is None else today.groupby("fetched")
    copies = [(_session_by(store, copy["fetched"].iloc[0]), set(copy["symbol"])) for _, copy in versions]
    if spells is not None:
        known_from, last_change = None, spells[["start", "end"]].max().max()
        copies = [(day, symbols) for day, symbols in copies if not day <= last_change]
    elif copies:
        known_from = copies[0][0]
        spells = pd.DataFrame({"symbol": sorted(copies[0][1]), "start": pd.NaT, "end": pd.NaT})
    else:
        return None
    for day, symbols in copies:
        is_open = spells["end"].isna()
        joined = pd.DataFrame({"symbol": sorted(symbols - set(spells["symbol"][is_open])), "start": day, "end": pd.NaT})
        spells = spells.assign(end=spells["end"].mask(is_open & ~spells["symbol"].isin(symbols), day))
        spells = pd.concat([spells, joined], ignore_index=True) if len(joined) else spells
    return spells, known_from


def renames(store: Store) -> pd.DataFrame:
    """date, old, new: the changes of ticker, oldest first. A stock that changed twice has two rows."""
    events = _ticker_events(store)
    changes = events[events["new_symbol"] != ""].sort_values("date", ignore_index=True)
    return changes.rename(columns={"symbol": "old", "new_symbol": "new"})[["date", "old", "new"]]


def delisted_symbols(store: Store) -> set[str]:
    events = _ticker_events(store)
    return set(events["symbol"][events["new_symbol"] == ""])


def under_todays_tickers(store: Store, spells: pd.DataFrame) -> pd.DataFrame:
    """Move spells to the ticker that the company has now, which is where the vendor keeps its history.

    A spell that is still open may be that of the ticker's new owner. It moves only if it began before the change, in a
    list that does not have the new ticker and so is older than the change.
    """
    symbols = spells["symbol"]
    is_over = spells["end"] <= calendar.current_time().tz_localize(None)
    for day, old, new in renames(store).itertuples(index=False):
        is_old_owners = is_over & ~(spells["start"] >= day)
        if not (symbols == new).any():
            is_old_owners |= spells["start"] < day
        symbols = symbols.mask((symbols == old) & is_old_owners, new)
    return spells.assign(symbol=symbols, name=spells["name"].where(symbols == spells["symbol"], ""))


def sectors(store: Store) -> pd.DataFrame | None:
    """symbol, sector: the last that any list gave for each stock."""
    for public in (lists.TODAY, lists.A_SHARE_SECTORS):
        copies = lists.all_copies(store, public)
        if copies is not None and "sector" in copies:
            known = copies.dropna(subset="sector").sort_values("fetched").drop_duplicates("symbol", keep="last")
            return known[["symbol", "sector"]]
    return None


def st_flags(store: Store, bars: pd.DataFrame) -> Flags:
    """For each bar, whether the stock was on the latest ST list that applied by that day."""
    copies, symbols = lists.all_copies(store, lists.ST), bars["symbol"].cat
    if copies is None:
        return np.zeros(len(bars), bool)
    days, copy = np.unique(copies["fetched"].to_numpy(), return_inverse=True)
    # Row 0 is the time before the first copy, and the last column takes the stocks that have no bars.
    listed = np.zeros((len(days) + 1, len(symbols.categories) + 1), bool)
    listed[copy + 1, symbols.categories.get_indexer(pd.Index(copies["symbol"]))] = True
    flags: Flags = listed[np.searchsorted(days, bars["date"].to_numpy(), side="right"), symbols.codes.to_numpy()]
    return flags


def _ticker_events(store: Store) -> pd.DataFrame:
    events = lists.latest_copy(store, lists.TICKER_EVENTS)
    return pd.DataFrame({"symbol": [], "date": pd.DatetimeIndex([]), "new_symbol": []}) if events is None else events


def _session_by(store: Store, day: pd.Timestamp) -> pd.Timestamp:
    """The last session on or before `day`: a stored copy may bear the date of a weekend."""
    return calendar.previous_session(store.market, day + pd.Timedelta(days=1))
