"""The real Claude Code and the real Codex, against a scripted model."""

import json
import re
import sys
from pathlib import Path

import pytest
from support import CANARY, files_holding

pytestmark = pytest.mark.live

RIG = Path(__file__).with_name("rig")
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def assert_nothing_is_kept(root, project, harness_files):
    natives = {one for path in harness_files.rglob("*.jsonl") for one in UUID.findall(path.name)}
    assert natives
    for secret in (CANARY, str(project), *natives):
        assert files_holding(root, secret) == []


def assert_import_changes_nothing(ask, requests):
    """And that by itself, in another root, it finds the same tokens."""
    before = ask("report")
    assert before["usage"]["complete"]
    (said,) = (one for one in ask("import")["harnesses"] if one["files"])
    assert (said["requests"], said["recorded_live"], said["lines_skipped"]) == (0, requests, 0)
    assert ask("report") == before
    ask("import", "--root", "../other")
    assert ask("report", "--root", "../other")["usage"] == before["usage"]


def test_claude_code_is_resumed_and_imported(real_claude):
    def ask(*arguments):
        return real_claude.hookledger(*arguments, "--json").json()

    truth = real_claude.drive("named_and_resumed", RIG / "claude_runs.py")
    assert truth["result"] == str(real_claude.project)
    assert f"Named {CANARY}" in [one["title"] for one in ask("sessions", "--titles")["sessions"]]
    assert_import_changes_nothing(ask, sum(one["kind"] != "side" for one in truth["requests"]))
    assert_nothing_is_kept(real_claude.root, real_claude.project, real_claude.home / ".claude")


def test_codex_is_resumed(real_codex, home):
    answer = "The answer of the first run"
    script = RIG / "codex_resume.py"
    truth = real_codex.host(sys.executable, "-B", script, CANARY, answer, answers=[answer])
    assert truth["actions"][-1]["output"].strip() == str(real_codex.project)
    assert_nothing_is_kept(real_codex.root, real_codex.project, home / ".codex")


def test_codex_is_imported(real_codex, home):
    def ask(*arguments):
        return json.loads(real_codex.hookledger(*arguments, "--json").stdout)

    truth = real_codex.play("subagent")
    assert_import_changes_nothing(ask, truth["request_count"])
    assert_nothing_is_kept(real_codex.root, real_codex.project, home / ".codex")
