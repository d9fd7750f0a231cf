import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusterpick.feeds import simulate_market
from clusterpick.support import InputError
from clusterpick.support.files import atomic_path, draft_beside
from clusterpick.support.folders import added_to_run_folder, new_run_folder, read_manifest, usable_destination
from clusterpick.support.tables import read_csv, write_csv
from tests.kit.command_line import run_command


def write_run(out, fail=False, **files):
    with new_run_folder(out, {"seed": 1}) as new:
        for name, text in files.items():
            (new.draft / name).write_text(text)
        if fail:
            raise KeyboardInterrupt
    return new.folder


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
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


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


def test_adding_a_page_keeps_an_older_format(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"clusterpick_format": 1, "files": []}))
    with added_to_run_folder(tmp_path) as draft:
        (draft / "index.html").write_text("page")
    assert read_manifest(tmp_path) == {"clusterpick_format": 1, "files": ["index.html"]}


def test_the_drafts_of_a_killed_run_are_cleared_and_those_of_a_live_one_are_not(tmp_path):
    killed = f"""
import os
from clusterpick.support import files, folders
with folders.new_run_folder({str(tmp_path / "other")!r}, {{}}), files.atomic_path({str(tmp_path / "a.csv")!r}) as draft:
    draft.touch()
    os._exit(9)
"""
    subprocess.run([sys.executable, "-c", killed], check=False)
    assert len(list(tmp_path.iterdir())) == 2
    live, users = draft_beside(tmp_path / "run"), tmp_path / ".mine.tmp"
    other_machines = [tmp_path / f".run.00000000-{process}-00000000.tmp" for process in (999999998, 999999999)]
    for path in (live, users, *other_machines):
        path.touch()
    for path in (users, other_machines[1]):
        os.utime(path, (0, 0))
    write_run(tmp_path / "run", a="1")
    assert set(tmp_path.glob("*.tmp")) == {live, users, other_machines[0]}


def refuse_as_windows_does(monkeypatch, method, locked):
    real = getattr(Path, method)

    def refusing(path, *arguments, **keywords):
        if path == locked:
            raise PermissionError(13, "The file is being used by another process")
        return real(path, *arguments, **keywords)

    monkeypatch.setattr(Path, method, refusing)


def test_a_table_that_is_open_in_a_spreadsheet_turns_the_next_run_aside(tmp_path, monkeypatch, caplog):
    write_run(tmp_path / "run", **{"a.csv": "1"})
    assert usable_destination(tmp_path / "run") == tmp_path / "run"
    refuse_as_windows_does(monkeypatch, "open", tmp_path / "run/a.csv")
    assert usable_destination(tmp_path / "run") == tmp_path / "run-2"
    assert "a.csv is open in another program" in caplog.text


def test_a_table_that_is_opened_during_the_run_costs_neither_run(tmp_path, monkeypatch, caplog):
    write_run(tmp_path / "run", a="1")
    refuse_as_windows_does(monkeypatch, "rename", tmp_path / "run")
    assert write_run(tmp_path / "run", a="2") == tmp_path / "run-2"
    write_run(tmp_path / "run", a="3")
    assert [content(tmp_path / name)["a"] for name in ("run", "run-2", "run-3")] == ["1", "2", "3"]
    assert str(tmp_path / "run-3") in caplog.text


@given(st.lists(st.floats() | st.integers(-(10**12), 10**12).map(float), min_size=1, max_size=6))
def test_every_number_reads_back_to_the_last_bit_and_as_a_float(tmp_path_factory, numbers):
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    table = pd.DataFrame({"count": range(len(numbers)), "value": numbers})
    write_csv(table, path)
    pd.testing.assert_frame_equal(read_csv(path), table, check_exact=True)


@pytest.mark.parametrize("rows", [slice(0), slice(None)])
def test_each_type_of_column_is_written_as_pandas_writes_it(tmp_path, monkeypatch, rows):
    monkeypatch.setattr("clusterpick.support.tables._ROWS_AT_A_TIME", 2)
    columns = {
        "date": pd.to_datetime(["2020-01-02", None, "2020-01-02"]),
        "flag": [True, False, True],
        "kind": pd.Categorical(["a,b", None, 'say "c"']),
        "text": pd.array(["中", None, ""], "string"),
        "nullable": pd.array([-1, None, 3], "Int64"),
        "mixed": [-1.5, None, ("x", 1)],
        "single": pd.Series([0.1, None, 2], dtype="float32"),
        0.06: [-0.0, float("inf"), 1234567.125],
    }
    for table in (pd.DataFrame(columns)[rows], pd.DataFrame(columns)[rows][["text"]]):
        write_csv(table, tmp_path / "table.csv")
        assert (tmp_path / "table.csv").read_bytes().decode() == table.to_csv(index=False, lineterminator="\n")


def test_a_table_without_rows_reads_back_and_can_be_merged(tmp_path):
    write_csv(pd.DataFrame(columns=["book", "symbol", "value"]), tmp_path / "empty.csv")
    empty = read_csv(tmp_path / "empty.csv", text=("book", "symbol"))
    assert empty.merge(empty, on=["book", "symbol"]).shape == (0, 4)
    assert empty.merge(pd.DataFrame({"book": ["a"], "symbol": ["b"]}), how="right").shape == (1, 3)


@given(st.lists(st.text("=+-@'\t\" ,\n01NA中", max_size=5), min_size=1, max_size=6))
def test_text_never_becomes_a_formula_and_reads_back_the_same(tmp_path_factory, symbols):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    write_csv(pd.DataFrame({"symbol": symbols, "=return": -0.1}), path)
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["symbol", "'=return"]
    assert not any(symbol.startswith(("=", "+", "-", "@", "\t")) for symbol, _ in rows)
    assert read_csv(path).to_dict("list") == {"symbol": symbols, "=return": [-0.1] * len(symbols)}


@pytest.mark.parametrize("command", ["pools", "peers"])
def test_a_command_names_the_folder_that_it_really_wrote(tmp_path, monkeypatch, command):
    write_run(tmp_path / "run", a="1")
    refuse_as_windows_does(monkeypatch, "rename", tmp_path / "run")
    simulate_market(6, "2020-01-01", "2020-04-30").to_frame().to_csv(tmp_path / "prices.csv", index=False)
    quick = ["--model=none", "--train=1m", "--observe=1m", "--jobs=1"]
    _, printed = run_command(command, "--prices", tmp_path / "prices.csv", *quick, "--out", tmp_path / "run")
    assert str(tmp_path / "run-2" / "index.html") in printed
