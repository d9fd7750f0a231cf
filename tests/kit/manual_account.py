"""An account of two stocks that books its owner's fills and statements."""

from clusterpick.app import (
    paper_fills,
    paper_reconcile,
    paper_status,
)
from tests.kit.paper import table

# A is picked at the close of Tuesday 9 March, and B at that of the 12th.
CLOSES = {"A": [10] * 6 + [11, 12, 13, 14, 15, 16], "B": [20] * 6 + [20, 20, 20, 25, 25, 25]}
FIRST, WEDNESDAY, THURSDAY, FRIDAY, MONDAY = "2021-03-09", "2021-03-10", "2021-03-11", "2021-03-12", "2021-03-15"
OPTIONS = {"start": WEDNESDAY, "train": "5d", "observe": "1d", "hold": "3d", "model": "none", "thresholds": 0.01}
BOUGHT = f"{WEDNESDAY},A,buy,60,12.1,2"


def written(account, header, rows, name):
    path = account.with_name(name)
    path.write_text("\n".join([header, *rows]) + "\n")
    return path


def record(account, *rows, name="fills.csv", **options):
    return paper_fills(account, written(account, "date,symbol,side,shares,price,fees", rows, name), **options)


def reconcile(account, *rows, cash, **options):
    return paper_reconcile(account, written(account, "symbol,shares", rows, "held.csv"), cash, **options)


def held(account):
    return paper_status(account).positions.set_index("symbol")["shares"].to_dict()


def orders(account):
    return paper_status(account).orders[["symbol", "side", "shares"]].values.tolist()


def books(account):
    return [table(account, name) for name in ("orders", "holdings", "actions", "daily", "stocks", "pending", "targets")]
