"""Where the client may connect, what it makes of bad replies, and that it keeps the keys to itself."""

import traceback

import pytest

from clusterpick.app import (
    paper_init,
)
from clusterpick.support import ClusterpickError, InputError
from tests.kit.alpaca import KEY, SECRET, FakeAlpaca
from tests.kit.alpaca_account import (
    FIRST,
    PANEL,
    run,
)


@pytest.mark.parametrize(
    "url",
    [
        "https://api.alpaca.markets",
        "http://paper-api.alpaca.markets",
        "https://paper-api.alpaca.markets.example.com",
        "https://paper-api.alpaca.markets@api.alpaca.markets",
        "http://127.0.0.1:80@api.alpaca.markets",
        "http://localhost.example.com",
        f"https://{KEY}:{SECRET}@paper-api.alpaca.markets",
        "",
    ],
)
def test_any_other_address_is_refused_when_the_account_is_opened(tmp_path, url):
    with pytest.raises(InputError, match="no real money") as refusal:
        paper_init(tmp_path, market="sp500", broker="alpaca", alpaca_url=url)
    assert SECRET not in str(refusal.value)
    assert not any(tmp_path.iterdir())


def test_a_redirect_is_not_followed(account, alpaca):
    with FakeAlpaca(PANEL) as elsewhere:
        alpaca.outage = 307, "", ("Location", f"{elsewhere.url}/v2/clock")
        with pytest.raises(ClusterpickError, match="redirect"):
            run(account, alpaca, FIRST)
        assert not elsewhere.requests


@pytest.mark.parametrize("outage", [(200, "<html>Sign in to the network</html>"), (200, {}), (200, "")])
def test_a_reply_that_makes_no_sense_is_a_plain_error(account, alpaca, outage):
    alpaca.outage = outage
    with pytest.raises(ClusterpickError, match="no usable answer"):
        run(account, alpaca, FIRST)


@pytest.mark.parametrize("secret", [SECRET + "-wrong", SECRET + "\nline", SECRET + "€", ""])
def test_no_key_is_in_an_error_a_log_or_a_file(tmp_path, account, alpaca, monkeypatch, caplog, secret):
    caplog.set_level("DEBUG")
    run(account, alpaca, FIRST)
    monkeypatch.setenv("APCA_API_SECRET_KEY", secret)
    with pytest.raises(ClusterpickError, match="keys") as failure:
        run(account, alpaca, FIRST)  # the fake repeats wrong keys in its reply
    texts = [*traceback.format_exception(failure.value), repr(failure.value), caplog.text]
    texts += [path.read_text(encoding="latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(KEY in text or SECRET in text for text in texts)
