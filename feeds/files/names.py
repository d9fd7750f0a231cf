"""What a column's label means, in English and Chinese."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache


class Vocabulary:
    """Each role's labels, the surest first, in lower case and without spaces or punctuation."""

    def __init__(self, *, may_be_wide: bool = False, **labels: str) -> None:
        self.may_be_wide = may_be_wide  # whether a table may have symbols for labels
        self.roles = list(labels)
        self.meanings = {label: (role, rank) for role in labels for rank, label in enumerate(labels[role].split())}


_DATE = (
    "date tradedate tradingdate tradingday tradeday pricedate datadate trddt dlycaldt dtyyyymmdd asof asofdate session"
    " datetime timestamp dates day dt time 日期 交易日期 交易日 交易时间 时间"
)
_SYMBOL = (
    "symbol ticker tickersymbol stocksymbol tscode stockcode windcode seccode securitycode concode code stkcd tic ric"
    " orderbookid instrument symbols tickers 股票代码 证券代码 成分券代码 成份券代码 品种代码 代码 stock asset"
    " secid sid"
    " stockid permno"
)
_NAME = "name security company 股票名称 证券名称 股票简称 证券简称 名称"


def _adjusted(english: str, chinese: str) -> str:
    names = ((english, ("adj", "adjusted", "hfq", "qfq")), (chinese, ("后复权", "复权", "前复权")))
    forms = ("{how}{name}", "{name}{how}", "{how}{name}price", "{how}{name}价", "{name}价{how}")
    return " ".join(form.format(name=name, how=how) for name, ways in names for how in ways for form in forms)


PRICES = Vocabulary(
    may_be_wide=True,
    date=_DATE,
    symbol=_SYMBOL,
    name=_NAME,
    open="open openprice openingprice opening pxopen opnprc 开盘 开盘价 今开 今开盘",
    high="high highprice highestprice highest dayhigh pxhigh hiprc 最高 最高价",
    low="low lowprice lowestprice lowest daylow pxlow loprc 最低 最低价",
    close="close closeprice closingprice closing closelast unadjustedclose rawclose pxlast clsprc 收盘 收盘价 今收"
    " last lastprice price prices 最新价 价格",
    adj_close=_adjusted("close", "收盘")
    + " adjustedclosingprice adjusted adjprice adjustedprice 后复权价 复权价 前复权价",
    adj_open=_adjusted("open", "开盘"),
    adj_high=_adjusted("high", "最高"),
    adj_low=_adjusted("low", "最低"),
    volume="volume vol totalvolume tradevolume tradedvolume volumetraded sharestraded totaltradedquantity pxvolume"
    " turnovervol dnshrtrd 成交量 成交股数 交易量 总手",
    amount="amount money amt totalturnover turnovervalue dnvaltrd 成交额 成交金额 金额",
    previous_close="preclose prevclose previousclose precloseprice priorclose 前收盘 前收盘价 前收 昨收 昨收价"
    " 昨收盘 昨收盘价",
    factor="adjfactor adjustmentfactor adjustfactor hfqfactor backadjustfactor qfqfactor factor 复权因子"
    " 后复权因子 前复权因子",
    is_st="isst st 是否st",
    trading="tradestatus tradingstatus istrading trading 交易状态",
    suspended="suspended issuspended paused ispaused halted 停牌 是否停牌",
)
FLAGS = ("is_st", "trading", "suspended")
MEMBERS = Vocabulary(
    symbol=_SYMBOL + " members constituents",
    name=_NAME,
    start="start startdate from fromdate datefrom validfrom begin begindate indate optin entry entrydate added"
    " dateadded"
    " joined 纳入日期 纳入时间 调入日期 开始日期 起始日期",
    end="end enddate to todate dateto validto thru until outdate optout exit exitdate removed dateremoved left"
    " 剔除日期 剔除时间 调出日期 结束日期 截止日期",
    date=_DATE,
    change="action change event add remove 变动方式",
)
SECTORS = Vocabulary(
    symbol=_SYMBOL,
    name=_NAME,
    sector="sector sectors gicssector sectorname industry industryname gicsindustry group 一级行业 申万一级行业 行业"
    " 所属行业 行业名称 板块",
)
VALUES = Vocabulary(
    may_be_wide=True,
    date=_DATE + " observationdate",
    symbol=_SYMBOL,
    name=_NAME,
    value="value values score scores weight weights targetweight factor signal alpha prediction rate riskfree"
    " 值 因子值 因子 得分 分数 权重 利率",
)
RECORDS = Vocabulary(
    date="成交日期 filldate executiondate " + _DATE + " transactiondate activitydate rundate 发生日期 成交时间",
    symbol=_SYMBOL,
    side="side buysell action direction transactiontype transcode type 买卖标志 买卖方向 操作 方向 买卖 业务名称"
    " 委托类别",
    shares="filledqty filledquantity filled shares quantity qty position units size 成交数量 成交股数 成交量 股票余额"
    " 证券数量 持仓数量 股份余额 当前持仓 持股数量 数量 股数",
    price="fillprice filledavgprice tradeprice tprice executionprice price avgprice averageprice 成交价格 成交均价"
    " 成交价 价格",
    total_fees="totalfees 费用合计 总费用",
    fees="fees fee commission commissions comm commfee feescomm ibcommission tax taxes stampduty stamptax transferfee"
    " secfee regfee otherfees 手续费 佣金 净佣金 印花税 过户费 规费 交易规费 其他费 其他费用 其他杂费 费用"
    " 经手费 证管费",
    id="fillid tradeid executionid execid id 成交编号 成交序号",
)

_BRACKETED = re.compile(r"[(\[].*?[)\]]")
_VOLUME_UNITS = {"万手": 1e6, "手": 100, "lot": 100, "万": 1e4, "000": 1e3, "thousand": 1e3, "million": 1e6, "(m)": 1e6}


@lru_cache(maxsize=4096)  # a folder's files share their labels
def role_of(label: str, vocabulary: Vocabulary = PRICES) -> str:
    """Empty if the label is unknown."""
    return meaning(label, vocabulary)[0]


@lru_cache(maxsize=4096)
def meaning(label: str, vocabulary: Vocabulary = PRICES) -> tuple[str, int]:
    """The label's role, and its rank among that role's labels. Its unit is ignored."""
    text = unicodedata.normalize("NFKC", label).casefold()
    text = re.sub(r"^\d\. ", "", text).replace("%", "percent")
    keys = re.sub(r"[\W_]", "", text), re.sub(r"[\W_]|usd$|cny$|eur$", "", _BRACKETED.sub("", text))
    return vocabulary.meanings.get(keys[0]) or vocabulary.meanings.get(keys[1], ("", 0))


def find_roles(labels: Sequence[str], vocabulary: Vocabulary = PRICES) -> dict[str, list[int]]:
    """For each role that is present, the positions of its surest label."""
    ranked: dict[str, dict[int, list[int]]] = {}
    for position, label in enumerate(labels):
        role, rank = meaning(label, vocabulary)
        if role:
            ranked.setdefault(role, {}).setdefault(rank, []).append(position)
    return {role: ranks[min(ranks)] for role, ranks in ranked.items()}


def shares_per_unit(label: str) -> float | None:
    """What a volume label such as ``成交量(手)`` or ``Volume (000s)`` says about its unit."""
    text = unicodedata.normalize("NFKC", label).casefold()
    return next((shares for unit, shares in _VOLUME_UNITS.items() if unit in text), None)
