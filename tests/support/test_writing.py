import csv
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusterpick.support import InputError
from clusterpick.support.files import atomic_path
from clusterpick.support.folders import added_to_run_folder, new_run_folder, read_manifest
from clusterpick.support.tables import read_csv, write_csv


def write_run(out, fail=False, **files):
    with new_run_folder(out, {"seed": 1}) as draft:
        for name, text in files.items():
            (draft / name).write_text(text)
        if fail:
            raise KeyboardInterrupt


def content(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != "run.json"}


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(tmp_path / "kept") as draft:  # noqa: PT012
        draft.write_text("ha")
        raise KeyboardInterrupt
    assert content(tmp_path) == {"kept": "old"}


def test_a_run_is_replaced_whole_or_not_at_all(tmp_path):
    write_run(tmp_path / "run", a="1", stale="1")
    with pytest.raises(KeyboardInterrupt):
        write_run(tmp_path / "run", a="2", fail=True)
    assert content(tmp_path / "run") == {"a": "1", "stale": "1"}
    write_run(tmp_path / "run", a="3")
    assert content(tmp_path / "run") == {"a": "3"}
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["run"]


def test_the_users_own_files_outlive_a_rerun_and_ours_do_not(tmp_path):
    write_run(tmp_path / "run", a="1")
    (tmp_path / "run" / "notes").write_text("mine")
    with added_to_run_folder(tmp_path / "run") as draft:
        (draft / "sheet").write_text("ours")
    assert content(tmp_path / "run") == {"a": "1", "notes": "mine", "sheet": "ours"}
    write_run(tmp_path / "run", a="2")
    assert content(tmp_path / "run") == {"a": "2", "notes": "mine"}


def test_a_swap_killed_half_way_loses_nothing(tmp_path):
    write_run(tmp_path / "run", a="1")
    (tmp_path / "run" / "notes").write_text("mine")
    (tmp_path / "run").rename(tmp_path / ".run.earlier")
    write_run(tmp_path / "run", a="2")
    assert content(tmp_path / "run") == {"a": "2", "notes": "mine"}


@pytest.mark.parametrize(
    ("name", "text"), [("thesis.tex", "x"), ("run.json", '{"of": "another tool"}'), ("run.json", "[")]
)
def test_a_folder_that_is_not_a_run_is_left_alone(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="not a clusterpick run"):
        write_run(tmp_path, a="1")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, text)]


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"clusterpick_format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        read_manifest(tmp_path)


@given(st.lists(st.text("=+-@'\t\" ,\n01NA中", max_size=5), min_size=1, max_size=6))
def test_text_never_becomes_a_formula_and_reads_back_the_same(tmp_path_factory, symbols):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    write_csv(pd.DataFrame({"symbol": symbols, "=return": -0.1}), path)
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["symbol", "'=return"]
    assert not any(symbol.startswith(("=", "+", "-", "@", "\t")) for symbol, _ in rows)
    assert read_csv(path).to_dict("list") == {"symbol": symbols, "=return": [-0.1] * len(symbols)}
