"""The captures of the real Codex, replayed."""

import json
from pathlib import Path

import pytest
from support import capture, deliveries, files_holding

from hookledger import SpanKind

TRUTH = Path(__file__).with_name("truth")
NAMES = sorted(path.stem for path in capture("codex", "basic").parent.glob("*.jsonl"))


def replay(ledger, name):
    ledger.replay("codex", deliveries(capture("codex", name)))
    return json.loads((TRUTH / f"{name}.truth.json").read_text())


def of_kind(ledger, kind):
    return [span for span in ledger.spans() if span.kind is kind]


@pytest.mark.parametrize("name", NAMES)
def test_a_capture_replays_to_its_truth(ledger, assert_matches_truth, name):
    assert_matches_truth(ledger, replay(ledger, name))
    assert not files_holding(ledger.root, "/home/dev")


@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith("permission")])
def test_a_permission_wait_is_only_bounded(ledger, name):
    truth = replay(ledger, name)
    for wait, real in zip(of_kind(ledger, SpanKind.WAIT), truth["waits"], strict=True):
        assert not wait.duration_ms.is_observed
        assert wait.duration_ms.upper_bound >= real["scripted_wait_s"] * 1000


@pytest.mark.parametrize("name", ["long_running", "long_running_code_mode", "poll_next_turn"])
def test_a_polled_command_is_only_bounded(ledger, name):
    real = replay(ledger, name)["tool_calls"][0]
    duration = of_kind(ledger, SpanKind.TOOL)[0].duration_ms
    assert duration.reason == "end_noticed_late"
    assert duration.upper_bound >= real["scripted_sleep_s"] * 1000


@pytest.mark.parametrize(("name", "sessions"), [("resume", 1), ("fork", 2)])
def test_a_resume_keeps_its_session_and_a_fork_does_not(ledger, name, sessions):
    replay(ledger, name)
    generations = [tree.generation for tree in ledger.trees()]
    assert len(generations) == 2
    assert len({generation.session_id for generation in generations}) == sessions


def test_a_resume_closes_what_a_killed_codex_left_open(ledger):
    lines = deliveries(capture("codex", "resume"))
    names = [line["envelope"]["hook_event_name"] for line in lines]
    ledger.replay(
        "codex", lines[: names.index("PostToolUse")] + lines[names.index("SessionEnd") + 1 :]
    )
    assert [turn.outcome for turn in of_kind(ledger, SpanKind.TURN)] == ["unknown", "succeeded"]
    assert not any(span.is_open for span in ledger.spans())


def test_a_call_keeps_its_class_program_and_files(ledger):
    replay(ledger, "basic")
    command, patch = of_kind(ledger, SpanKind.TOOL)
    assert (command.tool_class, command.executable, command.exit_code) == ("shell", "sleep", None)
    assert (patch.tool_class, len(patch.files), patch.exit_code) == ("write", 1, 0)
