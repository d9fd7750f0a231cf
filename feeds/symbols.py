"""One spelling for each symbol: ``BRK.B`` for a share class, ``600519.SH`` for an A-share."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from .markets.built_in import CSI300, MarketLike, find_market

_EXCHANGES = {
    **dict.fromkeys(("SH", "SS", "SHA", "SSE", "SHSE", "XSHG"), "SH"),
    **dict.fromkeys(("SZ", "SHE", "SZSE", "XSHE"), "SZ"),
    **dict.fromkeys(("BJ", "BJSE"), "BJ"),
}
_EXCHANGE = "|".join(sorted(_EXCHANGES, key=len, reverse=True))
_CODE_WITH_EXCHANGE = re.compile(
    rf"(?<![A-Z\d])(?:({_EXCHANGE})[-.#_: ]?(\d{{6}})|(\d{{6}})[-._ ]?({_EXCHANGE}))(?![A-Z\d])"
)
_BARE_A_SHARE = re.compile(r"(?<![A-Z\d.])(?:60[0135]|68[89]|00[0-3]|30[0-2])\d{3}(?![A-Z\d]|\.[A-Z])")
_ALREADY_SPELLED = re.compile(r"[A-Z]+|[0-9]{6}\.S[HZ]")
_US_LISTING = re.compile(r"^(?:NYSE|NASDAQ|AMEX):\s*|[. ]US(?: EQUITY)?$| U[ABCDFMNPQRTVWX] EQUITY$")
_CHINA_LISTING = re.compile(r"^(\d{6}) C[HGS12](?: EQUITY)?$")  # Bloomberg's
_INDEX = re.compile(r"[\^$.#][A-Z\d]+|I:.+|.+ INDEX|.+\.(INDX|CSI|GI)|000\d{3}\.SH|399\d{3}\.SZ")
DELISTED_NAME = re.compile(r"([A-Z][A-Z\d.]*)-((?:19|20)\d\d)(0[1-9]|1[0-2])")  # Norgate adds the last month
_SHARE_CLASS = re.compile(r"^([A-Z]{1,5})[-/_ ]([A-CK])$")
_FILE_NAME_FILLER = re.compile(
    r"(?i)(historical|history|stock|daily|share)?(data|prices?|quotes?|bars)?|ohlcv?|eod|1d|(?-i:d)|us|nyse|nasdaq|to|copy"
    r"|adj(usted)?|raw|[qh]fq|(19|20)\d\d(-?\d\d){0,2}|\(\d+\)|-"
)


@lru_cache(maxsize=2**16)
def normalise_symbol(text: str, market: MarketLike = None) -> str:
    """The symbol as clusterpick spells it. Only among A-shares is a short number a code that lost its leading zeros."""
    if _ALREADY_SPELLED.fullmatch(text):
        return text
    symbol = " ".join(unicodedata.normalize("NFKC", text).upper().split())
    symbol = "".join(filter(str.isprintable, symbol))
    symbol = re.sub(r'^="(.*)"$|^\'', r"\1", symbol)  # two ways to keep a code as text in a spreadsheet
    symbol = re.sub(r"^(\d+)\.0$|^(\d{1,3})[,. ](\d{3})$|^([A-Z]+)\.$", r"\1\2\3\4", symbol)  # 600519.0, 600,519
    symbol = _CHINA_LISTING.sub(r"\1", symbol)
    a_shares = find_market(market).symbols == "a-shares"
    if a_shares:
        symbol = re.sub(rf"^\d{{1,5}}(?=$|\.(?:{_EXCHANGE})$)", lambda code: code[0].zfill(6), symbol)
    if named := _CODE_WITH_EXCHANGE.fullmatch(symbol):
        return f"{named[2] or named[3]}.{_EXCHANGES[named[1] or named[4]]}"
    if _BARE_A_SHARE.fullmatch(symbol) or (a_shares and re.fullmatch(r"\d{6}", symbol)):
        return f"{symbol}.{_exchange_of(symbol)}"
    return _SHARE_CLASS.sub(r"\1.\2", _US_LISTING.sub("", symbol))


def spelling_market(symbols: Iterable[str], market: MarketLike) -> MarketLike:
    """The market whose spelling applies: among A-shares, short numbers are A-shares too."""
    codes = (normalise_symbol(symbol) for symbol in symbols if not symbol.isalpha())
    undecided = find_market(market).symbols == "any"
    return CSI300 if undecided and any(code[-3:] in (".SH", ".SZ", ".BJ") for code in codes) else market


def symbol_in_name(name: str) -> str:
    """The symbol in the name of a file or sheet, such as ``AAPL Historical Data`` or ``daily_sh600519``."""
    if _ALREADY_SPELLED.fullmatch(name):
        return name
    if code := _CODE_WITH_EXCHANGE.search(name.upper()) or _BARE_A_SHARE.search(name.upper()):
        return code[0]
    if DELISTED_NAME.fullmatch(name) or name.endswith(" Equity"):
        return name
    if former := re.fullmatch(r"([A-Z.]+)[_ ]((?i:old|delisted)\d?)", name):  # not today's holder of the ticker
        return f"{former[1]}-{former[2]}"
    words = _words(name)
    telling = [word for word in words if not _FILE_NAME_FILLER.fullmatch(word)]
    telling = re.sub(r"\b([A-Z]{1,5}) ([A-CK])$|\b([a-z]{1,4}) ([a-ck])$", r"\1\3.\2\4", " ".join(telling)).split()
    capitals = [word for word in telling or words if word.isupper()]
    return capitals[0] if len(capitals) == 1 else "_".join(telling or words[:1])


def is_filler(name: str) -> bool:
    """Whether the name of a file or folder has only words such as ``daily``, ``prices`` or a year."""
    return all(_FILE_NAME_FILLER.fullmatch(word) for word in _words(name))


def looks_like_symbol(name: str) -> bool:
    """Whether a name is spelled as tickers and exchange codes are."""
    return bool(re.fullmatch(r"\^?[A-Z\d]{1,8}([-.][A-Z\d]{1,6}){0,2}", name))


def is_index(symbol: str) -> bool:
    """Whether a symbol is one that only an index has, such as ``^GSPC``, ``SPX INDEX`` or ``000300.SH``."""
    return bool(_INDEX.fullmatch(symbol)) and " " not in symbol.removesuffix(" INDEX")


def _words(name: str) -> list[str]:
    return re.split(r"[_\s]+|-(?=[A-Z]?[a-z]{4}|\d{4})|(?<=[a-z]{5})-", name.strip())


def _exchange_of(code: str) -> str:
    if code.startswith(("4", "8", "92")):
        return "BJ"
    return "SH" if code.startswith(("5", "6", "9")) else "SZ"
