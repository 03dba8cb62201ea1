"""Runs the `sh` and `python` examples of each page, in order, in a scratch folder."""

import os
import re
import subprocess
import sys

import pytest
from support import REPO

PAGES = [REPO / "README.md", *sorted((REPO / "docs").rglob("*.md"))]
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


def examples(page):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, code) for language, code in blocks if language in RUNNERS]


def to_run(page):
    """The benchmarks' example is a program of its own, and takes as long as all the others."""
    return pytest.param(page, id=page.stem, marks=[pytest.mark.live] * (page.stem == "performance"))


@pytest.mark.parametrize("page", [to_run(page) for page in PAGES if examples(page)])
def test_examples_run(page, tmp_path):
    for language, code in examples(page):
        done = subprocess.run(
            [*RUNNERS[language], code],
            cwd=tmp_path,
            env=os.environ | {"REPO": str(REPO)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
