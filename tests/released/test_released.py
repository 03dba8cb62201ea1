"""Today's build against what was released."""

import shutil
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest
from support import CANARY, capture, deliveries, files_holding

from hookledger import Ledger
from hookledger.contract.schema import SCHEMA_FILE, Schema, build_schema
from hookledger.contract.schema_generator import generate
from hookledger.contract.superset import prove_superset

HERE = Path(__file__).parent


def test_the_committed_schema_and_digest_are_what_the_generator_gives():
    generated = generate()
    assert SCHEMA_FILE.read_bytes() == generated.text, "run `make schema`"
    assert SCHEMA_FILE.with_suffix(".sha256").read_text().strip() == generated.digest


def test_the_schema_is_the_released_one_or_a_strict_superset():
    released = Schema((HERE / "row.schema.json").read_bytes())
    is_same = released.digest == build_schema().digest
    assert is_same or prove_superset(released.document, build_schema().document)


@pytest.fixture
def kept(tmp_path, monkeypatch, registry):
    monkeypatch.setenv("HOOKLEDGER_ROOT", str(shutil.copytree(HERE / "root", tmp_path / "root")))
    with Ledger(registry=registry) as ledger:
        yield ledger


def approve_if_changed(ledger):
    if ledger.status().unresolved:
        ledger.approve()


def test_the_kept_root_verifies(kept, cli):
    said = cli("verify", "--json").json()
    assert (said["ok"], said["lost_rows"]) == (True, 1)
    assert said["pruned_rows"] > 0
    assert files_holding(kept.root, CANARY) == []


def test_the_kept_root_gives_its_known_totals(kept):
    """The figures are those of the two captures' truth files, and of the session left open."""
    approve_if_changed(kept)
    spans = list(kept.spans())
    kinds = Counter(str(span.kind) for span in spans)
    assert [kinds[kind] for kind in ("session", "turn", "agent")] == [3, 3, 2]
    assert kinds["tool"] == 4 + 2 + 1
    assert sum(one.usage.output_tokens for span in spans for one in span.usage) == 321 + 156
    assert [row.data["type"] for row in kept.rows(kept.saved_cursor("kept"))].count(
        "tool.started"
    ) == 1


def test_the_kept_root_carries_on_its_open_session_and_records_a_new_one(kept, cli):
    approve_if_changed(kept)
    call = {"session_id": "left-open", "prompt_id": "1", "tool_name": "Read", "tool_use_id": "1"}
    at = datetime(2026, 1, 1, second=2, tzinfo=UTC)
    kept.record("claude-code", call | {"hook_event_name": "PostToolUse"}, at=at)
    kept.replay("claude-code", deliveries(capture("claude-code", "basic")))
    trees = {tree.generation.session_id: tree for tree in kept.trees()}
    assert len(trees) == 4
    (tool,) = (one for one in trees[kept.session_id("left-open")].spans() if one.kind == "tool")
    assert (tool.start_seen, tool.outcome, tool.closed_ms - tool.opened_ms) == (
        True,
        "succeeded",
        2000,
    )
    for command in ("end left-open", "ledger advance", "ledger rotate-key", "verify"):
        cli(*command.split())
    assert kept.status().refusals == ()
