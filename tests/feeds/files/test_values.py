import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds.files.records import read_fills, read_positions
from clusterpick.feeds.files.values import read_rates, read_values
from clusterpick.support import InputError
from tests.kit.prices import written

DAYS = pd.to_datetime(["2020-01-02", "2020-01-13"]).as_unit("ns")
WIDE = pd.DataFrame({"000001.SZ": [-1.5, np.nan], "600000.SH": [0.0, 2.25]}, index=DAYS)
STACKED = WIDE.rename(columns={"000001.SZ": "SZ000001", "600000.SH": "SH600000"}).stack()


def assert_is_wide(values):
    pd.testing.assert_frame_equal(values, WIDE, check_column_type=False)


@pytest.mark.parametrize(
    "text",
    [
        "date,symbol,value\n2020-01-02,1,-1.5\n2020-01-02,600000,0\n2020-01-13,600000,2.25\n2020-01-13,600000,2.25\n",
        "Scores\n\nticker;roe;day\nsz000001;-1,5;02.01.2020\n600000;0;02.01.2020\n;;\n600000;2,25;13.01.2020\n",
        ",date,code,name,pb\n0,20200102,1,a,-1.5\n1,20200102,600000,b,0\n2,20200113,600000,b,2.25\n3,20200113,1,a,\n",
        ",600000,000001\n2020-01-13,2.25,\n2020-01-02,0,-1.5\n",
        "date,000001.SZ,600000.SS\n1/2/2020,-150%,0%\n1/13/2020,#N/A,225%\n",
        "symbol,2020-01-02,2020-01-13\n000001,-1.5,\n600000,0,2.25\n",
        ",,0\n2020-01-02,SZ000001,-1.5\n2020-01-02,SH600000,0\n2020-01-13,SH600000,2.25\n",
    ],
)
def test_values_in_a_file(text, tmp_path):
    assert_is_wide(read_values(written(tmp_path, text)))


@pytest.mark.parametrize(
    "source",
    [
        WIDE,
        WIDE.T,
        WIDE.tz_localize("Asia/Shanghai"),
        STACKED,
        STACKED.swaplevel(),
        STACKED.rename_axis(["date", "asset"]).rename("close"),
        STACKED.rename_axis(["datetime", "instrument"]).swaplevel().to_frame("score"),
        STACKED.to_frame("score").unstack(),
    ],
)
def test_values_in_memory(source):
    assert_is_wide(read_values(source))


def test_a_frame_of_floats_reads_as_its_file_does(tmp_path):
    frame = pd.DataFrame(np.arange(8.0).reshape(2, 4), DAYS[::-1], ["brk-b", "SID", "a", "LOW"])
    frame.to_csv(tmp_path / "values.csv")
    pd.testing.assert_frame_equal(read_values(frame), read_values(tmp_path / "values.csv"))
    with pytest.raises(InputError, match="has both"):
        read_values(pd.concat([STACKED, STACKED + 1]))
    with pytest.raises(InputError, match="'inf' is not a number"):
        read_values(frame.replace(3.0, np.inf))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,symbol,value\n2020-01-02,A,1\n2020-01-02,B,high\n", "row 3: 'high' is not a number"),
        ("date,A,B\n2020-01-02,1,2\n2020-01-03,1,inf\n", "row 3: 'inf' is not a number"),
        ("date,symbol,value\n2020-01-02,A,1\n2020-01-02,a,2\n", "row 2: A has both 1 and 2 for 2020-01-02"),
        ("date,symbol,pe,pb\n2020-01-02,A,1,2\n", "several columns.*pe, pb"),
        ("date,symbol,value\n2020-01-02,A,1\n2020-01-03,A,1\nsoon,A,2\n", "row 4: 'soon' is not a date"),
        ("date,symbol,value\n2020-01-02,A,1\n2020-01-02,,2\n", "row 3 has a value but no symbol"),
        ("date,value\n2020-01-02,1\n", "which stock"),
        ("symbol,value\nA,1\n", "no date column"),
    ],
)
def test_bad_values(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_values(written(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        "observation_date,DTB3\n2020-01-02,1.5\n2020-01-03,.\n2020-01-13,-0.2\n",
        "date,rate\n2020-01-02,0.015\n2020-01-13,-0.002\n",
        "日期;利率(%)\n20200113;-0,2\n20200102;1,5\n",
        "2020-01-02,1.5%\n2020-01-13,-0.2%\n",
    ],
)
def test_a_dated_series(text, tmp_path):
    assert read_rates(written(tmp_path, text)).to_dict() == pytest.approx({DAYS[0]: 0.015, DAYS[1]: -0.002})


@pytest.mark.parametrize(
    "text",
    [
        'Date,Symbol,Action,Quantity,Price,Fees & Comm\n1/13/2020,000001,Sell,"1,200",$9.50,-6.5\nTotal,,,1,,6\n',
        "成交日期\t证券代码\t买卖标志\t成交数量\t成交价格\t佣金\t印花税\n20200113\t1\t卖出\t1200\t9.5\t5\t1.5\n",
    ],
)
def test_fills_as_brokers_export_them(text, tmp_path):
    path = written(tmp_path, text, encoding="gbk")
    fills = read_fills(path, "csi300").drop(columns="id")
    assert fills.to_numpy().tolist() == [[f"{path}, row 2", DAYS[1], "000001.SZ", "sell", 1200, 9.5, 6.5]]


def test_a_header_alone_is_no_positions(tmp_path):
    assert read_positions(written(tmp_path, "symbol,shares\n")).empty
    assert read_fills(written(tmp_path, "date,symbol,side,shares,price,fees\n")).empty


@pytest.mark.parametrize(
    ("row", "message"),
    [("2020-01-02,A,hold,1,2", "row 2: 'hold' is not a side"), ("2020-01-02,A,buy,,2", "row 2 has no shares")],
)
def test_bad_fills(row, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_fills(written(tmp_path, f"date,symbol,side,shares,price\n{row}\n"))
