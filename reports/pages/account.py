"""The front page of a paper account's report: what it holds, what it will trade, and why."""

import pandas as pd
from markupsafe import Markup

from ..account_folder import FOLDER, AccountReport
from ..description import Description
from .charts import Chart, line_chart
from .kit import Columns, columns_table, decimal, number_format, percent, plain, render, setting_text, signed, whole

OVERVIEW = "overview.html"
_INDEX = "Equal-weight index"
_MOST_FILLS = 200

_money = number_format("+,.2f")
_shares = number_format(",.10g")
_score = number_format("+.4g")
_TRADE: Columns = {
    "symbol": ("Stock", plain),
    "side": ("Side", plain),
    "shares": ("Shares", _shares),
    "price": ("Price", decimal),
}
_COLUMNS: dict[str, Columns] = {
    "orders": {**_TRADE, "status": ("Status", plain), "reason": ("Reason", plain)},
    "positions": {
        **_TRADE,
        "value": ("Value", decimal),
        "weight": ("Weight", percent),
        "cost": ("Cost", decimal),
        "profit": ("Profit", _money),
        "idle": ("Sessions without a trade", whole),
    },
    "signal": {
        "symbol": ("Stock", plain),
        "pool": ("Pool", plain),
        "weight": ("Target weight", percent),
        "score": ("Score", _score),
        "value": ("Value", _score),
        "peer_value": ("Its peers'", _score),
        "cluster": ("Cluster", whole),
        "rank": ("Rank in it", whole),
    },
    "fill_costs": {
        "date": ("Date", plain),
        **_TRADE,
        "fees": ("Fees", decimal),
        "builtin_price": ("Built-in price", decimal),
        "builtin_fees": ("Built-in fees", decimal),
        "extra_cost": ("Extra cost", _money),
    },
    "changes": {
        "date": ("Set at the close of", plain),
        "option": ("Option", plain),
        "old": ("From", setting_text),
        "new": ("To", setting_text),
        "since": ("In force from the close of", plain),
    },
    "values": {"date": ("Date", plain), "flow": ("Moved in", _money), "value": ("Value after it", decimal)},
}


def draw_account(account: AccountReport, description: Description, verdict: str) -> str:
    """The page. `description` and `verdict` are those of the run that studies the account's history."""
    figures, signal = account.figures, account.signal
    picks = signal[(signal["weight"] != 0) | (signal["pool"] != "")].sort_values("score", ascending=False)
    positions = account.positions.sort_values("value", ascending=False, key=abs)
    rows = {
        "orders": account.orders,
        "positions": positions if positions["idle"].any() else positions.drop(columns="idle"),
        "signal": picks,
        "fill_costs": account.fill_costs.tail(_MOST_FILLS)[::-1],
        "changes": account.changes,
        "values": account.values[account.values["flow"] != 0],
    }
    return render(
        "account.html",
        title=f"{description.title}: paper account",
        subtitle=f"{figures['book']} · {figures['broker']} broker · at the close of {figures['session']}",
        labels=description.labels,
        figures=figures,
        tiles={
            "Value": decimal(figures["value"]),
            "Cash": decimal(figures["cash"]),
            "Return, time-weighted": signed(figures["total_return"]),
            _INDEX: signed(figures["equal_weight_return"]),
            "Profit": _money(figures["profit"]),
        },
        tables={name: _table(name, table) for name, table in rows.items()},
        signal_date=plain(signal["as_of"].iloc[0]) if len(signal) else None,
        eligible=len(signal),
        growth=_growth(account.values),
        verdict=verdict,
        overview=OVERVIEW,
    )


def _table(name: str, rows: pd.DataFrame) -> Markup | None:
    return columns_table(rows, _COLUMNS[name], csv=f"{FOLDER}/{name}.csv") if len(rows) else None


def _growth(values: pd.DataFrame) -> Chart:
    returns = values.set_index("date")[["return", "equal_weight"]].set_axis(["The account", _INDEX], axis=1)
    return line_chart((1 + returns).cumprod() - 1, "Return so far", unit="%", references=[_INDEX], zero=True)
