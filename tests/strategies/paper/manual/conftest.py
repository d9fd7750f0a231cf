import pytest

from clusterpick.app import (
    paper_init,
    paper_run,
)
from tests.kit.manual_account import CLOSES, FIRST, OPTIONS
from tests.kit.trading import market


@pytest.fixture
def unstarted(tmp_path):
    market(CLOSES).to_frame().to_csv(tmp_path / "prices.csv", index=False)
    paper_init(tmp_path / "account", prices=tmp_path / "prices.csv", broker="manual", cash=1200, **OPTIONS)
    return tmp_path / "account"


@pytest.fixture
def account(unstarted):
    assert paper_run(unstarted, FIRST).orders[["symbol", "shares"]].values.tolist() == [["A", 109]]
    return unstarted
