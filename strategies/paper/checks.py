"""What stops a run before it changes anything, and what a run says of the prices that it has used."""

import numpy as np
import pandas as pd

from ...feeds import calendar
from ...feeds.findings import some_of
from ...feeds.markets.record import Market
from ...feeds.panel import Panel
from ...signals.scores.catalogue import open_score
from ...signals.scores.given import GivenScore
from ...support.errors import ClusterpickError
from .account import PaperAccount
from .sessions import following_session
from .settings import AccountSettings

_ACCEPT_GAPS = "If they really did not trade, run with --accept-gaps."
_SESSIONS_OF_SILENCE = 3


def check_sessions(market: Market, dates: pd.DatetimeIndex, since: pd.Timestamp, day: pd.Timestamp) -> None:
    """Refuse prices that lack a session from `since` to `day`."""
    if market.calendar is None:
        expected = following_session(market, dates, dates[-1])
        if expected <= day:
            raise ClusterpickError(
                f"The prices end on {dates[-1]:%Y-%m-%d}, so nothing was done. Bring them up to {day:%Y-%m-%d}. "
                f"If {expected:%Y-%m-%d} was a holiday, the next run with later prices carries on."
            )
    elif len(missing := calendar.sessions(market, since, day).difference(dates)):
        raise ClusterpickError(
            f"The prices lack the session of {missing[0]:%Y-%m-%d}, so nothing was done. "
            "Bring them up to date and run again, or give an earlier --as-of."
        )


def check_gaps(panel: Panel, today: pd.Timestamp, known: set[str]) -> None:
    """Refuse prices that look half written: over a third of the stocks are missing, or have no bar today.

    `known` are the stocks of the account's latest signal. Once later prices follow, a thin session was a real one.
    """
    gone = known.difference(panel.symbols.tolist())
    if _is_over_a_third(len(gone), len(known)):
        raise ClusterpickError(
            f"The prices lack {len(gone):,} of the account's {len(known):,} stocks ({some_of(sorted(gone))}), so "
            f"nothing was done. Add them. {_ACCEPT_GAPS}"
        )
    if panel.dates[-1] != today or len(panel.dates) < 2:
        return
    expected = ~np.isnan(panel.close[-2]) & panel.member[-1]
    absent = panel.symbols[expected & np.isnan(panel.close[-1])]
    if _is_over_a_third(len(absent), int(expected.sum())):
        raise ClusterpickError(
            f"{len(absent):,} of the last session's {expected.sum():,} stocks have no price on {today:%Y-%m-%d} "
            f"({some_of(absent)}), so nothing was done. Complete that session and run again. {_ACCEPT_GAPS}"
        )


def check_score_is_fresh(settings: AccountSettings, panel: Panel) -> None:
    """Refuse a score file whose last date is older than twice its usual spacing. Holidays do not count."""
    if not settings.score_is_given:
        return
    score = open_score(settings, panel)
    if not isinstance(score, GivenScore):
        return
    age = int((panel.dates > score.dates[-1]).sum())
    if age > 2 * score.spacing:
        raise ClusterpickError(
            f"The score {score.name} ends on {score.dates[-1]:%Y-%m-%d}, {age:,} sessions ago, though its dates are "
            f"usually {score.spacing:g} apart. Nothing was done. Bring it up to date, and run again."
        )


def doubts_about_orders(account: PaperAccount, panel: Panel) -> list[str]:
    """A sentence for each doubtful price that is behind the pick or the size of one of tomorrow's orders."""
    database = account.database
    ordered = [symbol for (symbol,) in database.execute("SELECT symbol FROM pending")]
    if not ordered:
        return []
    since = database.value("SELECT coalesce(observed_from, as_of) FROM rebalances ORDER BY as_of DESC")
    doubts = _doubts(panel, ordered, pd.Timestamp(since))
    unconfirmed = panel.symbols[panel.unconfirmed[-1]].intersection(ordered)
    waiting = f"on {panel.dates[-1]:%Y-%m-%d}: The price is too far from the last one to be used until another agrees."
    named = {symbol for symbol, day, _ in doubts if day == panel.dates[-1]}
    sentences = [*map(_sentence, doubts), *(f"{symbol} {waiting}" for symbol in unconfirmed if symbol not in named)]
    return [*sentences, *_orders_in_silent_stocks(account)]


def _orders_in_silent_stocks(account: PaperAccount) -> list[str]:
    """The purchases count on every sale, so an owner who enters them by hand must know which may not fill."""
    state, sentences = account.started_state(), []
    for stock in state.stocks:
        if stock.order and stock.idle:
            lack = " Purchases that need its money must wait until it is sold." if stock.order < 0 else ""
            sentences.append(
                f"{stock.symbol} on {state.session}: It did not trade, so its price is an older one.{lack}"
            )
    return sentences


def warnings_about_positions(account: PaperAccount, panel: Panel, marked: pd.Timestamp) -> list[str]:
    """A sentence for each doubt about a held stock's prices after the close `marked`, and on those that are silent."""
    held = [stock for stock in account.started_state().stocks if stock.shares]
    warnings = list(map(_sentence, _doubts(panel, [stock.symbol for stock in held], marked + pd.Timedelta(days=1))))
    if silent := [stock.symbol for stock in held if stock.idle >= _SESSIONS_OF_SILENCE]:
        warnings.append(
            f"No trade for {_SESSIONS_OF_SILENCE} sessions or more in {some_of(silent)}, so the last price stands. "
            "After a change of ticker, run `paper rename`. After a takeover, `paper reconcile` books what was paid."
        )
    return warnings


def _is_over_a_third(missing: int, of: int) -> bool:
    return missing > 1 and 3 * missing > of


def _doubts(panel: Panel, symbols: list[str], since: pd.Timestamp) -> list[tuple[str, pd.Timestamp, str]]:
    found = panel.findings
    wanted = (pd.to_datetime(found["date"]) >= since) & (found["severity"] != "note") & found["symbol"].isin(symbols)
    return list(found.loc[wanted, ["symbol", "date", "detail"]].itertuples(index=False, name=None))


def _sentence(doubt: tuple[str, pd.Timestamp, str]) -> str:
    symbol, day, detail = doubt
    return f"{symbol} on {day:%Y-%m-%d}: {detail}"
