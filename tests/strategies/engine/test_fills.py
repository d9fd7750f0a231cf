"""Market rules, on cases worked out by hand."""

import pytest

from clusterpick.strategies import TradingSettings
from clusterpick.support import InputError
from tests.kit.trading import GAP, market, picks, trade, tries

MAIN, CHINEXT, STAR = "600000.SH", "300001.SZ", "688001.SH"


def test_an_order_is_sized_at_the_close_and_fills_at_the_next_open_with_costs():
    panel = market({"A": [10, 11]}, open={"A": [10, 9]})
    result = trade(panel, picks(panel, 0, "A"), commission=0.001, slippage=0.01)
    assert list(result.orders) == ["book", "date", "symbol", "side", "ordered", "filled", "price", "fees", "reason"]
    assert tries(result) == [(1, "A", "buy", 100, 100, "filled")]
    assert result.orders.loc[0, ["price", "fees"]].tolist() == pytest.approx([9.09, 0.909])
    day = result.daily.iloc[0]
    assert [day["value"], day["traded"], day["costs"]] == pytest.approx([1000 - 909.909 + 1100, 909, 9.909])
    assert result.holdings[["symbol", "shares"]].to_numpy().tolist() == [["A", 100], ["", 0]]
    assert result.holdings["value"].tolist() == pytest.approx([1100, 90.091])


def test_a_rotation_sells_before_it_buys_whatever_the_order_of_the_symbols():
    panel = market({"A": [10] * 4, "Z": [10] * 4})
    result = trade(panel, picks(panel, 0, "Z"), picks(panel, 1, "A"))
    assert tries(result)[1:] == [(2, "Z", "sell", 100, 100, "filled"), (2, "A", "buy", 100, 100, "filled")]


def test_only_the_differences_are_traded():
    panel = market({"A": [10] * 4, "B": [10] * 4})
    result = trade(panel, picks(panel, 0, "A"), picks(panel, 1, "A"), picks(panel, 2, "AB"))
    assert tries(result)[1:] == [(3, "A", "sell", 50, 50, "filled"), (3, "B", "buy", 50, 50, "filled")]


def test_a_gap_up_trims_the_order_once_and_does_not_drop_it():
    panel = market({"A": [10, 10.1, 9, 9]})
    assert tries(trade(panel, picks(panel, 0, "A"))) == [(1, "A", "buy", 100, 99, "cash")]


def test_trimming_costs_one_lot_and_not_one_of_each_stock():
    symbols = [f"60000{number}.SH" for number in range(8)]
    panel = market(dict.fromkeys(symbols, (10, 10.01)))
    result = trade(panel, picks(panel, 0, symbols), cash=16_000, market="csi300")
    assert sorted(result.orders["filled"]) == [100] + [200] * 7


def test_without_an_open_the_fill_is_at_that_sessions_close():
    panel = market({"A": [10, 8, 9]}, open={"A": GAP}, volume={"A": GAP})
    result = trade(panel, picks(panel, 0, "A"))
    assert result.orders["price"].tolist() == [8]
    assert result.daily["value"].tolist() == [1000, 1100]
    assert result.returns["equal_weight"].tolist() == [0, 0.125]


@pytest.mark.parametrize(("close", "volume"), [(GAP, GAP), (10, 0)])
def test_a_halted_sale_is_tried_each_session_and_the_purchase_waits_for_its_cash(close, volume):
    panel = market(
        {"A": [10, 10, close, close, close, 8, 8], "B": [10] * 7}, volume={"A": [1e9] * 2 + [volume] * 3 + [1e9] * 2}
    )
    result = trade(panel, picks(panel, 0, "A"), picks(panel, 1, "B"))
    assert tries(result)[1:] == [
        (2, "A", "sell", 100, 0, "no trading"),
        (2, "B", "buy", 100, 0, "cash"),
        (3, "A", "sell", 100, 0, "no trading"),
        (4, "A", "sell", 100, 0, "no trading"),
        (5, "A", "sell", 100, 100, "filled"),
        (5, "B", "buy", 100, 80, "cash"),
    ]
    assert result.daily["value"].tolist() == [1000, 1000, 1000, 1000, 800, 800]


def test_the_next_basket_replaces_what_is_left_of_the_last():
    panel = market({"A": [10, GAP, GAP, 10], "B": [10] * 4})
    result = trade(panel, picks(panel, 0, "A"), picks(panel, 1, "B"))
    assert tries(result) == [(1, "A", "buy", 100, 0, "no trading"), (2, "B", "buy", 100, 100, "filled")]


def test_the_volume_cap_spreads_an_order_over_sessions():
    panel = market({"A": [10] * 5}, volume={"A": 409})
    assert [row[3:] for row in tries(trade(panel, picks(panel, 0, "A")))] == [
        (100, 40, "volume cap"),
        (60, 40, "volume cap"),
        (20, 20, "filled"),
    ]


@pytest.mark.parametrize(
    ("symbol", "cash", "expected"),
    [
        (MAIN, 2599, (200, 200, "filled")),
        (STAR, 2599, (259, 259, "filled")),
        (MAIN, 999, (100, 0, "below one lot")),
        (STAR, 1999, (200, 0, "below one lot")),
    ],
)
def test_lots(symbol, cash, expected):
    panel = market({symbol: [10] * 4})
    result = trade(panel, picks(panel, 0, [symbol]), cash=cash, market="csi300")
    assert [row[3:] for row in tries(result)] == [expected]
    assert (result.daily["value"] == cash).all()


def test_an_odd_lot_is_sold_only_with_the_whole_position():
    other = "600001.SH"
    panel = market({MAIN: [13, 13, 10, 10, 10], other: [10] * 5}, adj_close={MAIN: 13})
    signals = picks(panel, 0, [MAIN]), picks(panel, 2, [MAIN, other]), picks(panel, 3)
    sales = [row[3] for row in tries(trade(panel, *signals, cash=3900, market="csi300")) if row[1:3] == (MAIN, "sell")]
    assert sales == [200, 190]  # 300 shares became 390


@pytest.mark.parametrize(
    ("symbol", "start", "is_st", "close", "lowest", "highest"),
    [
        (MAIN, "2019-03-01", False, 10.05, 9.05, 11.06),  # 9.045 and 11.055 both round up
        (MAIN, "2019-03-01", False, 1.15, 1.04, 1.27),
        (MAIN, "2026-06-01", True, 10, 9.5, 10.5),
        (MAIN, "2026-07-06", True, 10, 9, 11),
        (CHINEXT, "2020-08-10", False, 10, 9, 11),
        (CHINEXT, "2020-08-10", True, 10, 9.5, 10.5),
        (CHINEXT, "2020-08-24", True, 10, 8, 12),
        (STAR, "2019-08-01", False, 10, 8, 12),
    ],
)
def test_price_limits_by_board_date_and_status(symbol, start, is_st, close, lowest, highest):
    opens = [close, highest, highest - 0.01, lowest, lowest + 0.01]
    panel = market({symbol: [close] * 5}, open={symbol: opens}, is_st={symbol: is_st}, start=start)
    result = trade(panel, picks(panel, 0, [symbol]), picks(panel, 2), cash=1e5, market="csi300", slippage=0.02)
    assert result.orders["reason"].tolist() == ["limit up", "cash", "limit down", "filled"]
    assert result.orders["price"].tolist()[1::2] == pytest.approx([highest, lowest])  # slippage stops at the limit


def test_a_limit_blocks_only_one_side():
    panel = market({MAIN: [10] * 3}, open={MAIN: [10, 9, 11]})
    result = trade(panel, picks(panel, 0, [MAIN]), picks(panel, 1), market="csi300")
    assert result.orders["filled"].tolist() == [100, 100]


@pytest.mark.parametrize("tables", [{}, {"split": {MAIN: [1, 2, 1]}}])
def test_limits_start_from_the_ex_rights_close(tables):
    panel = market({MAIN: [20, 11, 11]}, adj_close={MAIN: [10, 11, 11]}, **tables)
    result = trade(panel, picks(panel, 0, [MAIN]), cash=2200, market="csi300")
    assert tries(result) == [(1, MAIN, "buy", 200, 0, "limit up"), (2, MAIN, "buy", 200, 200, "filled")]


@pytest.mark.parametrize(("start", "reason"), [("2023-03-01", "limit up"), ("2023-04-10", "cash")])
def test_new_listings_have_no_limit_once_their_board_says_so(start, reason):
    panel = market({MAIN: [GAP, 10, 14], STAR: [10] * 3}, start=start)
    assert trade(panel, picks(panel, 1, [MAIN]), cash=1e5, market="csi300").orders["reason"].tolist() == [reason]


@pytest.mark.parametrize(
    ("start", "cash", "buying", "selling"),
    [
        ("2007-06-01", 100_500, 25 + 300 + 2, 25 + 300 + 2),
        ("2019-03-01", 100_500, 25 + 2, 25 + 100 + 2),
        ("2023-08-28", 100_500, 25 + 1, 25 + 50 + 1),
        ("2019-03-01", 2100, 5 + 0.04, 5 + 2 + 0.04),
    ],
)
def test_a_share_fees(start, cash, buying, selling):
    panel = market({MAIN: [10] * 3}, start=start)
    result = trade(panel, picks(panel, 0, [MAIN]), picks(panel, 1), cash=cash, market="csi300", costs=True, slippage=0)
    assert result.orders["fees"].tolist() == pytest.approx([buying, selling])


def test_a_rate_can_be_set_by_date():
    panel = market({"A": [10] * 3})
    result = trade(panel, picks(panel, 0, "A"), picks(panel, 1), commission={"2021-03-03": 0.01})
    assert result.orders["fees"].tolist() == [0, 10]


def test_a_sale_that_cannot_pay_its_own_fee_does_not_overdraw_the_account():
    panel = market({"A": [10, 9.95, 0.3, 0.29, 0.01, 0.01]})
    result = trade(panel, picks(panel, 0, "A"), picks(panel, 4), min_commission=5)
    assert tries(result)[1] == (5, "A", "sell", 100, 0, "cash")
    assert result.daily["cash"].min() >= 0


def test_long_short_needs_shorting():
    panel = market({MAIN: [10] * 3, STAR: [10] * 3})
    signal = picks(panel, 0, [MAIN], [STAR])
    with pytest.raises(InputError, match="shorting = true"):
        trade(panel, signal, book="long_short", market="csi300")
    result = trade(panel, signal, book="long_short", cash=1e4, market="csi300", shorting=True)
    assert result.daily.loc[0, ["cash", "long", "short"]].tolist() == [1e4, 1e4, 1e4]


def test_short_proceeds_cannot_be_spent_and_short_sales_stop_at_the_margin():
    panel = market({"A": [10, 12.5], "B": [10, 10]})
    result = trade(panel, picks(panel, 0, "A", "B"), book="long_short", short_margin=2)
    assert tries(result) == [(1, "B", "sell", 100, 50, "margin limit"), (1, "A", "buy", 100, 80, "cash")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thresholds": "0.1,-0.1"}, "--thresholds"),
        ({"thresholds": "nan"}, "--thresholds"),
        ({"thresholds": "big"}, "--thresholds"),
        ({"thresholds": ""}, "at least one"),
        ({"books": "buy,hold"}, "--books"),
        ({"cash": 0}, "--cash"),
        ({"rules": {"comission": 0}}, "comission"),
        ({"rules": {"slippage": -0.1}}, "slippage"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        TradingSettings(**options)


def test_repeated_thresholds_and_books_are_dropped():
    settings = TradingSettings(thresholds="0.1, 0.10,0,-0", books="sell,buy,sell")
    assert (settings.thresholds, settings.books) == ((0.1, 0), ("sell", "buy"))
