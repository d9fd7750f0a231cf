"""A score, a book, a market and a model from outside the package, each added in one place, through to the pages."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

from clusterpick.app import backtest
from clusterpick.feeds import Market, simulate_market
from clusterpick.models import Model
from clusterpick.reports import load_run, redraw_run
from clusterpick.signals import Book, Score


class WorstDay(Score):
    name = "worst-day"

    def values(self, history):
        return np.nanmin(history.daily_returns(), axis=0)


class ClusterPairs(Book):
    """The best of each cluster against its worst."""

    name, benchmark, shorts = "pairs", "cash", True

    def weights(self, signal, holdings):
        scores = signal.to_frame().set_index("symbol").query("score != 0").groupby("cluster")["score"]
        return pd.concat([pd.Series(0.5, scores.idxmax()), pd.Series(-0.5, scores.idxmin())]) / len(scores)


ATLANTIS = Market(name="atlantis", title="Atlantis 24", sessions_per_year=260, rules={"lot": 50, "buy_tax": 0.005})
BY_VOLUME = Model(
    "by-volume",
    lambda count, seed: KMeans(count, n_init=1, random_state=seed),
    inputs=lambda bars: np.log(np.nanmean(bars.volume, axis=0))[:, None],
)


def test_all_four_reach_the_pages(tmp_path):
    panel = simulate_market(24, "2019-06-01", "2020-06-30", messy=False)
    own = {"score": WorstDay(), "books": ClusterPairs(), "market": ATLANTIS, "model": BY_VOLUME}
    run = backtest(prices=panel, clusters=4, train="3m", start="2020-01-01", jobs=1, out=tmp_path / "run", **own)

    first = run.signals[run.signals["as_of"] == "2019-12-31"].set_index("symbol")
    worst = panel.wide().pct_change().loc["2019-10-01":"2019-12-31"].min()
    np.testing.assert_allclose(first["value"], worst[first.index])
    by_volume = first["cluster"][panel.wide("volume").loc["2019-06-28":"2019-09-30"].mean().sort_values().index]
    assert (by_volume.diff() != 0).sum() == 4
    bought = run.orders[(run.orders["date"] == "2020-01-01") & (run.orders["side"] == "buy")]
    assert set(bought["symbol"]) == set(first.query("rank == 1 and score != 0").index)
    assert (bought["filled"] % 50 == 0).all()
    assert (bought["fees"] / (bought["filled"] * bought["price"])).to_numpy() == pytest.approx(0.0055)
    assert run.summary["excess_return"].tolist() == pytest.approx(run.summary["total_return"].tolist())

    page = (tmp_path / "run" / "index.html").read_text(encoding="utf-8")
    assert all(name in page for name in ("worst-day", "pairs", "Atlantis 24", "by-volume"))
    assert any(path.stem == "pairs" for path in (tmp_path / "run").rglob("*.html"))
    assert load_run(tmp_path / "run").verdict == redraw_run(tmp_path / "run", jobs=1).verdict == run.verdict
