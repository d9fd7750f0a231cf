import itertools

from clusterpick.support import progress
from clusterpick.support.progress import track


def test_long_work_writes_a_few_plain_lines_when_piped(monkeypatch, capsys):
    monkeypatch.setattr(progress, "monotonic", itertools.count().__next__)  # each item takes a second
    for _ in track(range(200), "Fitting"):
        assert list(track("abcdef", "Inner loop")) == list("abcdef")
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.splitlines() == [
        "Fitting: 3 of 200, about 3 min left",
        "Fitting: 9 of 200, about 3 min left",
        "Fitting: 21 of 200, about 3 min left",
        "Fitting: 45 of 200, about 3 min left",
        "Fitting: 93 of 200, about 107 s left",
        "Fitting: 153 of 200, about 47 s left",
    ]


def test_quick_work_is_silent(monkeypatch, capsys):
    monkeypatch.setattr(progress, "monotonic", itertools.count(step=0.01).__next__)
    assert sum(track(range(100), "Fitting")) == 4950
    assert capsys.readouterr().err == ""
