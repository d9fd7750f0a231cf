"""The one sentence that says whether a result can be told from luck."""

import pandas as pd

from .bootstrap import FEWEST_PERIODS, SIGNIFICANCE


def verdict(summary: pd.DataFrame, traded: bool) -> str:
    """It speaks of the books that would be held. Those of the sell pool get a clause, or lead if they are alone."""
    books = summary.set_index("book")
    count = int(books["rebalances"].iloc[0])
    held, sold = books[books["kind"] != "sell"], books[books["kind"] == "sell"]
    outcome = _outcome(held) if len(held) else _lag(sold)
    if not traded:
        outcome = "every book stayed in cash"
    if count < FEWEST_PERIODS:
        return (
            f"Too few periods to tell skill from luck ({count} rebalance{'s' * (count != 1)}, "
            f"where {FEWEST_PERIODS} are needed): {outcome}."
        )
    opening = f"Over {count} rebalances {outcome}"
    if not traded:
        return f"{opening}, so there is nothing to judge."
    tried = f", allowing for the {len(books)} books tried" * (len(books) > 1)
    real = books[_is_significant(books)].sort_values("p_value", kind="stable")
    if real.empty:
        finding = "so there is no sign of an edge" if _lost(books) else "which cannot be told from luck"
        return f"{opening}, {finding} (smallest {_p(books['p_value'].min())}{tried})."
    winners = real[real["kind"] != "sell"]
    if len(winners):
        return f"{opening}, and the lead of {winners.index[0]} is unlikely to be luck ({_p(winners['p_value'].min())}{tried})."
    luck = f"by more than luck is likely to explain ({_p(real['p_value'].min())}{tried})"
    if held.empty:
        return f"{opening}, {real.index[0]} {luck}."
    return f"{opening}, with no lead beyond luck, though the stocks to avoid ({real.index[0]}) lagged {luck}."


def mood(summary: pd.DataFrame) -> str:
    """The verdict in a word: ``significant``, ``lost`` or ``undecided``."""
    held = summary[summary["kind"] != "sell"]
    if _is_significant(held if len(held) else summary).any():
        return "significant"
    return "lost" if summary["p_value"].notna().all() and _lost(summary) else "undecided"


def _lost(books: pd.DataFrame) -> bool:
    held = books[books["kind"] != "sell"]
    return bool((held["excess_return"] < 0).all() if len(held) else (books["mean_excess"] > 0).all())


def _is_significant(books: pd.DataFrame) -> pd.Series:
    """A book whose swings ate its mean excess, so that it ended behind, has no lead to call real."""
    return (books["p_value"] <= SIGNIFICANCE) & ((books["kind"] == "sell") | (books["excess_return"] > 0))


def _outcome(held: pd.DataFrame) -> str:
    name = held["excess_return"].idxmax()
    best = held.loc[[name]].iloc[0]
    ahead, hedged = int((held["excess_return"] > 0).sum()), held["kind"] == "long_short"
    figures = f"returned {best['total_return']:+.2%}"
    if best["kind"] != "long_short":
        figures += f" against {best['index_return']:+.2%}"
    benchmark = "cash" if hedged.all() else "its benchmark" if hedged.any() else "the equal-weight index"
    verb = "beat" if ahead else "lost to" if best["excess_return"] < 0 else "did not beat"
    if len(held) == 1:
        return f"the rule {verb} {benchmark} ({name} {figures})"
    noun = "threshold" if held["kind"].nunique() == 1 else "book"
    where = f"{ahead} of {len(held)} {noun}s" if 0 < ahead < len(held) else f"every {noun}"
    return f"the rule {verb} {benchmark} {'at' if noun == 'threshold' else 'in'} {where} (the best, {name}, {figures})"


def _lag(sold: pd.DataFrame) -> str:
    behind = int((sold["mean_excess"] < 0).sum())
    return f"the sell pool lagged the index before costs at {behind} of {len(sold)} threshold{'s' * (len(sold) > 1)}"


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.{3 if value < 0.1 else 2}f}"
