"""What every page is made of: templates that escape all text, number formats and tables."""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from operator import call
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

Format = Callable[[Any], str]

MISSING = "–"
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
) -> Markup:
    """A table that scrolls when the window is narrow.

    `formats` is one format for all cells, or a format for some columns. `index` shows the row labels, and rows whose
    label is in `strong` are bold. `shade` colours numbers by their distance above or below that value.
    """
    numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in rows.dtypes]
    shown = [formats if callable(formats) else formats.get(name, plain) for name in rows.columns]
    tints = np.zeros(rows.shape)
    if shade is not None:
        distance = np.nan_to_num(rows.loc[:, numeric].to_numpy(float) - shade, posinf=0, neginf=0)
        tints[:, numeric] = distance / (np.abs(distance).max(initial=0) or 1)
    body = [
        (plain(label), label in strong, zip(map(call, shown, cells), numeric, tint, strict=True))
        for (label, *cells), tint in zip(rows.itertuples(name=None), tints, strict=True)
    ]
    head = zip(map(plain, rows.columns), numeric, strict=True)
    return Markup(render("table.html", head=head, body=body, index=index, corner=rows.index.name or ""))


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
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
