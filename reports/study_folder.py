"""The folder of a comparison, reproduction or sweep: a CSV for each table, and a page drawn from those alone."""

from dataclasses import fields
from pathlib import Path

from ..support.errors import InputError
from ..support.files import write_text
from ..support.folders import added_to_run_folder, new_run_folder, read_manifest
from ..support.tables import read_csv, write_csv
from .pages.compare import draw_comparison
from .pages.reproduce import draw_reproduction
from .pages.sweep import draw_sweep
from .studies.compare import Comparison
from .studies.reproduce import Reproduction
from .studies.sweep import Sweep

Study = Comparison | Reproduction | Sweep

STUDIES: dict[str, type[Study]] = {"compare": Comparison, "reproduce": Reproduction, "sweep": Sweep}
_TEXT = ("symbol", "model", "inputs", "chart", "size")
_DATES = ("as_of", "train_start", "train_end", "date")


def write_study(study: Study, out: Path, *, config: str) -> None:
    """`config` is the text of ``config.toml``."""
    with new_run_folder(out, study.facts) as draft:
        for name in _table_names(type(study)):
            write_csv(getattr(study, name), draft / f"{name}.csv")
        write_text(draft / "config.toml", config)
        write_text(draft / "index.html", _draw(study))


def read_study(folder: Path) -> Study:
    """What ``compare``, ``reproduce`` or ``sweep`` wrote to `folder`."""
    folder = Path(folder)
    facts = read_manifest(folder)
    if (kind := STUDIES.get(facts.get("command", ""))) is None:
        raise InputError(f"{folder} was not written by compare, reproduce or sweep. Name a folder that was.")
    tables = {name: read_csv(folder / f"{name}.csv", text=_TEXT, dates=_DATES) for name in _table_names(kind)}
    return kind(**tables, facts=facts)


def redraw_study(folder: Path) -> None:
    page = _draw(read_study(folder))
    with added_to_run_folder(folder) as draft:
        write_text(draft / "index.html", page)


def _table_names(kind: type[Study]) -> list[str]:
    return [field.name for field in fields(kind) if field.name != "facts"]


def _draw(study: Study) -> str:
    if isinstance(study, Sweep):
        return draw_sweep(study)
    return draw_comparison(study) if isinstance(study, Comparison) else draw_reproduction(study)
