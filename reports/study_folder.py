"""The folder of a study, such as a sweep: a CSV for each table, and a page drawn from those alone."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

from ..support.errors import InputError
from ..support.files import write_text
from ..support.folders import added_to_run_folder, new_run_folder, read_manifest
from ..support.tables import read_csv, write_csv
from .damage import refusing_damage
from .description import Description, audit_of
from .format_1 import is_format_1, upgrade_summary
from .pages.compare import draw_comparison
from .pages.peers import draw_peers
from .pages.reproduce import draw_reproduction
from .pages.side_by_side import draw_side_by_side
from .pages.sweep import draw_sweep
from .studies.comparison import Comparison
from .studies.peers import Peers
from .studies.reproduce import Reproduction
from .studies.sweep import Sweep, finish_sweep
from .tables import SideBySide, table_names

Study = Comparison | Peers | Reproduction | SideBySide | Sweep

STUDIES: dict[str, type[Study]] = {
    "compare": Comparison,
    "peers": Peers,
    "reproduce": Reproduction,
    "report": SideBySide,
    "sweep": Sweep,
}
_PAGES: dict[type[Study], Callable[[Any], str]] = {
    Comparison: draw_comparison,
    Peers: draw_peers,
    Reproduction: draw_reproduction,
    SideBySide: draw_side_by_side,
    Sweep: draw_sweep,
}
_TEXT = (
    *("symbol", "model", "inputs", "chart", "size", "book", "kind", "level", "severity", "detail"),
    *("basket", "peer", "sector", "run", "market", "verdict"),
)
_DATES = ("as_of", "train_start", "train_end", "date", "start", "end")


def write_study(study: Study, out: Path | str, *, config: str = "") -> Path:
    """Make `out` the folder of `study`, as `write_run` does. `config` is the text of its ``config.toml``."""
    figures = {name: getattr(study, name) for name in _figure_types(type(study))}
    manifest = study.description.to_manifest() | figures
    with new_run_folder(Path(out), manifest) as new:
        for name in table_names(type(study)):
            write_csv(getattr(study, name), new.draft / f"{name}.csv")
        if config:
            write_text(new.draft / "config.toml", config)
        write_text(new.draft / "index.html", _PAGES[type(study)](study))
    return new.folder


def read_study(folder: Path | str) -> Study:
    """What ``compare``, ``peers``, ``reproduce``, ``sweep`` or a ``report`` of several runs wrote to `folder`."""
    folder = Path(folder).expanduser()
    manifest = read_manifest(folder)
    if (kind := STUDIES.get(manifest.get("command", ""))) is None:
        raise InputError(f"{folder} was not written by compare, peers, reproduce or sweep. Name a folder that was.")
    with refusing_damage(folder, manifest["command"]):
        return _read(kind, folder, manifest)


def _read(kind: type[Study], folder: Path, manifest: dict[str, Any]) -> Study:
    description = Description.from_manifest(manifest)
    text = (*_TEXT, *manifest.get("varied", ()))
    if kind is Peers:  # whose clusters have names
        text += ("cluster",)

    def read(name: str) -> Any:
        path = folder / f"{name}.csv"
        if is_format_1(manifest) and path.name not in manifest["files"]:  # a table that came later
            return pd.DataFrame()
        if kind is SideBySide and name == "settings":  # all text, under the runs' own names
            return read_csv(path, text=["setting", *read("runs")["run"]])
        return read_csv(path, text=text, dates=_DATES)

    if kind is Sweep and is_format_1(manifest):
        summary, varied = upgrade_summary(read("summary")), tuple(manifest["varied"])
        return finish_sweep(summary, read("periods"), read("choices"), audit_of(manifest), varied, description)
    figures = {name: TypeAdapter(type_).validate_python(manifest[name]) for name, type_ in _figure_types(kind).items()}
    return kind(**{name: read(name) for name in table_names(kind)}, **figures, description=description)


def redraw_study(folder: Path | str) -> None:
    """Draw the page of a study again, from its `folder` alone."""
    study = read_study(folder)
    with refusing_damage(Path(folder), study.description.command):
        page = _PAGES[type(study)](study)
    with added_to_run_folder(Path(folder)) as draft:
        write_text(draft / "index.html", page)


def _figure_types(kind: type[Study]) -> dict[str, Any]:
    """The fields that are saved in ``run.json`` under their own names."""
    others = {"description", *table_names(kind)}
    return {field.name: field.type for field in fields(kind) if field.name not in others}
