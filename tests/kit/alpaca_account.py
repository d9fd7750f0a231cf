"""An account that runs the real alpaca-py client against the fake server on loopback."""

import pandas as pd
import pytest

from clusterpick.app import (
    paper_run,
    paper_status,
)
from tests.kit.paper import bars_of, new_account, panel_of

FIRST, MONDAY, TUESDAY, SECOND = "2024-03-22", "2024-03-25", "2024-03-26", "2024-03-28"
PANEL = panel_of(bars_of())


def at_alpaca(folder, alpaca, **options):
    return new_account(folder, **{"broker": "alpaca", "alpaca_url": alpaca.url, "cash": 100_000, **options})


def run(account, alpaca, day, **options):
    return paper_run(account, day, prices=alpaca.panel, **options)


def evening(account, alpaca, day, **options):
    alpaca.session(day)
    return run(account, alpaca, day, **options)


def held(account):
    return paper_status(account).positions.set_index("symbol")["shares"].to_dict()


def at_broker(alpaca):
    return {symbol: shares for symbol, shares in alpaca.positions.items() if shares}


def pools(day, before):
    """With one cluster and a threshold of 0, the stocks above and below the week's mean return."""
    closes = pd.DataFrame(PANEL.close, PANEL.dates, PANEL.symbols)
    returns = closes.loc[day] / closes.loc[before]
    return set(returns.index[returns > returns.mean()]), set(returns.index[returns < returns.mean()])


FIRST_BUYS, FIRST_SELLS = pools(FIRST, "2024-03-15")
SECOND_BUYS, SECOND_SELLS = pools(SECOND, FIRST)
ONE = min(FIRST_BUYS & SECOND_SELLS)  # bought at the first rebalance, and sold at the second


def assert_follows(account, alpaca):
    status = paper_status(account)
    assert held(account) == at_broker(alpaca)
    assert status.cash == pytest.approx(alpaca.cash, abs=0.005)
    return status
