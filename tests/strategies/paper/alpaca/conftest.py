import pytest

from clusterpick.strategies.paper.brokers.alpaca.client import AlpacaClient
from tests.kit.alpaca import KEY, SECRET, FakeAlpaca
from tests.kit.alpaca_account import FIRST, PANEL, at_alpaca


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    monkeypatch.setenv("APCA_API_KEY_ID", KEY)
    monkeypatch.setenv("APCA_API_SECRET_KEY", SECRET)
    monkeypatch.setattr(AlpacaClient, "pause", (slept := []).append)
    return slept


@pytest.fixture
def alpaca():
    with FakeAlpaca(PANEL) as server:
        server.close(FIRST)
        yield server


@pytest.fixture
def account(tmp_path, alpaca):
    return at_alpaca(tmp_path / "account", alpaca)
