"""The one sentence that says whether a result can be told from luck."""

import pandas as pd

from .bootstrap import FEWEST_PERIODS, SIGNIFICANCE


def verdict(summary: pd.DataFrame, *, traded: bool, frictionless: bool) -> str:
    """It speaks of the books that would be held. Those of the sell pool get a clause, or lead if they are alone."""
    books = summary.set_index("book")
    count = int(books["rebalances"].iloc[0])
    held = books[books["kind"] != "sell"]
    if not traded:
        outcome = "every book stayed in cash"
    elif held.empty:
        behind = (books["mean_excess"] < 0).sum()
        outcome = f"before costs the sell pool lagged the index at {behind} of {_count(len(books), 'threshold')}"
    else:
        outcome = f"{'without' if frictionless else 'after'} costs the rule {_standing(held)}"
    if count < FEWEST_PERIODS:
        needed = f"{_count(count, 'rebalance')}, where {FEWEST_PERIODS} are needed"
        return f"Too few periods to tell skill from luck ({needed}): {outcome}."
    return f"Over {count} rebalances, {outcome}, {_finding(books) if traded else 'so there is nothing to judge'}."


def mood(summary: pd.DataFrame) -> str:
    """The verdict in a word: ``significant``, ``lost`` or ``undecided``."""
    held = summary[summary["kind"] != "sell"]
    if _is_significant(held if len(held) else summary).any():
        return "significant"
    return "lost" if summary["p_value"].notna().all() and _lost(summary) else "undecided"


def _finding(books: pd.DataFrame) -> str:
    tried = f", allowing for the {len(books)} books tried" * (len(books) > 1)
    real = books[_is_significant(books)].sort_values("p_value", kind="stable")
    if real.empty:
        finding = "so there is no sign of an edge" if _lost(books) else "which cannot be told from luck"
        return f"{finding} ({'smallest ' * (len(books) > 1)}{_p(books)}{tried})"
    leaders = real[real["kind"] != "sell"]
    if len(leaders):
        return f"and the lead of {leaders.index[0]} is unlikely to be luck ({_p(leaders)}{tried})"
    lag = f"the lag of {real.index[0]} is unlikely to be luck ({_p(real)}{tried})"
    return f"and {lag}" if (books["kind"] == "sell").all() else f"with no lead beyond luck, though {lag}"


def _lost(books: pd.DataFrame) -> bool:
    held = books[books["kind"] != "sell"]
    return bool((held["excess_return"] < 0).all() if len(held) else (books["mean_excess"] > 0).all())


def _is_significant(books: pd.DataFrame) -> pd.Series:
    """A book whose swings ate its mean excess, so that it ended behind, has no lead to call real."""
    return (books["p_value"] <= SIGNIFICANCE) & ((books["kind"] == "sell") | (books["excess_return"] > 0))


def _standing(held: pd.DataFrame) -> str:
    name = held["excess_return"].idxmax()
    best = held.loc[[name]].iloc[0]
    ahead, hedged = int((held["excess_return"] > 0).sum()), held["kind"] == "long_short"
    figures = f"returned {best['total_return']:+.2%}"
    if best["kind"] != "long_short":
        figures += f" against {best['index_return']:+.2%}"
    benchmark = "cash" if hedged.all() else "its benchmark" if hedged.any() else "the equal-weight index"
    verb = "beat" if ahead else "lost to" if best["excess_return"] < 0 else "did not beat"
    if len(held) == 1:
        return f"{verb} {benchmark} ({name} {figures})"
    noun = "threshold" if held["kind"].nunique() == 1 else "book"
    where = (
        f"{ahead} of {len(held)} {noun}s"
        if 0 < ahead < len(held)
        else f"{'any' if verb == 'did not beat' else 'every'} {noun}"
    )
    return f"{verb} {benchmark} {'at' if noun == 'threshold' else 'in'} {where} (the best, {name}, {figures})"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _p(books: pd.DataFrame) -> str:
    least = books["p_value"].min()
    return "p < 0.001" if least < 0.001 else f"p = {least:.{3 if least < 0.1 else 2}f}"
