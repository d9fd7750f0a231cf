"""Signals and memory."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from clusterpick.app import cli
from clusterpick.support import ClusterpickError, memory, workers
from clusterpick.support.workers import run_jobs, worker_count
from tests.kit.command_line import run_command

GB = 2**30
BUSY_COMMAND = """
import sys, time
from clusterpick.app import cli
from clusterpick.support.folders import new_run_folder
from clusterpick.support.workers import run_jobs

def work(_):
    print("working", flush=True)
    time.sleep(600)

def main():
    with new_run_folder(sys.argv[1], {}):
        list(run_jobs(work, range(4), total=4, label="", workers=2))

cli.main = main
cli.run_program()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("stop", "drafts"), [("terminate", 0), ("kill", 1)])
def test_no_worker_outlives_the_command(tmp_path, stop, drafts):
    words = [sys.executable, "-c", BUSY_COMMAND, tmp_path / "run"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as command:
        assert b"working" in command.stdout.readline()
        children = psutil.Process(command.pid).children(recursive=True)
        getattr(command, stop)()
        try:
            command.communicate(timeout=60)  # the pipe closes when the last child has gone
        except subprocess.TimeoutExpired:
            for child in children:
                child.kill()
            raise
    assert len(children) >= 2
    assert command.returncode in (128 + signal.SIGTERM, -signal.SIGKILL)
    assert len(list(tmp_path.iterdir())) == drafts


def test_a_worker_that_the_system_kills_gives_a_message():
    with pytest.raises(ClusterpickError, match=r"memory ran out.*--jobs"):
        list(run_jobs(lambda _: psutil.Process(os.getpid()).kill(), range(2), total=2, label="", workers=2))


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory")])
def test_running_out_of_memory_gives_a_message(monkeypatch, error):
    def hungry():
        raise error

    monkeypatch.setitem(cli.COMMANDS, "demo", hungry)
    assert run_command("demo") == (1, f"Error: Memory ran out. {memory.REMEDY}\n")


@pytest.mark.parametrize(("free", "count"), [(1 * GB, 1), (7 * GB, 3), (64 * GB, 8)])
def test_the_default_number_of_workers_fits_the_free_memory(monkeypatch, free, count):
    monkeypatch.setattr(workers, "cpu_count", lambda: 8)
    monkeypatch.setattr(workers, "free_memory", lambda: free)
    assert worker_count(None, 2 * GB) == count
    assert worker_count(5, 2 * GB) == 5


@pytest.mark.parametrize(
    ("own", "root", "names"),
    [
        ("0::/jobs/ours", "", ("memory.max", "memory.current", "inactive_file")),
        ("4:memory:/jobs/ours", "memory", ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")),
    ],
)
def test_a_limit_on_a_control_group_above_ours_counts(tmp_path, monkeypatch, own, root, names):
    for group, limit in (("jobs", "5000"), ("jobs/ours", "max")):
        folder = tmp_path / root / group
        folder.mkdir(parents=True)
        (folder / names[0]).write_text(f"{limit}\n")
        (folder / names[1]).write_text("3000\n")
        (folder / "memory.stat").write_text(f"anon 2500\n{names[2]} 500\n")
    (tmp_path / "own").write_text(f"2:cpu:/elsewhere\n{own}\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    assert memory.free_memory() == 2500
