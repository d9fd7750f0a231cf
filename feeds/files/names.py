"""What a column's label means. The labels themselves are data, in labels.toml."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from string import Template

_DATA = tomllib.loads(Path(__file__).with_name("labels.toml").read_text(encoding="utf-8"))
_BRACKETED = re.compile(r"[(\[].*?[)\]]")
_LETTER = re.compile(r"[^\W\d]")
_VOLUME_UNITS = {"万手": 1e6, "手": 100, "lot": 100, "万": 1e4, "000": 1e3, "thousand": 1e3, "million": 1e6, "(m)": 1e6}


class Vocabulary:
    """The roles that the columns of one kind of table can have, and each known label's role and rank."""

    def __init__(self, labels: Mapping[str, str], *, may_be_wide: bool = False) -> None:
        self.roles = list(labels)
        self.may_be_wide = may_be_wide  # whether the header may hold symbols in place of labels
        self.meanings: dict[str, tuple[str, int]] = {}
        for role, listed in labels.items():
            for rank, label in enumerate(Template(listed).substitute(_DATA["shared"]).split()):
                self.meanings[label] = (role, rank)


def _with_adjusted_forms(labels: Mapping[str, str]) -> dict[str, str]:
    forms, ways_by_language = _DATA["adjusted"]["forms"], _DATA["adjusted"]["ways"]
    extended = dict(labels)
    for role, names in _DATA["adjusted"]["names"].items():
        languages = zip(names, ways_by_language, strict=True)
        made = [form.format(name=name, way=way) for name, ways in languages for way in ways for form in forms]
        extended[role] = " ".join([*made, labels[role]])
    extended["adj_close"] = f"{_DATA['adjusted']['indices']} {extended['adj_close']}"
    return extended


PRICES = Vocabulary(_with_adjusted_forms(_DATA["prices"]), may_be_wide=True)
VALUES = Vocabulary(_DATA["values"], may_be_wide=True)
MEMBERS = Vocabulary(_DATA["members"])
SECTORS = Vocabulary(_DATA["sectors"])
RECORDS = Vocabulary(_DATA["records"])
ACTIONS = Vocabulary(_DATA["actions"] | {role: _DATA["prices"][role] for role in ("split", "dividend")})
_ACTION_NAMES = Vocabulary(_DATA["action_names"])

# Roles of price columns: those that say whose row it is, those that hold yes or no, and those that hold returns.
KEYS = ("date", "symbol", "name", "permanent_id", "issue", "isin", "share_class", "series", "currency")
FLAGS = ("is_st", "trading", "suspended", "member", "delisted")
RETURNS = ("return", "percent_change", "delisting_return")
ST_STATUS_CODES: list[int] = _DATA["codes"]["st_status"]
MISSING_RETURN_CODES: list[int] = _DATA["codes"]["missing_return"]


@lru_cache(maxsize=4096)  # a folder's files share their labels
def role_of(label: str, vocabulary: Vocabulary = PRICES) -> str:
    """Empty if the label is unknown."""
    return meaning(label, vocabulary)[0] if _LETTER.search(label) else ""  # the search for a header asks about numbers


@lru_cache(maxsize=4096)
def meaning(label: str, vocabulary: Vocabulary = PRICES) -> tuple[str, int]:
    """The label's role, and its rank among that role's labels."""
    known = (vocabulary.meanings[key] for key in _keys(label) if key in vocabulary.meanings)
    return next(known, ("", 0))


def label_key(label: str) -> str:
    """The label without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", label).casefold().replace("%", "percent"))


def _keys(label: str) -> list[str]:
    """What to look a label up by: all of it, then without its unit or a vendor's prefix, then its Chinese half."""
    text = re.sub(r"^\d\. ", "", unicodedata.normalize("NFKC", label).casefold())
    without_unit = re.sub(r"usd$|cny$|eur$", "", _BRACKETED.sub("", text))
    forms = [text, without_unit]
    forms += [without_unit.removeprefix(prefix) for prefix in _DATA["prefixes"].split() if text.startswith(prefix)]
    if not label.isascii() and re.search("[a-z]", label):
        forms += [re.sub(r"[ -~]", "", form) for form in (text, without_unit)]
    return [label_key(form) for form in forms]


def find_roles(labels: Sequence[str], vocabulary: Vocabulary = PRICES) -> dict[str, list[int]]:
    """For each role that is present, the positions of its surest label."""
    return dict(_roles_of_header(tuple(labels), vocabulary))


@lru_cache(maxsize=16)
def _roles_of_header(labels: tuple[str, ...], vocabulary: Vocabulary) -> dict[str, list[int]]:
    ranked: dict[str, dict[int, list[int]]] = {}
    for position, label in enumerate(labels):
        role, rank = meaning(label, vocabulary)
        if role:
            ranked.setdefault(role, {}).setdefault(rank, []).append(position)
    return {role: ranks[min(ranks)] for role, ranks in ranked.items()}


@lru_cache(maxsize=4096)
def follows(label: str, convention: str) -> bool:
    """Whether a column of this label follows one of the vendors' conventions in labels.toml."""
    return label_key(label) in _DATA["conventions"][convention].split()


@lru_cache(maxsize=4096)
def suspected_role(label: str) -> str:
    """For an unknown label, the role that its words suggest if that could change a result; else empty."""
    words = _words(label)
    if re.search(_DATA["harmless"]["patterns"], words):
        return ""
    return next((role for role, pattern in _DATA["may_matter"].items() if re.search(pattern, words)), "")


def action_named(text: str) -> str:
    """`split` or `dividend` if the text is a name for one; else empty."""
    return role_of(text, _ACTION_NAMES)


def is_side_date(label: str) -> bool:
    """Whether a label names a date that is known not to be the trading day, such as that of the last update."""
    return bool(re.search(_DATA["harmless"]["dates"], _words(label)))


def _words(label: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", label))
    return re.sub(r"[\W_]+", " ", spaced).strip().casefold()


def shares_per_unit(label: str) -> float | None:
    """What a volume label such as ``成交量(手)`` or ``Volume (000s)`` says about its unit."""
    text = unicodedata.normalize("NFKC", label).casefold()
    return next((shares for unit, shares in _VOLUME_UNITS.items() if unit in text), None)
