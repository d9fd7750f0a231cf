"""Splits, dividends and factors in the other forms that vendors give them, beside the same invented rows."""

import numpy as np
import pandas as pd
import pytest

from clusterpick.feeds import load_panel
from clusterpick.support import InputError
from tests.feeds.files.test_vendors import KEYS, SPLIT_ADJUSTED, M

RAW = {**KEYS, "close": M["close"]}
STEP = (M["factor"] / M.groupby("symbol")["factor"].shift()).fillna(1).round(8)
SPLIT_DAY, EX_DAY = (f"{day:%Y-%m-%d}" for day in M["date"][STEP != 1].sort_values())


def assert_total_returns(panel):
    right = M.pivot(index="date", columns="symbol", values="total").to_numpy()
    np.testing.assert_allclose(panel.adj_close / panel.adj_close[0], right / right[0], rtol=1e-3)


def folder(path, prices=RAW, **tables):
    pd.DataFrame(prices).to_csv(path / "prices.csv", index=False)
    for name, text in tables.items():
        (path / f"{name}.csv").write_text(text, encoding="utf-8")
    return path


COLUMNS = {
    "a factor on ex-dates alone": {**RAW, "adj_factor": STEP},
    "the same, to divide by": {**RAW, "AdjustmentFactor": 1 / STEP},
    "a factor of 1 and a previous close": {**RAW, "factor": 1, "pre_close": M["last"] / STEP},
    "price returns and dividends": {**RAW, "RETX": M["retx"], "DIVAMT": M["dividend"]},
    "a return index": {**RAW, "adjclose": SPLIT_ADJUSTED, "RI": M["total"]},
    "dividends for ten shares": {**RAW, "split": M["split"], "分红(每10股)": 10 * M["dividend"]},
    "the previous bar's date": {**RAW, "DlyRet": M["ret"], "DlyPrevDt": M.groupby("symbol")["date"].shift()},
}
TABLES = {
    "polygon": {
        "splits": f"ticker,execution_date,split_from,split_to\nAAA,{SPLIT_DAY},1,2\n",
        "dividends": f"ticker,cash_amount,ex_dividend_date,pay_date\nBBB,2,{EX_DAY},2031-01-02\n",
    },
    "named by the file": {
        "us_splits": f"ticker,date,ratio\nAAA,{SPLIT_DAY},2:1\n",
        "us_dividends": f"ticker,ex_date,amount\nBBB,{EX_DAY},2\n",
    },
    "the ex-date second": {
        "events": f"ticker,date,ex_date,split,dividend\nAAA,2031-01-02,{SPLIT_DAY},2,\nBBB,2031-01-03,{EX_DAY},,2\n"
    },
    "one table": {"actions": f"date,action,ticker,value\n{SPLIT_DAY},split,AAA,2\n{EX_DAY},dividend,BBB,2\n"},
}


@pytest.mark.parametrize("name", COLUMNS)
def test_columns_give_the_total_return(name):
    assert_total_returns(load_panel(pd.DataFrame(COLUMNS[name])))


@pytest.mark.parametrize("name", TABLES)
def test_tables_give_the_total_return(name, tmp_path):
    assert_total_returns(load_panel(folder(tmp_path, **TABLES[name])))


def test_options_for_the_prices_leave_the_tables_alone(tmp_path):
    prices = {**KEYS, "Kurs": M["close"], "Art": "EQ"}
    assert_total_returns(
        load_panel(folder(tmp_path, prices, **TABLES["polygon"]), columns="close=Kurs", where="Art=EQ")
    )


def test_an_unknown_action_is_refused(tmp_path):
    with pytest.raises(InputError, match="action is spinoff"):
        load_panel(folder(tmp_path, actions=TABLES["one table"]["actions"] + f"{EX_DAY},spinoff,CCC,3\n"))


def test_a_second_factor_is_asked_about():
    dividends_alone = M["total"] / SPLIT_ADJUSTED
    frame = pd.DataFrame(
        {**KEYS, "close": SPLIT_ADJUSTED, "adjFactor": M["later_splits"], "divAdjFactor": dividends_alone}
    )
    with pytest.raises(InputError, match="--columns factor=divAdjFactor"):
        load_panel(frame)
    assert_total_returns(load_panel(frame, columns="factor=divAdjFactor"))


@pytest.mark.parametrize(
    ("columns", "cause"),
    [({"adj_factor": M["factor"].where(STEP != 1)}, "not on the first bar"), ({"Dividend (%)": M["dividend"]}, "cash")],
)
def test_what_cannot_be_used_is_refused(columns, cause):
    with pytest.raises(InputError, match=cause):
        load_panel(pd.DataFrame(RAW | columns))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("index,symbol\nSPX,AAA\nSPX,BBB\nMID,CCC\nMID,DDD\n", "several indices"),
        ("date,symbol,type\n2020-01-02,AAA,ADD\n2020-02-03,AAA,DELETE\n2020-03-02,AAA,ADD\n", "lists changes"),
        ("ticker,2020-01-02,2020-02-03\nAAA,1,1\nBBB,1,0\n", "dates across the top"),
    ],
)
def test_member_lists_that_would_be_misread_are_refused(text, cause, tmp_path):
    (tmp_path / "members.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_panel(pd.DataFrame(RAW), members=tmp_path / "members.csv")
