"""The overview's tables and charts on luck, the score, trading and the data."""

from typing import Any

import pandas as pd
from markupsafe import Markup

from ...strategies.result import EQUAL_WEIGHT
from ..tables import RunTables
from .charts import bar_chart
from .kit import MISSING, Format, number_format, p_value, percent, signed, table, whole

_MOST_ROWS = 200
_correlation = number_format("+.3f")
_share = number_format(".0%")
_fine = number_format(".2%")


def luck_section(run: RunTables, annual: bool) -> dict[str, Any]:
    """Means a period are shown as means a year, if the run has a year."""
    summary, nulls = run.summary.set_index("book"), run.nulls.set_index("book")
    scale = len(run.periods) * run.facts["sessions_per_year"] / len(run.returns) if annual else 1
    span = "a year" if annual else "a period"
    excess = {
        f"Mean excess return {span}": (scale * summary["mean_excess"], signed),
        "95% interval": _range(scale * summary["mean_excess_low"], scale * summary["mean_excess_high"], signed),
        "p-value": (summary["p_value"], p_value),
        f"Costs {span}": (scale * summary["costs"], _fine),
        "Cost at which the edge is gone": (summary["break_even_cost"], _break_even),
    }
    against = {f"Real pools, excess {span}": (scale * nulls["real"], signed)}
    for null, name in (("random", "Random pools"), ("shuffled", "Shuffled clusters")):
        against[f"{name}, mean"] = (scale * nulls[null], signed)
        against[f"{name}, 95% of draws"] = _range(scale * nulls[f"{null}_low"], scale * nulls[f"{null}_high"], signed)
        against[f"{name} beaten"] = (nulls[f"{null}_beaten"], _share)
    against["p-value that clustering helps"] = (nulls["clustering_p_value"], p_value)
    return {"excess": _table(excess, "Book"), "nulls": _table(against, "Book")}


def score_section(run: RunTables) -> dict[str, Any]:
    horizons = run.horizons[run.horizons["periods"] > 0].set_index("horizon").rename(_horizon_name)
    ic = {
        "Mean rank IC": (horizons["mean"], _correlation),
        "95% interval": _range(horizons["low"], horizons["high"], _correlation),
        "Positive": (horizons["positive"], _share),
        "Periods": (horizons["periods"], whole),
    }
    fifths = run.quantiles.set_axis(["Lowest", "2nd", "3rd", "4th", "Highest"])
    quantiles = {
        "Mean score": (fifths["score"], signed),
        "Excess a period": (fifths["excess"], signed),
        "95% interval": _range(fifths["low"], fifths["high"], signed),
    }
    if len(run.ic) > 1:
        ic_chart = bar_chart(run.ic.set_index("as_of")["hold"].to_frame("Rank IC"), "Rank IC in each holding period")
    else:
        ic_chart = bar_chart(horizons["mean"].to_frame("Rank IC"), "Rank IC by horizon")
    by_fifth = fifths["excess"].to_frame("Excess return")
    return {
        "ic_chart": ic_chart,
        "ic": _table(ic, "Horizon"),
        "quantile_chart": bar_chart(by_fifth, "Return a period over the index, by fifth of the score", unit="%"),
        "quantiles": _table(quantiles, "Fifth"),
    }


def trading_section(run: RunTables) -> dict[str, Any]:
    books = pd.Index(run.summary["book"], name="Book")
    causes = run.cash.drop(columns="as_of").set_index("book")
    causes = causes.loc[:, causes.any()].assign(**{"in all": causes.sum(axis=1)})
    cash = causes.groupby("book").mean().assign(**{"most at one rebalance": causes["in all"].groupby("book").max()})
    unfilled = {}
    for reason, rows in run.unfilled.set_index("book").groupby("reason"):
        texts = rows["share"].map(_fine) + " (" + rows["tries"].map(whole) + ")"
        unfilled[_capital(str(reason))] = _as_numbers(texts.reindex(books))
    groups = run.stopped.groupby(["date", "symbol", "fate"])
    stopped = groups.agg(books=("book", "size"), largest=("weight", lambda weights: weights.abs().max())).reset_index()
    stopped.columns = pd.Index(["Date", "Stock", "What happened", "Books that held it", "Largest weight"])
    return {
        "cash": table(cash.reindex(books).rename(columns=_capital), _fine, index=True),
        "all_cash": list(books[~books.isin(run.orders["book"][run.orders["filled"] > 0].unique())]),
        "unfilled": _table(unfilled, "Book") if unfilled else None,
        "stopped": _first_rows(stopped, {"Largest weight": percent}, "evidence/stopped.csv"),
        "bust": run.actions.loc[run.actions["kind"] == "bust", ["book", "date"]].drop_duplicates("book").to_numpy(),
    }


def data_section(run: RunTables) -> dict[str, Any]:
    keys = ["date", "symbol", "kind"]
    held = run.doubtful[run.doubtful["book"] != EQUAL_WEIGHT]
    largest = held.loc[(held["effect"].abs() + 1e-6 * held["later_effect"].abs()).sort_values(ascending=False).index]
    in_index = run.doubtful.loc[run.doubtful["book"] == EQUAL_WEIGHT, [*keys, "effect"]]
    days = largest.drop_duplicates(keys).merge(in_index.rename(columns={"effect": "index"}), how="outer", on=keys)
    days = days.merge(run.audit.drop_duplicates(keys), on=keys) if len(days) else days.assign(detail="")
    days = days.sort_values(["effect", "index"], key=lambda effects: -effects.abs())
    columns: dict[str, tuple[str, Format | None]] = {
        "date": ("Date", None),
        "symbol": ("Stock", None),
        "detail": ("Finding", None),
        "book": ("Book most affected", None),
        "profit": ("Profit or loss that day", number_format("+,.0f")),
        "effect": ("As a share of the book", signed),
        "later_effect": ("Later", signed),
        "index": ("The index that day", signed),
    }
    formats = {name: show for name, show in columns.values() if show}
    totals = run.doubtful.drop_duplicates(["date", "symbol", "book"]).groupby("book", sort=False)[["effect"]].sum()
    counts = run.audit.groupby(["severity", "kind"]).size().rename("findings").reset_index()
    days = days[list(columns)].rename(columns=lambda name: columns[name][0])
    return {
        "doubtful": _first_rows(days, formats, "evidence/doubtful.csv"),
        "totals": table(totals.T.set_axis(["Sum over doubtful days"]), signed, index=True),
        "counts": table(counts.rename(columns=_capital)),
        "audit": _first_rows(run.audit.rename(columns=_capital), {}, "evidence/audit.csv"),
    }


def _table(columns: dict[str, tuple[pd.Series, Format]], corner: str) -> Markup:
    """Columns that are missing throughout, such as intervals on a short run, are left out."""
    rows = pd.DataFrame({name: values for name, (values, _) in columns.items()}).dropna(axis=1, how="all")
    return table(rows.rename_axis(corner), {name: show for name, (_, show) in columns.items()}, index=True)


def _range(low: pd.Series, high: pd.Series, show: Format) -> tuple[pd.Series, Format]:
    texts = [f"{show(least)} to {show(most)}" for least, most in zip(low, high, strict=True)]
    return _as_numbers(pd.Series(texts, low.index).where(low.notna()))


def _as_numbers(texts: pd.Series) -> tuple[pd.Series, Format]:
    """A column of row positions and the format that spells them, so that text lines up as numbers do."""
    rows = pd.Series(range(len(texts)), texts.index).where(texts.notna())
    return rows, lambda row: MISSING if pd.isna(row) else str(texts.iloc[int(row)])


def _first_rows(rows: pd.DataFrame, formats: dict[str, Format], file: str) -> Markup | None:
    note = Markup('<p class="note">The first {} of {:,}. All are in <code>{}</code>.</p>')
    more = note.format(_MOST_ROWS, len(rows), file) if len(rows) > _MOST_ROWS else ""
    return table(rows.head(_MOST_ROWS), formats) + more if len(rows) else None


def _break_even(cost: float) -> str:
    return "no edge before costs" if cost == 0 else number_format(",.1f", " bp")(10_000 * cost)


def _horizon_name(horizon: str) -> str:
    return "Holding period" if horizon == "hold" else f"{horizon[:-1]} session{'s' * (horizon != '1d')}"


def _capital(name: str) -> str:
    return name[0].upper() + name[1:]
