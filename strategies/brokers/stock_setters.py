"""What `BasketBroker` answers to the setters of Backtrader's own broker: how to get the same from it."""

from collections.abc import Callable
from typing import NoReturn

from ...support.errors import InputError


def _refused(remedy: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise InputError(f"BasketBroker does not take this setting of Backtrader's own broker. {remedy}")

    return refuse


class WithoutStockSetters:
    setcommission = addcommissioninfo = _refused('Its costs are rules: BasketBroker(rules={"commission": 0.001}).')
    set_slippage_perc = set_slippage_fixed = _refused(
        'Give slippage as a share of the price: BasketBroker(rules={"slippage": 0.001}).'
    )
    set_filler = _refused('To fill a share of the volume, use BasketBroker(rules={"volume_cap": 0.05}).')
    set_coc = set_eosbar = seteosbar = _refused(
        'To fill at the next close, use BasketBroker(fill="close"); at the same close, frictionless=True.'
    )
    set_coo = _refused("Under Cerebro(cheat_on_open=True), orders from next_open fill at that open without it.")
    set_checksubmit = _refused("Orders are trimmed to the cash and the rules as they fill, so drop the call.")
    set_int2pnl = set_shortcash = _refused('The terms of shorts are rules: BasketBroker(rules={"borrow_rate": 0.01}).')
    set_fundmode = set_fundstartval = set_fund_history = add_order_history = _refused(
        "It keeps one plain account under a market's rules, so use Backtrader's own broker for this."
    )
