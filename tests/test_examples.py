"""Each example runs, and does what it says."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def cluster_series(names, printed):
    assert adjusted_rand_score(names["group"], names["labels"]) > 0.95


def live_feed(names, printed):
    first_fill = printed.splitlines()[1].split()[0]
    assert first_fill > f"{names['LIVE_FROM']:%Y-%m-%d}"


def optimiser_groups(names, printed):
    assert names["best"].success
    assert names["by_cluster"].max() <= 0.15 + 1e-6
    assert names["by_cluster"].sum() == pytest.approx(1)


def own_book(names, printed):
    run = names["run"]
    assert run.orders.query("side == 'sell' and filled > 0").groupby("date").size().max() == 5
    assert run.weights.groupby("as_of").size().max() == 20


def own_cerebro(names, printed):
    assert printed.count("ends at") == 2
    assert "1,000,000," not in printed


def own_factor(names, printed):
    assert names["run"].signals["value"].max() == 1
    assert names["run"].summary["book"].tolist() == ["neutral"]
    assert len((EXAMPLES / "own_factor.py").read_text(encoding="utf-8").splitlines()) < 15


def paper_account(names, printed):
    account, backtest = printed.splitlines()[-2:]
    assert f" {backtest.split()[-1]}," in account


def predicted_score(names, printed):
    """A prediction is the same when it is made from the prices up to its date alone."""
    day, monthly = names["predictions"][5].index[0][0], names["monthly"]
    known = (monthly[:day].shift(-1) / monthly[:day] - 1).stack().reindex(names["features"].index).dropna()
    model = names["Ridge"]().fit(names["features"].loc[known.index], known)
    np.testing.assert_allclose(names["predictions"][5], model.predict(names["features"].loc[day]))
    assert names["run"].summary["book"].tolist() == ["buy_top10", "sell_top10"]


def study(names, printed):
    by_direction = names["search"].summary.groupby("direction")["excess_return"].mean()
    assert by_direction["momentum"] > 0 > by_direction["reversal"]


@pytest.mark.parametrize("example", sorted(path.stem for path in EXAMPLES.glob("*.py")))
def test_the_example_does_what_it_says(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(EXAMPLES / f"{example}.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "nan" not in printed.split()
    globals()[example](names, printed)
