"""Makes `root/` and `row.schema.json`, as the first release writes them. See README.md."""

import json
import shutil
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from hookledger import Ledger
from hookledger.cli.main import main
from hookledger.contract.schema import SCHEMA_FILE
from hookledger.ledger import segments

HERE = Path(__file__).parent
PLUGINS = HERE.parents[1] / "plugins"


def capture(adapter, name):
    package = adapter.replace("-", "_")
    path = PLUGINS / package / "src" / f"hookledger_{package}" / "fixtures" / f"{name}.jsonl"
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def make(root):
    def run(*words):
        assert main(["--root", str(root), "ledger", *words]) == 0

    segments.FULL_BYTES = 20_000
    # A century, so that the open session has not gone idle when a later release carries it on.
    (root / "config.toml").write_text("idle_hours = 876_000\n")
    with Ledger.create(root, adapters=["claude-code", "codex"]) as ledger:
        long_ago = [
            one | {"at": "2020" + one["at"][4:]}
            for one in capture("claude-code", "tool_failure")
            if "channel" not in one
        ]
        ledger.replay("claude-code", long_ago)
        ledger.replay("claude-code", capture("claude-code", "subagent_parallel"))
        run("prune", "--before", "2021-01-01")

        # The row that opens a segment is lost, which leaves a gap and costs no span.
        last = max((root / "segments").iterdir())
        last.write_bytes(last.read_bytes().replace(b"segment.opened", b"segment.opener", 1))
        run("recover")

        run("rotate-key")
        ledger.approve(["claude-code", "codex"])
        ledger.replay("codex", capture("codex", "basic"))

        # A session is left open in the middle of a call, with that call still in the spool.
        at = datetime(2026, 1, 1, tzinfo=UTC)
        session = {"session_id": "left-open", "prompt_id": "1", "cwd": "/home/dev/project"}
        ledger.record("claude-code", session | {"hook_event_name": "UserPromptSubmit"}, at=at)
        ledger.save_cursor("kept", ledger.head())
        call = {"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_use_id": "1"}
        ledger.record("claude-code", session | call, at=at)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch))
        shutil.rmtree(HERE / "root", ignore_errors=True)
        shutil.copytree(
            scratch, HERE / "root", ignore=shutil.ignore_patterns("*.lock", "*-journal")
        )
    shutil.copy(SCHEMA_FILE, HERE)
