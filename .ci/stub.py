"""Writes app/__init__.pyi, from which editors learn each function's keywords. Run it after changing an option."""

import importlib
import inspect
import re
import subprocess
import sys
import textwrap
from functools import cache
from pathlib import Path

from clusterpick import app

ROOT = Path(__file__).resolve().parents[1]
STUB = ROOT / "app/__init__.pyi"
FOLDERS = ("app", "feeds", "models", "reports", "signals", "strategies", "support")
HEADER = """# Written by .ci/stub.py from the settings classes, where each option is declared. Do not edit it.
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd
"""


def stub_text() -> str:
    """The stub before ruff tidies it. A function that lists its own parameters is only imported."""
    imports, definitions = [], []
    for name in app.__all__:
        function = getattr(app, name)
        if hasattr(function, "__signature__"):
            signature = _signature(function)
            imports += filter(None, map(_import_of, sorted(set(re.findall(r"\b[A-Z]\w+", signature)))))
            docstring = textwrap.indent(f'"""{function.__doc__}\n"""', "    ")
            definitions.append(f"def {name}{signature}:\n{docstring}\n")
        else:
            imports.append(f"from {function.__module__.removeprefix('clusterpick.app')} import {name} as {name}")
    return "\n".join([HEADER, *dict.fromkeys(imports), "", *definitions])


def _signature(function: object) -> str:
    """As source text, with types by their short names."""
    signature = inspect.signature(function)
    parts = []
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        parts.append(f"{parameter.name}: {_type(parameter.annotation)}{default}")
    return f"({', '.join(parts)}) -> {_type(signature.return_annotation)}"


def _type(annotation: object) -> str:
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    return re.sub(r"\b(?!pd\.)(?<!\.)(?:[a-z_]+\.)+(?=\w)", "", text)


@cache
def _import_of(name: str) -> str | None:
    """The import of one of the project's classes, from its public home if it has one."""
    if re.search(rf"\b{name}\b", HEADER) or name in ("None", "True", "False", "DataFrame", "Series"):
        return None
    for folder in FOLDERS[1:]:
        if name in importlib.import_module(f"clusterpick.{folder}").__all__:
            return f"from ..{folder} import {name}"
    for path in (path for folder in FOLDERS for path in sorted((ROOT / folder).rglob("*.py"))):
        if re.search(rf"^class {name}\b", path.read_text(encoding="utf-8"), re.MULTILINE):
            module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
            return f"from ..{module} import {name}".replace("..app.", ".")
    return None


if __name__ == "__main__":
    STUB.write_text(stub_text(), encoding="utf-8")
    for tidy in (["format"], ["check", "--fix"], ["format"]):
        subprocess.run([sys.executable, "-m", "ruff", *tidy, "--quiet", STUB], check=True)
