"""Fills as Chinese brokers export them: in lots, with itemised fees, and among rows that are no trades."""

import pytest

from clusterpick.feeds.files.records import read_fills, read_positions


@pytest.fixture
def export(tmp_path):
    def write(*lines):
        (tmp_path / "export.csv").write_text("\n".join(lines) + "\n", encoding="gbk")
        return tmp_path / "export.csv"

    return write


def test_a_number_of_lots_becomes_shares(export):
    fills = read_fills(export("证券代码,买卖方向,成交价格,成交数量(手)", "1,卖,9.5,2"), "csi300")
    assert fills["shares"].tolist() == [200]
    assert read_positions(export("证券代码,持仓数量(手)", "1,3"), "csi300")["shares"].tolist() == [300]


@pytest.mark.parametrize(
    ("labels", "cells", "fees"),
    [
        ("交易佣金(元),印花税,结算费,佣金费率,金额含税", "5,1.5,0.4,0.0003,950", 6.9),
        ("佣金,净佣金,规费,印花税", "5,4.5,0.5,1.5", 6.5),
        ("手续费,净佣金,规费,印花税", "4.5,4.5,0.5,1.5", 6.5),
        ("净佣金,规费,印花税", "4.5,0.5,1.5", 6.5),
        ("佣金,规费,印花税", "5,0.5,", 5.5),
        ("Commission,Exchange Fee,Fee Currency,After fees", "5,0.25,CNY,944.75", 5.25),
        ("佣金,印花税,总手续费", "5,1.5,6.5", 6.5),
    ],
)
def test_each_fee_counts_once(export, labels, cells, fees):
    fills = read_fills(export(f"证券代码,操作,成交价格,成交数量,{labels}", f"1,卖出,9.5,100,{cells}"), "csi300")
    assert fills["fees"].tolist() == pytest.approx([fees])


def test_cancellations_and_movements_of_cash_are_no_fills(export, caplog):
    path = export(
        "证券代码,业务名称,成交价格,成交数量,成交类型",
        "1,证券卖出,9.5,200,撤单",
        ",银行转证券,0,0,",
        "1,红利入账,0,0,",
        "1,证券卖出,9.5,100,普通成交",
    )
    assert read_fills(path, "csi300")[["where", "shares"]].values.tolist() == [[f"{path}, row 5", 100]]
    assert all(kind in caplog.text for kind in ("撤单", "银行转证券", "红利入账"))


@pytest.mark.parametrize("label", ["发生日期", "委托日期"])
def test_a_time_of_day_is_not_the_date(export, label):
    header, row = "时间,证券代码,操作,成交价格,成交数量", "09:31:02,1,卖出,9.5,100"
    assert read_fills(export(header, row), "csi300")["date"].isna().all()
    dated = read_fills(export(f"{header},{label}", f"{row},20240403"), "csi300")
    assert dated["date"].astype(str).tolist() == ["2024-04-03"]
