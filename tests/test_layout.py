"""The import rules between folders, and that every folder is packaged."""

import ast
import importlib
import tomllib
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
MAY_IMPORT = {
    "support": set(),
    "feeds": set(),
    "models": set(),
    "signals": {"feeds", "models"},
    "strategies": {"feeds", "signals"},
    "reports": {"feeds", "models", "signals", "strategies"},
    "app": {"feeds", "models", "signals", "strategies", "reports"},
}
SOURCES = [path.relative_to(ROOT) for folder in MAY_IMPORT for path in sorted((ROOT / folder).rglob("*.py"))]


def imported_names(path, source):
    """The full name of all that `source` imports, also lazily and inside functions."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), ".".join(["clusterpick", *path.parts[:-1]]))
            yield from (f"{base}.{alias.name}" for alias in node.names)


def broken_rules(path, source):
    folder = path.parts[0]
    for library, *inside in (name.split(".") for name in imported_names(path, source)):
        if library == "torch" and folder != "models":
            yield "torch"
        if library == "clusterpick" and inside[0] not in {folder, "support", *MAY_IMPORT[folder]}:
            yield inside[0]


def module_name(path):
    return ".".join(["clusterpick", *path.with_suffix("").parts]).removesuffix(".__init__")


def import_circle(sources):
    """Modules that import each other in a ring, or nothing. `sources` has the text of each path."""
    modules = {module_name(path) for path in sources}
    imports = {module: set() for module in modules}
    for path, source in sources.items():
        for name in imported_names(path, source):
            imports[module_name(path)] |= {name if name in modules else name.rpartition(".")[0]} & modules
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as circle:
        return circle.args[1][::-1]
    return []


def read_sources():
    return {path: (ROOT / path).read_text(encoding="utf-8") for path in SOURCES}


def test_no_modules_import_each_other():
    assert import_circle(read_sources()) == []


@pytest.mark.parametrize(
    "planted",
    [
        "from .folders import read_manifest",
        "def late():\n from . import folders",
        "lazy from . import X",
    ],
)
def test_a_planted_circle_is_caught(planted):
    sources = {path: source for path, source in read_sources().items() if path.parts[0] == "support"}
    sources[Path("support/errors.py")] += planted
    assert "clusterpick.support.errors" in import_circle(sources)


def test_folders_import_only_what_they_may():
    broken = {str(path): list(broken_rules(path, source)) for path, source in read_sources().items()}
    assert {path: imports for path, imports in broken.items() if imports} == {}


@pytest.mark.parametrize(
    ("source", "broken"),
    [("from ..models.tcn import x", "models"), ("from .. import app", "app"), ("def f():\n import torch.nn", "torch")],
)
def test_a_planted_import_is_caught(source, broken):
    assert list(broken_rules(Path("strategies/x.py"), source)) == [broken]


def test_every_folder_of_source_is_packaged():
    setuptools = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]
    assert setuptools["package-dir"] == {f"clusterpick.{folder}": folder for folder in MAY_IMPORT}
    assert "packages" not in setuptools  # a list would switch off the search for sub-packages


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_every_public_name_loads_and_is_not_a_module(folder):
    package = importlib.import_module(f"clusterpick.{folder}")
    assert package.__all__
    assert all(not isinstance(getattr(package, name), type(package)) for name in package.__all__)
