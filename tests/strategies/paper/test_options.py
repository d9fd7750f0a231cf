"""Scores, portfolios, markets and brokers of the user's own, in an account."""

import numpy as np
import pandas as pd
import pytest

from clusterpick.app import backtest, paper_init, paper_run, paper_set, paper_status
from clusterpick.strategies import OutsideBroker
from clusterpick.support import ClusterpickError, InputError
from tests.kit.command_line import run_command
from tests.kit.paper import OPTIONS, assert_matches_backtest, bars_of, dump, new_account, panel_of, run_days
from tests.kit.vendors import with_event

PANEL = panel_of(with_event(bars_of(), "BBB", "2024-04-02", dividend=0.5))


def scores(last="2024-04-12", every=1):
    days = PANEL.dates[PANEL.dates <= last][::-every][::-1]
    return pd.DataFrame(np.random.default_rng(0).normal(size=(len(days), 8)), days.rename("date"), PANEL.symbols)


@pytest.mark.parametrize(
    "options",
    [
        {"top": 3, "buffer": 1.5, "tranches": 3, "weights": "inverse-volatility", "max_weight": 0.4, "hold": "2d"},
        {"books": "neutral", "score": "risk-adjusted", "ranked": True, "exclude": "AAA", "fill": "close"},
        {"top": "30%", "model": "ward", "clusters": 3, "peers": "weighted", "refit": "2w", "per_cluster": 1},
        {"score": "file", "top": 4, "weights": "score", "min_trade": 3000, "risk_free": 0.05, "cash": 100_000},
    ],
)
def test_day_by_day_gives_the_backtest_under_each_option(tmp_path, options):
    if options.get("score") == "file":
        scores().to_csv(tmp_path / "score.csv")
        options = options | {"score": tmp_path / "score.csv"}
    account = new_account(tmp_path / "account", thresholds=None, **options)
    run_days(account, PANEL, "2024-03-22", "2024-04-09")
    assert len(assert_matches_backtest(account, PANEL).orders) > 5


def test_a_score_and_a_book_from_python_are_passed_to_each_run(tmp_path):
    def cheapness(history):
        return -history.wide("close").iloc[-1]

    def best_and_held(signal, held):
        return pd.Series(0.3, held.index.union(signal.scores.index[:1]))

    own = {"score": cheapness, "books": best_and_held}
    account = new_account(tmp_path, thresholds=None, **own)
    with pytest.raises(InputError, match="Pass it again"):
        paper_run(account, "2024-03-22", prices=PANEL)
    day = run_days(account, PANEL, "2024-03-22", "2024-04-02", **own)
    run = backtest(prices=PANEL, end="2024-04-02", **OPTIONS | {"thresholds": None}, **own)
    assert (paper_status(account).book, day.value) == ("best_and_held", pytest.approx(run.daily["value"].iloc[-1]))


@pytest.mark.parametrize(
    ("every", "last", "fine", "stale"), [(1, "03-27", "04-01", "04-02"), (5, "03-22", "04-08", "04-09")]
)
def test_a_stale_score_file_stops_the_run_and_a_holiday_does_not_age_it(tmp_path, every, last, fine, stale):
    scores(f"2024-{last}", every).to_csv(tmp_path / "score.csv")
    account = new_account(tmp_path / "account", score=tmp_path / "score.csv")
    paper_run(account, f"2024-{fine}", prices=PANEL)
    saved = dump(account)
    with pytest.raises(ClusterpickError, match=f"score.csv ends on 2024-{last}"):
        paper_run(account, f"2024-{stale}", prices=PANEL)
    assert dump(account) == saved
    paper_set(account, score="return")
    assert paper_run(account, f"2024-{stale}", prices=PANEL).marked == 1


@pytest.mark.parametrize("from_file", [True, False])
@pytest.mark.parametrize("market", [None, "other"])
def test_a_shares_get_their_rules_unless_the_market_is_other(tmp_path, market, from_file):
    bars = bars_of("csi300")
    bars.to_csv(tmp_path / "prices.csv", index=False)
    file, table = ({"prices": tmp_path / "prices.csv"}, {}) if from_file else ({}, {"prices": bars})
    paper_init(tmp_path / "account", **OPTIONS, market=market, cash=200_000, exclude="688001.SH", **file)
    paper_run(tmp_path / "account", "2024-03-22", **table)
    day = paper_run(tmp_path / "account", "2024-03-25", **table)
    assert (day.fills["filled"] % 100 == 0).all() == (market is None)
    assert ("A-shares without their rules" in day.labels) == (market == "other")


def test_unaffordable_picks_are_named(tmp_path):
    account = new_account(tmp_path, market="csi300", cash=12_000)
    day = paper_run(account, "2024-03-22", prices=panel_of(bars_of("csi300"), "csi300"))
    assert day.unaffordable
    assert set(day.unaffordable).isdisjoint(day.orders["symbol"])
    assert f"one lot costs too much: {day.unaffordable[0]}" in run_command("paper", "status", account)[1]


def test_a_doubtful_price_behind_an_order_is_named(tmp_path):
    bars = bars_of()
    bars.loc[(bars["symbol"] == "DDD") & (bars["date"] >= "2024-03-20"), ["open", "high", "low", "close"]] *= 1.8
    bars.loc[(bars["symbol"] == "EEE") & (bars["date"] >= "2024-03-20"), ["open", "high", "low", "close"]] *= 0.3
    day = paper_run(new_account(tmp_path), "2024-03-22", prices=panel_of(bars))
    assert {doubt[:17] for doubt in day.doubts} == {"DDD on 2024-03-20"}


class Desk(OutsideBroker):
    """Fills every order at 50, for a fee of 1."""

    name = "desk"

    def __init__(self):
        self.sent = None

    def send(self, account, orders):
        self.sent = orders

    def fills(self, account, sessions):
        return self.sent.assign(date=sessions[0], price=50.0, fees=1.0)


def test_a_broker_of_your_own_uses_the_same_door(tmp_path):
    desk = Desk()
    account = new_account(tmp_path, broker=desk, cash=100_000)
    shares = paper_run(account, "2024-03-22", prices=PANEL, broker=desk).orders["shares"]
    day = paper_run(account, "2024-03-25", prices=PANEL, broker=desk)
    assert (day.cash, len(day.orders)) == (100_000 - 50 * shares.sum() - len(shares), 0)
    assert len(paper_status(account, broker=desk).fill_costs) == len(shares)
    with pytest.raises(InputError, match="pass it to each function as broker="):
        paper_run(account, "2024-03-26", prices=PANEL)
