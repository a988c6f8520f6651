"""The manual's examples run, print what it says they print, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def printed(script, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return " ".join(done.stdout.split())


def quoted(page):
    return [" ".join(line.split()) for line in "".join(blocks(page, "text")).splitlines()]


def test_the_tutorial_prints_what_it_shows(tmp_path):
    page = ROOT / "docs" / "tutorial.md"
    output = printed("".join(blocks(page, "sh")), tmp_path)
    assert quoted(page)
    assert [line for line in quoted(page) if line not in output] == []
    assert '"held"' in (tmp_path / "alerts.jsonl").read_text()


def test_the_readme_shows_what_the_real_log_gives(shared):
    output = printed("".join(blocks(PAGES[0], "sh")), shared)
    assert quoted(PAGES[0])
    assert [line for line in quoted(PAGES[0]) if line not in output] == []


@pytest.mark.parametrize(
    "name", ["README.md", "docs/moving.md", "docs/report.md", "docs/rules.md", "docs/watch.md"]
)
def test_python_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = blocks(ROOT / name, "python")
    assert examples
    for example in examples:
        exec(compile(example, name, "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
