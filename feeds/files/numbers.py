"""Numbers and flags, however they are spelled."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...support.arrays import Floats
from ...support.errors import InputError
from ..reading_settings import DecimalMark

Where = Callable[[int], str]

BLANKS = frozenset(
    ["", "-", "--", "---", "—", "–", ".", "?", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "nil", "\\n"]
) | frozenset(["#n/a", "#n/a n/a", "#value!", "#div/0!", "#ref!", "#num!", "#name?", "#null!"])
_DECORATION = r"^=|[\s'’\"]|(?:us|hk|[acr])?\$|[€£¥元股]|usd|eur|gbp|cny|rmb|hkd|chf|jpy"
_SCALES = {"k": 1e3, "m": 1e6, "b": 1e9, "万": 1e4, "亿": 1e8}
_SCALE = f"[{''.join(_SCALES)}]"
_NUMBER = re.compile(rf"[-+]?[.,]?\d(?:[\d.,]*\d)?\.?(?:e[-+]?\d+)?{_SCALE}?")
_FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "in", "st", "*st", "是", "停牌"), 1.0),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", "out", "否"), 0.0),
}
_HALTED = ("0", "0.0", "false", "no", "suspended", "halted", "停牌", "停牌一天", "连续停牌", "否")


def _spelling(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{2,3}})*[{thousands}]\d{{3}}"
    return rf"^[-+]?(?:(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?{_SCALE}?$"


_SPELLINGS: dict[DecimalMark, str] = {"point": _spelling(".", ","), "comma": _spelling(",", ".")}


def is_number(text: str) -> bool:
    return bool(
        _NUMBER.fullmatch(re.sub(_DECORATION, "", unicodedata.normalize("NFKC", text).lower().removesuffix("%")))
    )


def is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def distinct(column: pa.ChunkedArray) -> tuple[list[str], NDArray[np.int32]]:
    """The column's different cells as trimmed text, and each row's position among them."""
    encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    encoded = encoded.unify_dictionaries().combine_chunks()
    texts = ["" if cell is None else str(cell).strip() for cell in [*encoded.dictionary.to_pylist(), None]]
    rows = encoded.indices.cast(pa.int32()).fill_null(len(texts) - 1).to_numpy()
    used = np.zeros(len(texts), bool)
    used[rows] = True
    if not used[:-1].all():  # a categorical column remembers values that it no longer holds
        rows = (np.cumsum(used, dtype=np.int32) - 1)[rows]
    return list(compress(texts, used)), rows


def cell_texts(column: pa.ChunkedArray) -> list[str]:
    """Every cell as trimmed text."""
    texts, rows = distinct(column)
    return [texts[row] for row in rows.tolist()]


def without_percent_signs(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, Floats | float]:
    """The column without them, and what to divide each cell's number by: 100 where it had one."""
    if is_text(column):
        in_percent = pc.ends_with(pc.utf8_rtrim_whitespace(column), "%").fill_null(False).to_numpy()
        if in_percent.any():
            return pc.utf8_rtrim(column, "% "), np.where(in_percent, 100.0, 1.0)
    return column, 1.0


def holds_flags(column: pa.ChunkedArray, *, both: bool = False) -> bool:
    """Whether every filled cell is a yes or a no. With `both`, each must occur."""
    flags = {_FLAGS.get(text.lower()) for text in distinct(column)[0] if text.lower() not in BLANKS}
    return flags == {0, 1} if both else None not in flags


def read_flags(column: pa.ChunkedArray, where: Where, *, status: bool = False) -> Floats:
    """1 for yes, 0 for no and NaN for unknown. In a column of trading `status`, yes means that the stock traded."""
    if pa.types.is_boolean(column.type):
        return _floats(column)
    texts, rows = distinct(column)
    if status:  # vendors have many words for a day of trading
        return np.array([float(text.lower() not in _HALTED) for text in texts])[rows]
    flags = np.array([np.nan if text.lower() in BLANKS else _FLAGS.get(text.lower(), -1.0) for text in texts])[rows]
    if (flags < 0).any():
        row = int(np.argmax(flags < 0))
        raise InputError(f"{where(row)}: {texts[rows[row]][:40]!r} is neither yes nor no. Write 1 or 0.")
    return flags


def read_numbers[Key](
    columns: Mapping[Key, pa.ChunkedArray],
    where: Where,
    *,
    counts: Collection[Key] = (),
    decimal: DecimalMark | None = None,
    separator: str = "",
) -> dict[Key, Floats]:
    """Read columns that share a decimal mark. Blank cells are NaN. `counts` names the columns of whole numbers."""
    if all(column.type == pa.float64() for column in columns.values()):  # as nearly always
        return {key: _finite(column.to_numpy(), column, where) for key, column in columns.items()}
    columns = {
        key: column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for key, column in columns.items()
    }
    texts = {key: column for key, column in columns.items() if is_text(column)}
    # Semicolons go with decimal commas, so beside them even a plain 1.234 needs a second look.
    plain = {} if separator == ";" or decimal == "comma" else {key: _plain(column) for key, column in texts.items()}
    cleaned = {key: _cleaned(column) for key, column in texts.items() if plain.get(key) is None}
    mark: DecimalMark = "point"
    if cleaned:
        proof = [key for key, values in plain.items() if values is not None and _proves_point(texts[key])]
        proof += [key for key in columns if key not in texts and key not in counts]
        mark = _decimal_mark(cleaned, texts, where, counts, decimal, separator, point_shown=bool(proof))
        if mark == "comma":
            cleaned |= {key: _cleaned(column) for key, column in texts.items() if key not in cleaned}
    numbers = {}
    for key, column in columns.items():
        if key in cleaned:
            numbers[key] = _spelled(cleaned[key], column, mark, where)
        else:
            numbers[key] = values if (values := plain.get(key)) is not None else _typed(column, where)
    return {key: _finite(values, columns[key], where) for key, values in numbers.items()}


def _finite(numbers: Floats, column: pa.ChunkedArray, where: Where) -> Floats:
    if (infinite := np.isinf(numbers)).any():
        raise _not_a_number(column, int(infinite.argmax()), where)
    return numbers


def _floats(column: pa.ChunkedArray) -> Floats:
    floats = column if pa.types.is_float64(column.type) else column.cast(pa.float64(), safe=False)
    return np.asarray(floats.to_numpy())


def _typed(column: pa.ChunkedArray, where: Where) -> Floats:
    try:
        return _floats(column)
    except pa.ArrowException:
        raise _not_a_number(column, 0, where) from None


def _plain(column: pa.ChunkedArray) -> Floats | None:
    # A cast goes on to the end after a failure, and slowly, so the first cells are tried alone.
    try:
        _floats(column[:8])
        return _floats(column)
    except pa.ArrowInvalid:
        return None


def _cleaned(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pc.all(pc.string_is_ascii(column), min_count=0).as_py():
        column = pc.replace_substring(pc.utf8_normalize(column, "NFKC"), "−", "-")
    text = pc.ascii_lower(pc.ascii_trim(column, " \t$"))
    text = pc.if_else(pc.is_in(text, pa.array(sorted(BLANKS))), None, text)
    if _any_match(text, r"[^-+\d.,ekmb]"):
        text = pc.replace_substring_regex(text, _DECORATION, "")
        text = pc.replace_substring_regex(text, r"^\((.*)\)$", r"-\1")
    return text


def _any_match(text: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def _proves_point(text: pa.ChunkedArray) -> bool:
    return _any_match(text[:200], r"\.(\d{1,2}|\d{4,})$")


def _first_misfit(text: pa.ChunkedArray, mark: DecimalMark) -> int:
    return int(pc.index(pc.match_substring_regex(text, _SPELLINGS[mark]), False).as_py())


def _decimal_mark[Key](
    cleaned: Mapping[Key, pa.ChunkedArray],
    original: Mapping[Key, pa.ChunkedArray],
    where: Where,
    counts: Collection[Key],
    chosen: DecimalMark | None,
    separator: str,
    point_shown: bool,
) -> DecimalMark:
    """The mark that the cells prove, else the chosen one, else the only likely one."""
    if point_shown:
        return "point"
    for rows in (slice(200), slice(None)):
        misfits = {
            mark: sum(
                pc.sum(pc.invert(pc.match_substring_regex(text[rows], pattern))).as_py() or 0
                for text in cleaned.values()
            )
            for mark, pattern in _SPELLINGS.items()
        }
        if misfits["point"] != misfits["comma"]:
            return min(misfits, key=misfits.__getitem__)
    if chosen:
        return chosen
    prices = {key: text for key, text in cleaned.items() if key not in counts}
    for key, text in prices.items():
        if (row := pc.index(pc.match_substring_regex(text, "[.,]" if separator == ";" else ","), True).as_py()) >= 0:
            raise InputError(
                f"{where(row)}: {original[key][row].as_py()!r} could have a decimal mark or a thousands mark, and no"
                " other number settles it. Pass --decimal point or --decimal comma."
            )
    whole_prices = not any(_any_match(text, r"\.") for text in prices.values())
    grouped_by_points = any(_any_match(cleaned[key], r"\.\d{3}$") for key in counts if key in cleaned)
    return "comma" if separator == ";" and whole_prices and grouped_by_points else "point"


def _spelled(text: pa.ChunkedArray, original: pa.ChunkedArray, mark: DecimalMark, where: Where) -> Floats:
    if (row := _first_misfit(text, mark)) >= 0:
        raise _not_a_number(original, row, where, f" with a decimal {mark}, like the others")
    text = pc.replace_substring(text, "," if mark == "point" else ".", "")
    text = pc.replace_substring(text, ",", ".") if mark == "comma" else text
    if _any_match(text, _SCALE):
        for suffix, scale in _SCALES.items():
            text = pc.replace_substring(text, suffix, f"e{np.log10(scale):.0f}")
    if (numbers := _plain(text)) is None:
        raise _not_a_number(original, pc.index(pc.match_substring_regex(text, "e.*e"), True).as_py(), where)
    return numbers


def _not_a_number(column: Any, row: int, where: Where, how: str = "") -> InputError:
    return InputError(
        f"{where(row)}: {str(column[row].as_py())[:40]!r} is not a number{how}. Correct it or leave it empty."
    )
