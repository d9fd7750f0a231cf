"""Taking an account back to before a fill that was recorded late or corrected, and forward again.

The signals and the index's returns stay as they were recorded. Everything that follows from the fills is made anew.
"""

import pandas as pd

from ...feeds.panel import Panel
from .account import PaperAccount
from .brokers.base import PaperBroker
from .database import to_text
from .entries import apply_entry, entries_at
from .prices import before_restatements
from .steps import mark, rescaled_closes, run_strategy, trade
from .stored_signals import read_whole_signal
from .stored_state import read_snapshot


def replay(
    account: PaperAccount, broker: PaperBroker, panel: Panel, first: pd.Timestamp, restatements: pd.DataFrame
) -> None:
    """Book every session from `first` to the last marked close again. Call it in a transaction."""
    database = account.database
    earlier, actions = read_snapshot(database, before=to_text(first))
    index = database.table("daily").set_index("date")["equal_weight"]
    since = to_text(earlier.session)
    stops = database.execute("SELECT session FROM snapshots WHERE session > ? ORDER BY session", since).fetchall()

    for name in ("orders", "holdings", "daily", "fill_costs"):
        database.execute(f"DELETE FROM {name} WHERE date > ?", since)
    database.execute(
        "DELETE FROM actions WHERE rowid NOT IN (SELECT rowid FROM actions ORDER BY rowid LIMIT ?)", actions
    )
    account.save_state(earlier)
    for (stop,) in stops:
        seen = before_restatements(panel.until(stop), restatements[restatements["session"] >= stop])
        mark(account, broker, seen, index)
        if database.value("SELECT 1 FROM rebalances WHERE as_of = ?", stop):
            trade(account, broker, seen, read_whole_signal(account, pd.Timestamp(stop)))
        for entry in entries_at(account, stop):
            apply_entry(account, broker, entry, seen)


def restatements_so_far(account: PaperAccount, broker: PaperBroker, panel: Panel) -> pd.DataFrame:
    """session, symbol, factor: each time that the vendor rescaled a stock's past after that close, up to today."""
    state = account.started_state()
    books, _ = run_strategy(account, broker, panel.until(pd.Timestamp(state.session)), state, [])
    unbooked = [(to_text(state.session), symbol, factor) for symbol, factor in rescaled_closes(books, state).items()]
    booked = account.database.execute("SELECT session, symbol, factor FROM restatements").fetchall()
    return pd.DataFrame([*booked, *unbooked], columns=["session", "symbol", "factor"])
