import json

import akshare
import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds.download import sina
from clusterpick.feeds.download.vendor import LibraryError, ReplyError, ask_once
from tests.kit.vendors import invented_bars, with_event

STOCK = "000001.SZ"


def sina_bars(symbol, since):
    return sina.sina_bars(symbol, since).bars


def test_bars_come_back_raw_with_bonus_shares_parted_from_cash(serve):
    traded = with_event(invented_bars([STOCK], "csi300"), STOCK, "2024-02-01", dividend=1.5)
    traded = with_event(traded, STOCK, "2024-03-01", split=1.4, dividend=0.5)
    traded = with_event(traded, STOCK, "2024-05-06", split=2)
    serve(traded)
    columns = ["open", "high", "low", "close", "volume", "split", "dividend"]
    bars = sina_bars(STOCK, None)
    assert list(bars.index) == list(traded["date"])
    np.testing.assert_allclose(bars[columns], traded[columns], rtol=1e-9)


def test_returns_are_ratios_and_not_those_of_an_additive_adjustment(serve):
    traded = invented_bars([STOCK], "csi300", "2024-05-21", "2024-05-23")
    serve(traded.assign(close=[20.0, 11.56, 11.40], dividend=[0, 0.7, 0], split=[1, 1.6, 1]))
    bars = sina_bars(STOCK, None)
    assert (bars["close"] * bars["factor"]).pct_change().iloc[-1] == pytest.approx(-0.0138, abs=5e-5)


def test_a_reference_price_rounded_up_still_gives_whole_bonus_shares(serve):
    vendors = serve(invented_bars([STOCK], "csi300", "2024-05-22", "2024-05-23").assign(close=[3.01, 1.51]))
    factors = (
        f'var sz000001hfq={{"data": [{{"d": "2024-05-23", "f": "{3.01 / 1.51}"}}, {{"d": "1900-01-01", "f": "1"}}]}}'
    )
    vendors.faults[STOCK] = [None, (200, factors)]
    assert sina_bars(STOCK, None)[["split", "dividend"]].iloc[-1].tolist() == [2, 0]


def test_a_funds_factors_give_its_split_and_its_dividends(serve):
    fund = "510300.SH"
    vendors = serve(invented_bars([fund], "csi300", "2024-05-20", "2024-05-23").assign(close=[4.0, 3.9, 1.95, 1.9]))
    rows = [("2024-05-23", 2, 0.2), ("2024-05-22", 2, 0.1), ("2024-05-21", 1, 0.1), ("1900-01-01", 1, 0)]
    data = [{"d": day, "f": "1", "s": f"{units:.16f}", "u": f"{paid:.16f}"} for day, units, paid in rows]
    vendors.faults[fund] = [None, (200, f"var sh510300hfq={json.dumps({'total': 4, 'data': data})}")]
    bars = sina_bars(fund, None)
    assert bars[["split", "dividend"]].to_numpy().tolist() == [[1, 0], [1, 0.1], [2, 0], [1, 0.05]]
    np.testing.assert_allclose(bars["close"] * bars["factor"], 4)


def test_an_akshare_without_the_unpacker_is_named(serve, monkeypatch):
    serve(invented_bars([STOCK], "csi300"))
    monkeypatch.delattr(akshare.stock.cons, "hk_js_decode")
    with pytest.raises(
        LibraryError, match=r"akshare \S+ has no akshare.stock.cons.hk_js_decode.*pip install akshare=="
    ):
        ask_once(lambda: sina_bars(STOCK, None))


def test_two_days_with_the_same_bar_are_both_kept(serve):
    serve(
        invented_bars([STOCK], "csi300", "2024-05-21", "2024-05-23").assign(
            open=5, high=5, low=5, close=5.0, volume=100
        )
    )
    assert len(sina_bars(STOCK, None)) == 3


def test_the_factor_reply_is_never_evaluated(serve, tmp_path):
    marker = tmp_path / "ran"
    code = (200, f"var sz000001hfq=open({str(marker)!r}, 'w').close()\n")
    vendors = serve(invented_bars([STOCK], "csi300"))
    vendors.faults[STOCK] = [None, code]
    with pytest.raises(ReplyError, match="malformed"):
        ask_once(lambda: sina_bars(STOCK, None))
    assert not marker.exists()
    # The same reply does run through akshare's own reader, so this test can fail.
    vendors.faults[STOCK] = [code]
    with pytest.raises(TypeError):
        akshare.stock_zh_a_daily("sz000001", adjust="hfq-factor")
    assert marker.exists()


def test_a_script_after_the_packed_bars_is_not_run(serve):
    vendors = serve(invented_bars([STOCK], "csi300"))
    expected = sina_bars(STOCK, None)
    _, good = vendors._sina(STOCK, "sz000001", "bars")
    vendors.faults[STOCK] = [(200, f"{good}; throw new Error('ran');")]
    pd.testing.assert_frame_equal(sina_bars(STOCK, None), expected)


@pytest.mark.parametrize(
    "faults",
    [
        ["html"],
        ["cut"],
        [(200, 'var KLC_K2_sz000001="K2/AAAA";')],
        [(200, 'var KLC_K2_sh600000="K2/D";')],
        [None, "cut"],
        [None, "404"],
        [None, (200, 'var x={"data": [{"d": "1900-01-01", "f": "-1"}]}')],
        [None, (200, 'var x={"data": [{"d": "2024-05-06", "f": "2"}]}')],
    ],
)
def test_a_damaged_reply_gives_no_bars(serve, faults):
    serve(invented_bars([STOCK], "csi300")).faults[STOCK] = list(faults)
    with pytest.raises(ReplyError):
        ask_once(lambda: sina_bars(STOCK, None))
