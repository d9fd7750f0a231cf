"""The page of ``reproduce``."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from markupsafe import Markup

from ..statistics.cluster_quality import INDICATORS
from ..studies.published import EPOCHS, METHODS, PUBLISHED, Published
from ..studies.reproduce import Reproduction
from .charts import line_chart
from .compare import MEASURES, SPACE_NAMES, seed_list, unequal_k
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
    facts = reproduction.facts
    paper = PUBLISHED[facts["market"]]
    variants = {inputs: _variant(reproduction, inputs, paper) for inputs in reproduction.fits["inputs"].unique()}
    return render(
        "reproduce.html",
        title=f"The paper's experiments on the {paper.name}",
        subtitle=f"Trained 2015-01 to 2018-02, observed to 2018-05, held in 2018-06; {seed_list(facts['seeds'])}",
        labels=reproduction_labels(reproduction),
        verdict=reproduction.verdict,
        facts=facts,
        paper=paper,
        claims=_table(_claims(reproduction.claims)),
        averages=_table(_averages(facts, paper)),
        prices=_charts(reproduction.lines, ""),
        variants=variants,
    )


def headlines(reproduction: Reproduction) -> dict[str, pd.DataFrame]:
    """The paper's two tables as text, under their captions, for a terminal."""
    facts = reproduction.facts
    paper = PUBLISHED[facts["market"]]
    size = f"{facts['stocks']} stocks (the paper kept {paper.stocks}), K = {facts['k']}"
    return {
        f"{paper.numbers['indicators']}: {size}": _indicators(reproduction, "ratios", INDICATORS),
        paper.numbers["pools"]: _pools(reproduction, "ratios")[["Pool", "Threshold", "Paper", "Here", "Stocks"]],
        "What the pools are measured against": _averages(facts, paper),
    }


def reproduction_labels(reproduction: Reproduction) -> dict[str, str]:
    facts, fits = reproduction.facts, reproduction.fits
    paper, labels = PUBLISHED[facts["market"]], dict(reproduction.labels)
    if facts["epochs"] != EPOCHS:
        name = "Fewer passes than the paper" if facts["epochs"] < EPOCHS else "More passes than the paper"
        labels[name] = f"The networks were pre-trained with --epochs {facts['epochs']}, and the paper's with {EPOCHS}."
    if facts["k"] != paper.clusters:
        labels["Not the paper's K"] = f"K is {facts['k']} here, and {paper.clusters} in the paper."
    if abs(facts["stocks"] / paper.stocks - 1) > 0.1:
        labels["Not the paper's stocks"] = f"{facts['stocks']} stocks are eligible, and the paper kept {paper.stocks}."
    methods = fits["model"].map(METHODS) + fits["inputs"].map({"ratios": "", "rebased": " on rebased prices"})
    return labels | unequal_k(fits["clusters"].groupby(methods, sort=False).mean(), facts["k"])


def _variant(reproduction: Reproduction, inputs: str, paper: Published) -> dict[str, Any]:
    elbow = reproduction.elbow[reproduction.elbow["inputs"] == inputs].set_index("clusters")
    knee = elbow[elbow["chosen"]]["sse"]
    caption = f"Figure 6. SSE of k-means: the knee is at K = {knee.index[0]}; the paper chose {paper.clusters}"
    return {
        "space": SPACE_NAMES[inputs],
        "seeds": seed_list(reproduction.facts["seeds" if inputs == "ratios" else "rebased_seeds"]),
        "common": _table(_indicators(reproduction, inputs, (*INDICATORS, "clusters"))),
        "own": _table(_indicators(reproduction, inputs, tuple(f"own_{name}" for name in INDICATORS))),
        "unseen": _table(_indicators(reproduction, inputs, ("coherence", "singletons", "largest"))),
        "pools": _table(_pools(reproduction, inputs)),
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


def _averages(facts: Mapping[str, Any], paper: Published) -> pd.DataFrame:
    index = "needs --index" if facts["index"] is None else growth(facts["index"])
    rows = [
        ("Published index", growth(paper.average), index),
        ("Equal weight", plain(None), growth(facts["equal_weight"])),
    ]
    return pd.DataFrame(rows, columns=["Average", "Paper", "Here"])


def _spread(rows: pd.DataFrame, show: Format) -> pd.Series:
    """The mean, and the range where seeds differ."""
    mean, span = rows["mean"].map(show), _span(rows, show)
    return mean.where(mean == span, mean + " (" + span + ")")


def _span(rows: pd.DataFrame, show: Format) -> pd.Series:
    low, high = rows["min"].map(show), rows["max"].map(show)
    return low.where(low == high, low + " to " + high)


def _table(text: pd.DataFrame) -> Markup:
    return table(text.set_index(text.columns[0]), index=True)


def _charts(lines: pd.DataFrame, inputs: str) -> list[Markup]:
    charts = lines[lines["inputs"] == inputs].groupby("chart", sort=False)
    return [
        line_chart(rows.pivot(index="date", columns="symbol", values="price"), str(title)) for title, rows in charts
    ]
