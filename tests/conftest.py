import ipaddress
import os
import socket
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run side by side, so each keeps to one thread.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the third-party market data in ../shared, which cannot be redistributed")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keep the user's own fit cache and price store out of reach."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLUSTERPICK_CACHE", str(tmp_path_factory.mktemp("fits")))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session", autouse=True)
def loopback_only():
    real_connect = socket.socket.connect

    def connect(sock, address):
        if sock.family != socket.AF_UNIX and address[0] != "localhost":
            assert ipaddress.ip_address(address[0]).is_loopback, f"a test tried to reach {address}"
        return real_connect(sock, address)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket.socket, "connect", connect)
        yield
