"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from clusterpick.app import paper_status
from tests.kit.command_line import run_command

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text(encoding="utf-8"))


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = []
    for language, text in blocks("tutorial.md"):
        if language == "python":
            exec(text, {})
        if language == "toml":
            Path("study.toml").write_text(f"jobs = 1\n{text}", encoding="utf-8")
        for line in text.splitlines() if language == "sh" else ():
            status, output = run_command(*shlex.split(line)[1:])
            assert status == 0, output
            printed.append(output)
    assert "survivorship" in printed[1].lower()
    assert all(Path("runs", name, "index.html").exists() for name in ("factor", "peers", "sweep", "account"))
    assert len(paper_status("account").positions) == 5


@pytest.mark.parametrize("page", ["scores.md", "peers.md", "python.md"])
def test_the_python_of_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
    assert (names.get("run") or names["found"]).verdict.endswith(".")


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose)}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / (path or page.name)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
