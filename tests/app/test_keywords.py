"""What `help` and editors show of the functions."""

import ast
import inspect
import runpy
from pathlib import Path

import jedi
import pytest

from clusterpick import app
from clusterpick.app.commands.backtest import BacktestSettings
from clusterpick.support import InputError

ROOT = Path(__file__).resolve().parents[2]


def functions_in(stub):
    return {node.name: ast.dump(node) for node in ast.parse(stub).body if isinstance(node, ast.FunctionDef)}


def test_help_shows_each_option_with_its_type_default_and_description():
    parameters, words = inspect.signature(app.backtest).parameters, " ".join(app.backtest.__doc__.split())
    assert parameters.keys() == BacktestSettings.model_fields.keys()
    assert str(parameters["start"]) == "start: date | str | None = None"
    assert str(parameters["observe"]) == "observe: str = '3m'"
    assert {"pd.DataFrame", "Panel", "str"} <= set(parameters["prices"].annotation.split(" | "))
    assert all(f"{name}: {field.description}" in words for name, field in BacktestSettings.model_fields.items())


@pytest.mark.parametrize("name", app.__all__)
def test_no_function_hides_its_keywords(name):
    kinds = {parameter.kind for parameter in inspect.signature(getattr(app, name)).parameters.values()}
    assert inspect.Parameter.VAR_KEYWORD not in kinds


def test_a_misspelt_keyword_is_named():
    with pytest.raises(InputError, match="'treshold'"):
        app.backtest(treshold=0.1)


def test_the_stub_is_up_to_date():
    fresh = runpy.run_path(ROOT / ".ci/stub.py")["stub_text"]()
    saved = (ROOT / "app/__init__.pyi").read_text(encoding="utf-8")
    assert functions_in(saved) == functions_in(fresh), "Run: python .ci/stub.py"
    assert all(f"def {name}(" in saved or f" as {name}" in saved for name in app.__all__), "Run: python .ci/stub.py"


def test_an_editor_completes_the_keywords(tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path))
    project = jedi.Project(tmp_path, sys_path=[ROOT], smart_sys_path=False)
    script = jedi.Script(
        "from app import pools\npools(per_", project=project, environment=jedi.InterpreterEnvironment()
    )
    assert [completion.name for completion in script.complete()] == ["per_cluster="]
