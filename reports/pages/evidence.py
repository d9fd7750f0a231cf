"""The overview's tables and charts on luck, the score, trading and the data."""

from typing import Any

import pandas as pd
from markupsafe import Markup

from ...strategies.result import EQUAL_WEIGHT
from ..labels import counted
from ..tables import RunTables, table_path
from .charts import Chart, bar_chart
from .curves import INDEX
from .heading import score_words
from .kit import (
    MISSING,
    Columns,
    Format,
    capital,
    columns_table,
    decimal,
    first_rows,
    number_format,
    p_value,
    percent,
    plain,
    signed,
    table,
    whole,
)

_correlation = number_format("+.3f")
_share = number_format(".0%")
_fine = number_format(".2%")

AUDIT_COLUMNS: Columns = {
    "date": ("Date", plain),
    "symbol": ("Stock", plain),
    "kind": ("Kind", plain),
    "severity": ("Severity", plain),
    "detail": ("Finding", plain),
}
_FIFTHS = ("Lowest", "2nd", "3rd", "4th", "Highest")
_GROUPINGS: Columns = {
    "grouping": ("Ranked within", lambda grouping: "no groups" if grouping == "none" else str(grouping)),
    "total_return": ("Total return", signed),
    "annual_return": ("Return a year", signed),
    "volatility": ("Volatility", percent),
    "sharpe": ("Sharpe", decimal),
    "tracking_error": ("Tracking error", percent),
    "turnover": ("Turnover a rebalance", percent),
    "stocks": ("Stocks", whole),
    "ic": ("Rank IC", _correlation),
}
_UNAFFORDABLE: Columns = {
    "as_of": ("Signal date", plain),
    "book": ("Book", plain),
    "weight": ("Their target weight", percent),
    "symbols": ("Stocks", plain),
}
_STOPPED: Columns = {
    "date": ("Date", plain),
    "symbol": ("Stock", plain),
    "fate": ("What happened", plain),
    "books": ("Books that held it", whole),
    "largest": ("Largest weight", percent),
}
_DOUBTFUL: Columns = {
    "date": ("Date", plain),
    "symbol": ("Stock", plain),
    "detail": ("Finding", plain),
    "book": ("Book most affected", plain),
    "profit": ("Profit or loss that day", number_format("+,.0f")),
    "effect": ("As a share of the book", signed),
    "later_effect": ("Later", signed),
    "index": ("The index that day", signed),
}
_AT_NOTHING: Columns = {
    "total_return": ("Total return", signed),
    "return_at_nothing": ("With those positions at nothing", signed),
    "index_return": ("The index's return", signed),
    "index_at_nothing": ("The index's, with them at nothing", signed),
}


def luck_section(run: RunTables, annual: bool) -> dict[str, Any]:
    """Means a period are shown as means a year, if the run has a year."""
    summary, nulls = run.summary.set_index("book"), run.nulls.set_index("book")
    scale = len(run.periods) * run.sessions_per_year / len(run.returns) if annual else 1
    span = "a year" if annual else "a period"
    excess = {
        f"Mean excess return {span}": (scale * summary["mean_excess"], signed),
        "95% interval": _range(scale * summary["mean_excess_low"], scale * summary["mean_excess_high"], signed),
        "p-value": (summary["p_value"], p_value),
        f"Costs {span}": (scale * summary["costs"] * summary["rebalances"] / len(run.periods), _fine),
        "Cost at which the edge is gone": (summary["break_even_cost"], _break_even),
    }
    matched = summary["exposure"].notna().any()
    if matched:
        excess = {"Mean net exposure": (summary["exposure"], _share)} | excess
    against = {f"Real picks, excess {span}": (scale * nulls["real"], signed)}
    for null, name in (("random", "Random picks"), ("shuffled", "Shuffled clusters")):
        against[f"{name}, mean"] = (scale * nulls[null], signed)
        against[f"{name}, 95% of draws"] = _range(scale * nulls[f"{null}_low"], scale * nulls[f"{null}_high"], signed)
        against[f"{name} beaten"] = (nulls[f"{null}_beaten"], _share)
    against["p-value that clustering helps"] = (nulls["clustering_p_value"], p_value)
    return {"matched": matched, "excess": _table(excess, "Book", "summary"), "nulls": _table(against, "Book", "nulls")}


def score_section(run: RunTables) -> dict[str, Any]:
    horizons, fifths = _horizons(run), _fifths(run)
    ic = {
        "Mean rank IC": (horizons["mean"], _correlation),
        "95% interval": _range(horizons["low"], horizons["high"], _correlation),
        "Positive": (horizons["positive"], _share),
        "Periods": (horizons["periods"], whole),
    }
    quantiles = {
        "Mean score": (fifths["score"], score_words(run.description).show),
        "Excess a period": (fifths["excess"], signed),
        "95% interval": _range(fifths["low"], fifths["high"], signed),
    }
    groupings = run.groupings.set_index("book").rename_axis("Book")
    return {
        "charts": score_charts(run),
        "ic": _table(ic, "Horizon", "horizons"),
        "quantiles": _table(quantiles, "Fifth", "quantiles"),
        "groupings": len(groupings) and columns_table(groupings, _GROUPINGS, index=True, csv=table_path("groupings")),
    }


def score_charts(run: RunTables) -> tuple[Chart, Chart]:
    """The rank IC, and returns by fifth of the score."""
    if len(run.ic) > 1:
        ic = bar_chart(run.ic.set_index("as_of")["hold"].to_frame("Rank IC"), "Rank IC in each holding period")
    else:
        ic = bar_chart(_horizons(run)["mean"].to_frame("Rank IC"), "Rank IC by horizon")
    by_fifth = _fifths(run)["excess"].to_frame("Excess return")
    return ic, bar_chart(by_fifth, "Return a period over the index, by fifth of the score", unit="%")


def trading_section(run: RunTables) -> dict[str, Any]:
    books = pd.Index(run.summary["book"], name="Book")
    causes = run.cash.drop(columns="as_of").set_index("book")
    causes = causes.loc[:, causes.any()].assign(**{"in all": causes.sum(axis=1)})
    cash = causes.groupby("book").mean().assign(**{"most at one rebalance": causes["in all"].groupby("book").max()})
    unfilled = {}
    for reason, rows in run.unfilled.set_index("book").groupby("reason"):
        texts = rows["share"].map(_fine) + " (" + rows["tries"].map(whole) + ")"
        unfilled[capital(str(reason))] = _as_numbers(texts.reindex(books))
    positions = run.stopped.assign(size=run.stopped["weight"].abs()).groupby(["date", "symbol", "fate"])
    stopped = positions.agg(books=("book", "size"), largest=("size", "max")).reset_index()
    busts = run.actions[run.actions["kind"].isin(["bust", "write-off"])]
    return {
        "cash": table(cash.reindex(books).rename(columns=capital), _fine, index=True, csv=table_path("cash")),
        "all_cash": list(books[~books.isin(run.orders["book"][run.orders["filled"] > 0].unique())]),
        "unaffordable": _unaffordable(run.unaffordable),
        "unfilled": _table(unfilled, "Book", "unfilled") if unfilled else None,
        "stopped": first_rows(stopped, _STOPPED, table_path("stopped")),
        "at_nothing": _at_nothing(run.summary),
        "bust": busts.drop_duplicates("book")[["book", "date"]].to_numpy(),
    }


def data_section(run: RunTables) -> dict[str, Any]:
    days = run.doubtful.drop_duplicates(["date", "symbol", "book"])
    totals = days.groupby("book", sort=False)["effect"].sum().rename({EQUAL_WEIGHT: INDEX})
    counts = run.audit.groupby(["severity", "kind"]).size().rename("findings").reset_index()
    return {
        "doubtful": first_rows(_doubtful_days(run), _DOUBTFUL, table_path("doubtful")),
        "totals": table(totals.to_frame("Sum over doubtful days").T, signed, index=True, csv=table_path("doubtful")),
        "counts": table(counts.rename(columns=capital), csv=table_path("audit")),
        "audit": first_rows(run.audit, AUDIT_COLUMNS, table_path("audit")),
    }


def _doubtful_days(run: RunTables) -> pd.DataFrame:
    """A row for each doubtful price, with the book that it touched most, the largest effects first."""
    if run.doubtful.empty:
        return run.doubtful
    keys = ["date", "symbol", "kind"]
    held = run.doubtful[run.doubtful["book"] != EQUAL_WEIGHT]
    largest = held.sort_values(["effect", "later_effect"], key=lambda effects: -effects.abs()).drop_duplicates(keys)
    in_index = run.doubtful.loc[run.doubtful["book"] == EQUAL_WEIGHT, [*keys, "effect"]]
    days = largest.merge(in_index.rename(columns={"effect": "index"}), how="outer", on=keys)
    days = days.merge(run.audit.drop_duplicates(keys), on=keys)
    return days.sort_values(["effect", "index"], key=lambda effects: -effects.abs())


def _unaffordable(picks: pd.DataFrame) -> Markup | None:
    """A row for each book and signal at which some pick was too dear, the latest first."""
    if picks.empty:
        return None
    grouped = picks.assign(weight=picks["weight"].abs()).groupby(["as_of", "book"], sort=False)
    rows = grouped.agg(weight=("weight", "sum"), symbols=("symbol", ", ".join)).reset_index()
    rows = rows.sort_values("as_of", ascending=False, kind="stable")
    return first_rows(rows, _UNAFFORDABLE, table_path("unaffordable"))


def _at_nothing(summary: pd.DataFrame) -> Markup | None:
    if summary["return_at_nothing"].isna().all():
        return None
    rows = summary.set_index("book").rename_axis("Book")
    return columns_table(rows, _AT_NOTHING, index=True, csv=table_path("summary"))


def _horizons(run: RunTables) -> pd.DataFrame:
    return run.horizons[run.horizons["periods"] > 0].set_index("horizon").rename(_horizon_name)


def _fifths(run: RunTables) -> pd.DataFrame:
    return run.quantiles.set_axis(list(_FIFTHS))


def _table(columns: dict[str, tuple[pd.Series, Format]], corner: str, source: str) -> Markup:
    """Columns that are missing throughout, such as intervals on a short run, are left out."""
    rows = pd.DataFrame({name: values for name, (values, _) in columns.items()}).dropna(axis=1, how="all")
    formats = {name: show for name, (_, show) in columns.items()}
    return table(rows.rename_axis(corner), formats, index=True, csv=table_path(source))


def _range(low: pd.Series, high: pd.Series, show: Format) -> tuple[pd.Series, Format]:
    texts = [f"{show(least)} to {show(most)}" for least, most in zip(low, high, strict=True)]
    return _as_numbers(pd.Series(texts, low.index).where(low.notna()))


def _as_numbers(texts: pd.Series) -> tuple[pd.Series, Format]:
    """A column of row positions and the format that spells them, so that text lines up as numbers do."""
    rows = pd.Series(range(len(texts)), texts.index).where(texts.notna())
    return rows, lambda row: MISSING if pd.isna(row) else str(texts.iloc[int(row)])


def _break_even(cost: float) -> str:
    return "no edge before costs" if cost == 0 else number_format(",.1f", " bp")(10_000 * cost)


def _horizon_name(horizon: str) -> str:
    return "Holding period" if horizon == "hold" else counted(int(horizon.removesuffix("d")), "session")
