"""The page of ``peers``."""

from typing import Any

import pandas as pd

from ..studies.peers import Peers
from .charts import bar_chart, line_chart
from .kit import Columns, columns_table, number_format, percent, plain, render

_MOST_ROWS = 1000
_LARGEST = 8  # peers that a chart or a line of a table names
_daily = number_format(".2%")

TRACKING_COLUMNS: Columns = {
    "symbol": ("Stock", plain),
    "as_of": ("Date", plain),
    "cluster": ("Cluster", plain),
    "variance_explained": ("Variance explained", percent),
    "risk_alone": ("Daily risk", _daily),
    "risk_with_market": ("Hedged with the market", _daily),
    "risk_with_basket": ("Hedged with the basket", _daily),
    "kept": ("Weight kept", percent),
    "largest": ("Largest peers", plain),
}
BASKET_COLUMNS: Columns = {
    "peer": ("Peer", plain),
    "weight": ("Weight", percent),
    "sector": ("Sector", plain),
    "cluster": ("Cluster", plain),
}


def draw_peers(study: Peers) -> str:
    latest = with_largest_peers(study.latest.head(_MOST_ROWS), study.peers).drop(columns="as_of")
    settings = study.description.shown_settings
    options = [f"{name} {settings[name]}" for name in ("model", "train", "observe", "gap") if name in settings]
    return render(
        "peers.html",
        title=f"{study.description.title}: peers on {study.latest['as_of'].iloc[0]:%Y-%m-%d}",
        subtitle=" · ".join(options),
        labels=study.labels,
        verdict=study.verdict,
        latest=columns_table(latest, TRACKING_COLUMNS, csv=["tracking.csv", "peers.csv"]),
        left_out=len(study.latest) - len(latest),
        stocks=[_stock_section(study, symbol) for symbol in study.growth["symbol"].unique()],
    )


def basket_of(study: Peers, symbol: str) -> pd.DataFrame:
    """peer, weight, sector, cluster: one stock's latest basket."""
    about = study.stocks.rename(columns={"symbol": "peer"})
    about["sector"] = about["sector"].mask(about["sector"] == "")
    return study.peers[study.peers["symbol"] == symbol].merge(about, on="peer")


def with_largest_peers(tracking: pd.DataFrame, baskets: pd.DataFrame, most: int = 5) -> pd.DataFrame:
    """`tracking` with a column `largest`, which names the first peers of each row's basket."""
    first = baskets.groupby(["as_of", "symbol"]).head(most)
    words = first["peer"] + " " + first["weight"].map("{:.0%}".format)
    largest = words.groupby([first["as_of"], first["symbol"]]).agg(", ".join).rename("largest")
    return tracking.join(largest, on=["as_of", "symbol"])


def _stock_section(study: Peers, symbol: str) -> dict[str, Any]:
    growth = study.growth[study.growth["symbol"] == symbol].set_index("date").drop(columns="symbol") - 1
    growth.columns = pd.Index([symbol, "Its basket", "The market"])
    history = study.history[study.history["symbol"] == symbol]
    dates = with_largest_peers(study.tracking[study.tracking["symbol"] == symbol], history).drop(columns="symbol")
    weights = history.pivot(index="as_of", columns="peer", values="weight").fillna(0)
    weights = weights[weights.mean().nlargest(_LARGEST).index].rename(index=plain)
    return {
        "symbol": symbol,
        "basket": columns_table(basket_of(study, symbol).head(_MOST_ROWS), BASKET_COLUMNS, csv="peers.csv"),
        "growth": line_chart(growth, "Return since the end of training", unit="%", references=["The market"]),
        "changes": len(dates) > 1 and columns_table(dates, TRACKING_COLUMNS, csv=["tracking.csv", "history.csv"]),
        "weights": len(dates) > 1 and bar_chart(weights, "The weights of its largest peers", unit="%"),
    }
