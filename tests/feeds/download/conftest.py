import pytest

from tests.kit.vendors import FakeVendors, invented_bars


@pytest.fixture(autouse=True)
def serve(monkeypatch):
    """Install fake vendors over some bars. Until it is called, they know nothing and refuse everything."""
    FakeVendors(invented_bars(["NONE"], "other", "2024-01-02", "2024-01-02")).install(monkeypatch).faults["*"] = "drop"
    return lambda *tables, **more: FakeVendors(*tables, **more).install(monkeypatch)
