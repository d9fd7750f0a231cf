"""`paper deposit`, `withdraw`, `set` and `close`. None of them reads prices, and each is one transaction."""

import json
import logging
import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ...support.errors import InputError
from ..engine.budget import free_cash
from .account import HALF_A_CENT, PaperAccount
from .brokers.base import PaperBroker
from .entries import CLOSE, DEPOSIT, OPENING, WITHDRAWAL, Entry, add_entry, apply_entry, opening_balance
from .orders import update_order_list, write_order_list
from .settings import AccountSettings

_MOST_MONEY = 1e13
# Once the account has had a signal, these stay as they are.
_FIXED = {
    "cash": "Use `paper deposit` or `paper withdraw`.",
    "start": "Open another account.",
    "frictionless": "Open another account.",
}
_INTERCHANGEABLE_BROKERS = {"builtin", "manual"}

log = logging.getLogger(__name__)


def deposit(account: PaperAccount, broker: PaperBroker, amount: float) -> None:
    _check_amount(amount)
    _refuse_if_closing(account)
    if amount > (spare := broker.spare_cash(account)) + HALF_A_CENT:
        raise InputError(f"The broker has only {spare:,.2f} in cash beyond this account's. Deposit that, or less.")
    _move_money(account, broker, Entry(DEPOSIT, amount))


def withdraw(account: PaperAccount, broker: PaperBroker, amount: float) -> None:
    _check_amount(amount)
    available = _cash_in_hand(account, broker)
    if amount > available + HALF_A_CENT:
        raise InputError(
            f"The account has {max(available, 0):,.2f} in free cash, so {amount:,.2f} cannot be withdrawn, and nothing "
            "was recorded. Withdraw less, or sell first."
        )
    _move_money(account, broker, Entry(WITHDRAWAL, -min(amount, available)))
    wanted = account.database.value("SELECT total(iif(side = 'buy', shares, -shares) * price) FROM pending")
    if wanted > max(available - amount, 0) + _committed(account, broker) + HALF_A_CENT:
        log.warning("The open orders now need more cash than is left, so not all of the purchases can be made.")


def change_options(
    account: PaperAccount, options: Mapping[str, Any], at_once: Collection[str], broker: PaperBroker
) -> None:
    """Record that `options` are to be all of the account's options. `broker` is its broker until now.

    Those named in `at_once` apply from now on, as does everything before the first signal. The rest wait for the next
    rebalance.
    """
    state, database = account.state(), account.database
    old = dumped(account.next_settings())
    changed = [name for name in {**old, **options} if old.get(name) != options.get(name)]
    immediate = [name for name in changed if state is None or name in at_once]
    if len(immediate) < len(changed):
        _refuse_if_closing(account)
    if state is not None:
        _check_changes(account, broker, changed, options)
    elif "cash" in changed and _has_opening_statement(account):
        raise InputError("The account opens with the cash of its statement. Use `paper deposit` or `paper withdraw`.")
    now = {name: value for name, value in dumped(account.settings).items() if name not in immediate}
    now |= {name: options[name] for name in immediate if name in options}
    session = None if state is None else str(state.session)
    with database.transaction():
        for name in changed:
            since = (session or "") if name in immediate else None
            before, after = _shown(old.get(name)), _shown(options.get(name))
            database.insert("changes", date=session, option=name, old=before, new=after, since=since)
        account.save_options(now)
        database.execute("UPDATE account SET next_options = ?", None if now == options else json.dumps(options))
        if state is not None and "broker" in changed:
            database.execute("DELETE FROM snapshots")
            account.save_state(state)


def close_account(account: PaperAccount, broker: PaperBroker) -> None:
    """Replace the open orders by the sale of everything. No signal is taken from now on."""
    if account.state() is None and opening_balance(account)[1]:
        raise InputError("The account cannot sell its opening holdings before its first close. Run `paper run` first.")
    if not account.is_closing():
        with account.database.transaction():
            add_entry(account, Entry(CLOSE))
            if account.state() is not None:
                apply_entry(account, broker, Entry(CLOSE))
    if account.database.value("SELECT 1 FROM pending"):
        with account.database.transaction():
            write_order_list(account)
    else:
        update_order_list(account, broker)
    if account.state() is not None:
        broker.orders_changed(account)


def dumped(settings: AccountSettings) -> dict[str, Any]:
    """The options as the account stores them."""
    return settings.model_dump(mode="json", exclude_none=True)


def _check_amount(amount: float) -> None:
    if not (math.isfinite(amount) and 0 < amount <= _MOST_MONEY):
        raise InputError(f"The amount cannot be {amount:g}: give a sum above 0, such as 5000.")


def _refuse_if_closing(account: PaperAccount) -> None:
    if account.is_closing():
        raise InputError("This account has been closed. Its record stays readable; open another one to trade.")


def _cash_in_hand(account: PaperAccount, broker: PaperBroker) -> float:
    """The cash, less the proceeds of short sales and the cost of trades that the next run books."""
    state = account.state()
    cash, stocks = (state.cash, list(state.stocks)) if state else opening_balance(account)
    shares, prices = np.array([stock.shares for stock in stocks]), np.array([stock.price for stock in stocks])
    return free_cash(cash - _committed(account, broker), shares, prices)


def _committed(account: PaperAccount, broker: PaperBroker) -> float:
    return 0.0 if account.state() is None else max(broker.committed_cash(account), 0.0)


def _has_opening_statement(account: PaperAccount) -> bool:
    return bool(account.database.value("SELECT 1 FROM entries WHERE kind = ?", OPENING))


def _move_money(account: PaperAccount, broker: PaperBroker, entry: Entry) -> None:
    database = account.database
    with database.transaction():
        if account.state() is not None:
            add_entry(account, entry)
            apply_entry(account, broker, entry)
        elif _has_opening_statement(account):
            database.execute("UPDATE entries SET amount = amount + ? WHERE kind = ?", entry.amount, OPENING)
        elif (cash := account.settings.cash + entry.amount) > 0:
            account.save_options(account.options | {"cash": cash})
        else:
            raise InputError("The account would have nothing to start with. Withdraw less, or delete its folder.")


def _check_changes(account: PaperAccount, broker: PaperBroker, changed: list[str], options: Mapping[str, Any]) -> None:
    for name in changed:
        if name in _FIXED:
            raise InputError(f"--{name} cannot change once the account has had a signal. {_FIXED[name]}")
    if "market" not in options:
        raise InputError("An account that has had a signal needs its market. Name one with --market.")
    if "broker" in changed:
        if {broker.name, options["broker"]} != _INTERCHANGEABLE_BROKERS:
            raise InputError("--broker can change only between builtin and manual. Open another account.")
        if broker.has_unbooked_fills(account):
            raise InputError("Some recorded fills have not been booked yet. Run `paper run` first.")


def _shown(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    if isinstance(value, dict):
        return json.dumps(value)
    return "" if value is None else str(value)
