"""What the paper commands print, as text or as JSON."""

import json
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

lazy import pandas as pd

from ...console import say, show_table
lazy from ....reports.labels import counted, labels_text
lazy from ....strategies.paper.evening import PaperDay
lazy from ....strategies.paper.fills import RecordedFills
lazy from ....strategies.paper.statements import Reconciliation
lazy from ....strategies.paper.status import PaperStatus

_FORMATS = {
    **dict.fromkeys(("shares", "ordered", "filled", "before", "after"), "{:,.10g}"),
    **dict.fromkeys(("price", "value", "cost", "fees"), "{:,.2f}"),
    **dict.fromkeys(("profit", "cash"), "{:+,.2f}"),
    "weight": "{:.1%}",
    "date": "{:%Y-%m-%d}",
}
_MOST_PAST_ROWS = 200


def show_day(day: PaperDay) -> None:
    if day.session is None:
        waiting = "Nothing to do yet: the first signal is taken at the last close before --start."
        say("The account is closed." if day.closed else waiting)
        return
    done = [counted(day.marked, "new session") if day.marked else "no new session"]
    if day.rebalanced:
        done.append("rebalanced")
    say(f"{day.session}: value {day.value:,.2f}, cash {day.cash:,.2f}; {', '.join(done)}.")
    if day.marked:
        period = "The day's profit" if day.marked == 1 else "Profit over those sessions"
        say(f"{period}: {day.profit:+,.2f} ({day.day_return:+.2%}); equal-weight index {day.equal_weight_return:+.2%}.")
        _show_past("Fills", day.fills)
        _show_past("Corporate actions and other changes", day.actions)
    if day.closed:
        say("The account is closed: everything has been sold, and no further run is needed.")
    else:
        _show_outlook(day)
    if day.order_list and len(day.orders):
        say(f"Order list: {day.order_list}")
    _show_labels(day.labels)


def show_status(status: PaperStatus, folder: Path) -> None:
    if status.session is None:
        state = "closed" if status.closed else f"no signal yet. Run: clusterpick paper run {folder}"
        say(f"{status.book}: {status.cash:,.2f} in cash, and {state}")
        _show("Positions", status.positions, if_empty=False)
        return
    say(f"{status.book} at the close of {status.session}: value {status.value:,.2f}, cash {status.cash:,.2f}.")
    say(f"Return {status.total_return:+.2%}; equal-weight index {status.equal_weight_return:+.2%}.")
    moved = f", apart from {status.deposited:+,.2f} that was moved in or out" if status.deposited else ""
    say(f"Profit {status.profit:+,.2f}{moved}.")
    if status.not_paid:
        say(f"That includes {status.not_paid:,.2f} of dividends and shares that the broker has not paid.")
    if len(status.fill_costs):
        traded = (status.fill_costs["shares"] * status.fill_costs["price"]).sum()
        say(
            f"The {counted(len(status.fill_costs), 'real fill')} cost {abs(status.extra_cost):,.2f} "
            f"{'more' if status.extra_cost >= 0 else 'less'} than the built-in broker's would have, in price and fees: "
            f"{abs(status.extra_cost) / traded:.3%} of the amount traded."
        )
    _show("Positions", status.positions)
    if status.closed:
        say("The account is closed.")
    else:
        _show_outlook(status)
    if len(status.changes):
        say("Changed options:")
        show_changes(status, 0)
    _show_labels(status.labels)


def show_orders(orders: pd.DataFrame) -> None:
    _show("Orders for the next session", orders)


def show_fills(recorded: RecordedFills) -> None:
    if recorded.added.empty and not recorded.replaced:
        say("Every fill in the file was recorded before, so nothing changed." if recorded.repeated else "No fills.")
        return
    _show(f"Recorded {counted(len(recorded.added), 'fill')}", recorded.added)
    if recorded.replaced:
        say(f"Took back {counted(recorded.replaced, 'earlier fill')}.")
    if recorded.repeated:
        say(f"Passed over {counted(recorded.repeated, 'row')} that had been recorded before.")
    if recorded.waiting:
        say(f"The next `paper run` books {counted(recorded.waiting, 'fill')} from after the last marked close.")
    if recorded.order_list:
        say(f"The orders that are still open: {recorded.order_list}")


def show_reconciliation(done: Reconciliation) -> None:
    _show("Positions changed", done.changes)
    say(f"The value is {done.value:,.2f}, with {done.cash:,.2f} in cash.")
    if done.counted_as == "profit":
        say(f"The change of {done.difference:+,.2f} counts as profit. If not, repeat with --difference transfer.")
    elif done.counted_as == "transfer":
        say(f"The change of {done.difference:+,.2f} counts as money moved. If not, repeat with --difference profit.")
    if done.order_list:
        say(f"Order list: {done.order_list}")


def show_changes(status: PaperStatus, first: int) -> None:
    """The changed options, from the row `first` on."""
    changes = status.changes.iloc[first:].astype({"since": object}).where(lambda cells: cells.notna(), None)
    if changes.empty:
        say("The account has these options already, so nothing changed.")
    for change in changes.to_dict("records"):
        if change["since"] is not None:
            when = f"from the close of {change['since']:%Y-%m-%d}"
        elif change["date"] is None:
            when = "from the start"
        else:
            when = f"from the next rebalance ({status.next_rebalance or 'date unknown'})"
        option = change["option"].replace("_", "-")
        say(f"  --{option}: {change['old'] or 'default'} -> {change['new'] or 'default'}, {when}")


def balance(status: PaperStatus) -> str:
    return f"The value is {status.value:,.2f}, with {status.cash:,.2f} in cash."


def show_json(result: Any, **more: Any) -> None:
    """Print the fields of a result. A table becomes a list of rows, and a missing value null."""
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    say(json.dumps(values | more, default=_plain, allow_nan=False))


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return value.astype(object).where(value.notna(), None).to_dict("records")
    return f"{value:%Y-%m-%d}" if isinstance(value, pd.Timestamp) else str(value)


def _show_outlook(account: PaperDay | PaperStatus) -> None:
    show_orders(account.orders)
    if account.doubts:
        say("Doubtful prices behind these orders:")
        for doubt in account.doubts:
            say(f"  {doubt}")
    if account.unaffordable:
        say(f"Unaffordable picks, since one lot costs too much: {', '.join(account.unaffordable)}.")
    if account.next_rebalance:
        say(f"Next rebalance: at the close of {account.next_rebalance}.")


def _show_labels(labels: Mapping[str, str]) -> None:
    if labels:
        say(labels_text(labels))


def _show_past(title: str, table: pd.DataFrame) -> None:
    """After many missed days there are thousands of rows, which `paper status --out` lists."""
    if len(table) > _MOST_PAST_ROWS:
        title = f"{title}, the last {_MOST_PAST_ROWS} of {len(table):,}"
    _show(title, table.tail(_MOST_PAST_ROWS), if_empty=False)


def _show(title: str, table: pd.DataFrame, *, if_empty: bool = True) -> None:
    if not table.empty:
        say(f"{title}:")
        show_table(table.apply(lambda column: column.map(_FORMATS.get(str(column.name), "{}").format)))
    elif if_empty:
        say(f"{title}: none")
