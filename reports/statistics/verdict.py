"""The one sentence that says whether a result can be told from luck, for a backtest and for a sweep."""

from collections.abc import Callable

import pandas as pd

from ..labels import counted, is_mostly_cash, is_one_stock
from ..tables import best_first
from .bootstrap import FEWEST_PERIODS, SIGNIFICANCE


def verdict(summary: pd.DataFrame, *, traded: bool, frictionless: bool) -> str:
    """It speaks of the books that would be held. Those that are meant to lag get a clause, or lead if alone."""
    periods = int(summary["periods"].iloc[0])
    held = summary[summary["hoped_sign"] > 0]
    if not traded:
        outcome = "every book stayed in cash"
    elif held.empty:
        outcome = f"before costs {_lagging(summary)}"
    else:
        outcome = f"{'without' if frictionless else 'after'} costs {_standing(held)}"
    if periods < FEWEST_PERIODS:
        needed = f"{counted(periods, 'holding period')}, where {FEWEST_PERIODS} are needed"
        return f"Too few periods to tell skill from luck ({needed}): {outcome}."
    finding = _finding(summary) if traded else "so there is nothing to judge"
    return f"Over {periods} holding periods, {outcome}, {finding}."


def sweep_verdict(summary: pd.DataFrame, periods: int, name: Callable[[pd.Series], str]) -> str:
    """`name` gives a row's book with its settings."""
    best = best_first(summary).iloc[0]
    found = f"the best of {counted(len(summary), 'book')} tried, {name(best)}, {_result(best)}"
    if periods < FEWEST_PERIODS:
        return f"Too few periods to tell skill from luck ({periods}, where {FEWEST_PERIODS} are needed): {found}."
    evidence = f"{_p(best['p_value'])} allowing for them all"
    if pd.notna(best["deflated_sharpe"]):
        evidence += f"; deflated Sharpe ratio {best['deflated_sharpe']:.2f}"
    real = summary[_is_significant(summary)]
    if best.name in real.index and not _is_behind(best):
        return f"Over {periods} periods {found}, which is unlikely to be luck ({evidence})."
    if best.name in real.index:
        return f"Over {periods} periods {found}, though {_edge(best, 'that book')} ({evidence})."
    sentence = f"Over {periods} periods {found}, which cannot be told from luck ({evidence})"
    if real.empty:
        return f"{sentence}."
    other = best_first(real).iloc[0]
    return f"{sentence}, though {_edge(other, name(other))} ({_p(other['p_value'])})."


def mood(summary: pd.DataFrame) -> str:
    """The verdict in a word: ``significant``, ``lost`` or ``undecided``."""
    held = summary[summary["hoped_sign"] > 0]
    judged = held if len(held) else summary
    real = judged[_is_significant(judged)]
    if len(real):
        return "undecided" if _is_behind(best_first(real).iloc[0]) else "significant"
    return "lost" if summary["p_value"].notna().all() and _lost(summary) else "undecided"


def _lagging(books: pd.DataFrame) -> str:
    behind = int((books["mean_excess"] < 0).sum())
    if len(books) == 1:
        return f"{books['book'].iloc[0]} {'lagged' if behind else 'did not lag'} the index"
    return f"{behind} of the {len(books)} books of stocks to avoid lagged the index"


def _standing(held: pd.DataFrame) -> str:
    best, ahead = best_first(held).iloc[0], int((held["excess_return"] > 0).sum())
    benchmarks = set(held["benchmark"])
    against = "the equal-weight index" if benchmarks == {"index"} else "cash"
    if len(benchmarks) > 1:
        against = "their benchmarks" if 1 < ahead < len(held) else "its benchmark"
    verb = "beat" if ahead else "lost to" if best["excess_return"] < 0 else "did not beat"
    if len(held) == 1:
        return f"{best['book']} {verb} {against} (it {_result(best)})"
    kinds = set(held["kind"])
    books = f"{len(held)} {kinds.pop()} books" if len(kinds) == 1 else f"{len(held)} books"
    which = f"{ahead} of the {books}" if 0 < ahead < len(held) else f"each of the {books}"
    in_cash = sum(is_mostly_cash(book) for _, book in held[held["excess_return"] > 0].iterrows())
    if in_cash and ahead > 1:  # cash beats a falling market, whatever was picked
        against += f", {in_cash} of them while mostly in cash"
    return f"{which} {verb} {against} (the best, {best['book']}, {_result(best)})"


def _result(book: pd.Series) -> str:
    """What a book made, in the measure by which `best_first` ranks it."""
    if book["hoped_sign"] < 0:
        return f"was {book['mean_excess']:+.2%} a period from the index before costs{_caveat(book)}"
    against = "the index" if book["benchmark"] == "index" else "cash"
    return f"returned {book['total_return']:+.2%} against {book['benchmark_return']:+.2%} for {against}{_caveat(book)}"


def _caveat(book: pd.Series) -> str:
    if is_mostly_cash(book) and is_one_stock(book):
        return " while mostly in cash, and otherwise in one stock"
    if is_mostly_cash(book):
        return " while mostly in cash"
    return " while mostly in one stock" if is_one_stock(book) else ""


def _finding(books: pd.DataFrame) -> str:
    tried = f", allowing for the {len(books)} books tried" if len(books) > 1 else ""
    real = books[_is_significant(books)]
    if real.empty:
        finding = "so there is no sign of an edge" if _lost(books) else "which cannot be told from luck"
        least = _p(books["p_value"].min())
        return f"{finding} (smallest {least}{tried})" if tried else f"{finding} ({least})"
    book = best_first(real).iloc[0]
    if book["hoped_sign"] < 0 and (books["hoped_sign"] > 0).any():
        link = "with no lead beyond luck, though"
    else:
        link = "though" if _is_behind(book) else "and"
    return f"{link} {_edge(book, book['book'])} ({_p(book['p_value'])}{tried})"


def _edge(book: pd.Series, name: str) -> str:
    if book["hoped_sign"] < 0:
        edge = f"the lag of {name}"
    elif book["benchmark"] == "index" and (_is_behind(book) or is_mostly_cash(book)):
        edge = f"the lead of {name} over the index at its own exposure"
    else:
        edge = f"the lead of {name}"
    return f"{edge}{_caveat(book)} is unlikely to be luck"


def _is_behind(book: pd.Series) -> bool:
    return bool(book["hoped_sign"] > 0 and book["excess_return"] <= 0)


def _lost(books: pd.DataFrame) -> bool:
    held = books[books["hoped_sign"] > 0]
    return bool((held["excess_return"] < 0).all() if len(held) else (books["mean_excess"] > 0).all())


def _is_significant(books: pd.DataFrame) -> pd.Series:
    """A book whose swings ate its mean excess, so that it ended behind what it was tested against, has no real lead."""
    tested_against = books["matched_return"].fillna(books["benchmark_return"])
    return (books["p_value"] <= SIGNIFICANCE) & ((books["hoped_sign"] < 0) | (books["total_return"] > tested_against))


def _p(value: float) -> str:
    if value < 0.001:
        return "p < 0.001"
    return f"p = {value:.3f}" if value < 0.1 else f"p = {value:.2f}"
