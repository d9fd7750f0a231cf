"""The page of ``reproduce``."""

from typing import Any

import pandas as pd
from markupsafe import Markup

from ..statistics.cluster_quality import INDICATORS
from ..studies.comparison import unequal_k
from ..studies.published import EPOCHS, METHODS, PUBLISHED, Published
from ..studies.reproduce import Reproduction
from .charts import Chart, line_chart
from .compare import MEASURES, SPACE_NAMES, seed_list
from .kit import Format, number_format, plain, render, table, whole

growth = number_format(".4f")
_CLAIMS = {
    "sc": "The network's rank on SC, of five",
    "ch": "Its rank on CH",
    "db": "Its rank on DB",
    "buy_over_index": "Thresholds, of five, at which the buy pool beats the published index",
    "buy_over_equal_weight": "… the equal-weight average",
    "buy_over_sell": "… the sell pool",
}
_VARIANTS = {"ratios": "Here", "rebased": "Variant: rebased prices"}


def draw_reproduction(reproduction: Reproduction) -> str:
    paper = PUBLISHED[reproduction.description.market]
    variants = {inputs: _variant(reproduction, inputs, paper) for inputs in reproduction.fits["inputs"].unique()}
    return render(
        "reproduce.html",
        title=f"The paper's experiments on the {paper.name}",
        subtitle=f"Trained 2015-01 to 2018-02, observed to 2018-05, held in 2018-06; {seed_list(reproduction.seeds)}",
        labels=reproduction_labels(reproduction),
        verdict=reproduction.verdict,
        reproduction=reproduction,
        paper=paper,
        claims=_table(_claims(reproduction.claims), "claims.csv"),
        averages=_table(_averages(reproduction, paper), "run.json"),
        prices=_charts(reproduction.lines, ""),
        variants=variants,
    )


def headlines(reproduction: Reproduction) -> dict[str, pd.DataFrame]:
    """The paper's two tables as text, under their captions, for a terminal."""
    paper = PUBLISHED[reproduction.description.market]
    size = f"{reproduction.stocks} stocks (the paper kept {paper.stocks}), K = {reproduction.k}"
    return {
        f"{paper.numbers['indicators']}: {size}": _indicators(reproduction, "ratios", INDICATORS),
        paper.numbers["pools"]: _pools(reproduction, "ratios")[["Pool", "Threshold", "Paper", "Here", "Stocks"]],
        "What the pools are measured against": _averages(reproduction, paper),
    }


def reproduction_labels(reproduction: Reproduction) -> dict[str, str]:
    fits = reproduction.fits
    paper, labels = PUBLISHED[reproduction.description.market], dict(reproduction.labels)
    if reproduction.epochs != EPOCHS:
        name = "Fewer passes than the paper" if reproduction.epochs < EPOCHS else "More passes than the paper"
        passes = f"--epochs {reproduction.epochs}, and the paper's with {EPOCHS}"
        labels[name] = f"The networks were pre-trained with {passes}."
    if reproduction.k != paper.clusters:
        labels["Not the paper's K"] = f"K is {reproduction.k} here, and {paper.clusters} in the paper."
    if abs(reproduction.stocks / paper.stocks - 1) > 0.1:
        labels["Not the paper's stocks"] = (
            f"{reproduction.stocks} stocks are eligible, and the paper kept {paper.stocks}."
        )
    methods = fits["model"].map(METHODS) + fits["inputs"].map({"ratios": "", "rebased": " on rebased prices"})
    return labels | unequal_k(fits["clusters"].groupby(methods, sort=False).mean(), reproduction.k)


def _variant(reproduction: Reproduction, inputs: str, paper: Published) -> dict[str, Any]:
    elbow = reproduction.elbow[reproduction.elbow["inputs"] == inputs].set_index("clusters")
    knee = elbow[elbow["chosen"]]["sse"]
    caption = f"Figure 6. SSE of k-means: the knee is at K = {knee.index[0]}; the paper chose {paper.clusters}"
    return {
        "space": SPACE_NAMES[inputs],
        "seeds": seed_list(reproduction.seeds if inputs == "ratios" else reproduction.rebased_seeds),
        "common": _table(_indicators(reproduction, inputs, (*INDICATORS, "clusters"))),
        "own": _table(_indicators(reproduction, inputs, tuple(f"own_{name}" for name in INDICATORS))),
        "unseen": _table(_indicators(reproduction, inputs, ("coherence", "singletons", "largest"))),
        "pools": _table(_pools(reproduction, inputs), "pools.csv"),
        "elbow": line_chart(elbow[["sse"]], caption, x_label="K", dots=list(knee.items()), zero=True, legend=False),
        "clusters": _charts(reproduction.lines, inputs),
    }


def _claims(claims: pd.DataFrame) -> pd.DataFrame:
    here = {_VARIANTS[str(inputs)]: rows.set_index("claim") for inputs, rows in claims.groupby("inputs")}
    spans = {name: _span(rows, whole) for name, rows in here.items()}
    text = pd.DataFrame({"Paper": here["Here"]["published"].map(whole), **spans}).loc[list(_CLAIMS)]
    return text.rename(index=_CLAIMS).reset_index(names="Claim")


def _indicators(reproduction: Reproduction, inputs: str, names: tuple[str, ...]) -> pd.DataFrame:
    scores = reproduction.indicators[reproduction.indicators["inputs"] == inputs].set_index("model")
    columns = {}
    for name in names:
        (title, show), rows = MEASURES[name], scores[scores["indicator"] == name]
        if rows["published"].notna().any():
            columns[f"{title}, paper"] = rows["published"].map(show)
            title += ", here"
        columns[title] = _spread(rows, show)
    return pd.DataFrame(columns).loc[list(METHODS)].rename(index=METHODS).reset_index(names="Method")


def _pools(reproduction: Reproduction, inputs: str) -> pd.DataFrame:
    rows = reproduction.pools[reproduction.pools["inputs"] == inputs]
    return pd.DataFrame(
        {
            "Pool": "To " + rows["book"],
            "Threshold": rows["threshold"].map(plain),
            "Paper": rows["published"].map(growth),
            "Here": _spread(rows, growth).where(rows["stocks"] > 0, "empty pool"),
            "Stocks": rows["stocks"].map(plain),
            "Random pools that did as well": rows["p_value"].map(number_format(".0%")),
        }
    )


def _averages(reproduction: Reproduction, paper: Published) -> pd.DataFrame:
    index = "needs --index" if reproduction.index is None else growth(reproduction.index)
    rows = [
        ("Published index", growth(paper.average), index),
        ("Equal weight", plain(None), growth(reproduction.equal_weight)),
    ]
    return pd.DataFrame(rows, columns=["Average", "Paper", "Here"])


def _spread(rows: pd.DataFrame, show: Format) -> pd.Series:
    """The mean, and the range where seeds differ."""
    mean, span = rows["mean"].map(show), _span(rows, show)
    return mean.where(mean == span, mean + " (" + span + ")")


def _span(rows: pd.DataFrame, show: Format) -> pd.Series:
    low, high = rows["min"].map(show), rows["max"].map(show)
    return low.where(low == high, low + " to " + high)


def _table(text: pd.DataFrame, csv: str = "indicators.csv") -> Markup:
    return table(text.set_index(text.columns[0]), index=True, csv=csv)


def _charts(lines: pd.DataFrame, inputs: str) -> list[Chart]:
    charts = lines[lines["inputs"] == inputs].groupby("chart", sort=False)
    return [
        line_chart(rows.pivot(index="date", columns="symbol", values="price"), str(title)) for title, rows in charts
    ]
