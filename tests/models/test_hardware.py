import os
import subprocess
import sys

import pytest
import torch
from threadpoolctl import threadpool_info

from clusterpick.models import limited_threads, resolve_device, resolve_precision
from clusterpick.support.errors import InputError


@pytest.mark.parametrize(("present", "device"), [(True, "cuda"), (False, "cpu")])
def test_auto_takes_cuda_when_it_is_there(present, device, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: present)
    assert (resolve_device("auto"), resolve_device("cpu")) == (device, "cpu")


@pytest.mark.parametrize(("device", "remedy"), [("cuda", "--device cpu"), ("gpu", "auto, cpu or cuda")])
def test_a_device_that_is_not_there_gives_the_remedy(device, remedy, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match=remedy):
        resolve_device(device)


@pytest.mark.parametrize(("native", "precision"), [(True, "bfloat16"), (False, "float32")])
def test_bfloat16_needs_the_instructions(native, precision, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: native or including_emulation)
    assert (resolve_precision("cpu"), resolve_precision("cuda")) == (precision, precision)


def test_thread_limits_hold_inside_the_block_and_end_with_it():
    def threads():
        return [torch.get_num_threads(), *(pool["num_threads"] for pool in threadpool_info())]

    before = threads()
    for limit in 2, 1:
        with limited_threads(limit):
            assert set(threads()) == {limit}
        assert threads() == before


def test_the_first_elbow_of_a_process_keeps_to_its_threads():
    script = """
import sys, threadpoolctl
from clusterpick.feeds import simulate_market
from clusterpick.signals import SignalSettings, signal_as_of

def watch(frame, event, _):
    if event == "call" and frame.f_code.co_name == "find_elbow":
        print({pool["num_threads"] for pool in threadpoolctl.threadpool_info()})

sys.setprofile(watch)
signal_as_of(simulate_market(12), "2020-06-30", SignalSettings(clusters="elbow", train="3m", threads=1))
"""
    many = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", script], env=many, text=True).strip() == "{1}"
