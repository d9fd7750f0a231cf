"""What every page is made of: templates that escape all text, number formats and tables."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from importlib.resources import files
from operator import call
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ..description import without_folders
from ..labels import counted

Format = Callable[[Any], str]
Columns = Mapping[str, tuple[str, Format]]
"""For each column of a saved table, its heading on the page and its format."""

MISSING = "–"
_MOST_ROWS = 200
TEMPLATES = Path(__file__).with_name("templates")


def number_format(spec: str, suffix: str = "") -> Format:
    """A format such as ``+.1%`` that shows a dash for a missing value, and no sign on what rounds to zero."""

    def show(value: Any) -> str:
        if pd.isna(value) or np.isinf(value):
            return MISSING
        text = format(value, spec)
        return (text if text.strip("+-0.%") else text.lstrip("+-")).replace("-", "−") + suffix

    return show


percent = number_format(".1%")
signed = number_format("+.2%")
decimal = number_format(",.2f")
whole = number_format(",.0f")


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else number_format(".3f")(value)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def setting_text(value: Any) -> str:
    """A setting as a page shows it. A file keeps only its name, since pages are sent to other people."""
    if isinstance(value, list | tuple):
        return ", ".join(map(setting_text, value))
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {setting_text(part)}" for name, part in value.items())
    return str(without_folders(value))


def plain(value: Any) -> str:
    """The format of a cell that was given none."""
    if pd.isna(value):
        return MISSING
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    return number_format(".4g" if abs(value) < 1000 else ",.0f")(value) if isinstance(value, float) else _text(value)


def render(template: str, **context: Any) -> str:
    """Fill a template. One that extends ``base.html`` takes `title`, and optionally `subtitle` and `labels`."""
    return _environment().get_template(template).render(context)


def table(
    rows: pd.DataFrame,
    formats: Mapping[Any, Format] | Format = plain,
    *,
    index: bool = False,
    strong: Collection[Any] = (),
    shade: float | None = None,
    csv: str | Sequence[str] = (),
) -> Markup:
    """A table that scrolls when the window is narrow.

    `formats` is one format for all cells, or a format for some columns. `index` shows the row labels, and rows whose
    label is in `strong` are bold. `shade` colours numbers by their distance above or below that value. `csv` names
    the files that the figures come from, relative to the page, and a link to each follows the table.
    """
    numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in rows.dtypes]
    shown = [formats if callable(formats) else formats.get(name, plain) for name in rows.columns]
    tints = np.zeros(rows.shape)
    if shade is not None:
        distance = np.nan_to_num(rows.loc[:, numeric].to_numpy(float) - shade, posinf=0, neginf=0)
        tints[:, numeric] = distance / (np.abs(distance).max(initial=0) or 1)
    body = [
        (plain(label), label in strong, zip(map(call, shown, cells, strict=True), numeric, tint, strict=True))
        for (label, *cells), tint in zip(rows.itertuples(name=None), tints, strict=True)
    ]
    head = zip(map(plain, rows.columns), numeric, strict=True)
    drawn = render("table.html", head=head, body=body, index=index, corner=rows.index.name or "")
    return Markup(drawn) + csv_links(csv)


def columns_table(rows: pd.DataFrame, columns: Columns, **options: Any) -> Markup:
    """A `table` of those of `columns` that `rows` has a value in, under their headings."""
    present = [name for name in columns if name in rows and rows[name].notna().any()]
    shown = rows[present].set_axis([columns[name][0] for name in present], axis=1)
    return table(shown, dict(columns.values()), **options)


def first_rows(rows: pd.DataFrame, columns: Columns, csv: str) -> Markup | None:
    """A `columns_table` of the start of a list that may be long, or None if the list is empty."""
    if rows.empty:
        return None
    drawn = columns_table(rows.head(_MOST_ROWS), columns, csv=csv)
    if len(rows) > _MOST_ROWS:
        drawn += Markup('<p class="note">The first {} of {:,}. The file has them all.</p>').format(
            _MOST_ROWS, len(rows)
        )
    return Markup('<div class="long">{}</div>').format(drawn)


def csv_links(paths: str | Sequence[str]) -> Markup:
    """The line under a table that links to its CSV files."""
    link = Markup('<a href="{0}" download>{0}</a>')
    links = [link.format(path) for path in ([paths] if isinstance(paths, str) else paths) if path]
    return Markup('<p class="source">{}</p>').format(Markup(" · ").join(links)) if links else Markup()


def _plotly_script() -> Markup:
    """plotly.js as the plotly package ships it. Each page holds its own copy, so that it works offline and alone."""
    return Markup(files("plotly").joinpath("package_data", "plotly.min.js").read_text(encoding="utf-8"))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else str(value)  # str() would turn Markup into text to be escaped


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, signed=signed, decimal=decimal, whole=whole, plain=plain)
    environment.globals.update(csv_links=csv_links, counted=counted, plotly_script=_plotly_script)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
