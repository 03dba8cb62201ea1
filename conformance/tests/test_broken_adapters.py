"""Each way to fail, shown by the example adapter with one thing wrong."""

import itertools
import json
import random
import subprocess
import time

import pytest
from acme_variants import acme, changing, check, edit_expected, failures, variant
from attrs import evolve

from hookledger import plugin as hl


def promising(**profile):
    return variant(profile=acme.hookledger_event_adapter().profile | profile)


def also(action):
    def normalize(delivery):
        action(delivery.envelope)
        return acme.hookledger_normalize(delivery)

    return variant(normalize)


def naming_calls(name):
    def rename(signal, event):
        return evolve(signal, call=evolve(signal.call, name=name(event) or signal.call.name))

    return changing(hl.ToolStart | hl.ToolEnd, rename)


def test_the_adapter_that_the_others_are_made_from_passes():
    assert check(variant()).failures == []


@pytest.mark.parametrize(
    ("harness", "versions"), [("Acme", ()), ("Acme", (" ",)), ("Acme", "1.4"), ("", ("1.4",))]
)
def test_no_version_basis(harness, versions):
    plugin = variant(contract=hl.VendorContract(harness, versions, captured=False))
    assert failures(plugin).keys() == {"version_basis"}


@pytest.mark.parametrize(
    "capability",
    [
        "permission_wait",
        "input_wait",
        "wait_count",
        "subagents",
        "compaction",
        "model_cost",
        "inference_timing",
        "harness_timing",
        "context_usage",
    ],
)
def test_a_promise_with_no_fixture(capability):
    assert failures(promising(**{capability: "conditional"})) == {
        "promises": f"{capability} is promised as conditional, and no fixture shows that"
    }


def test_a_span_that_the_recorder_made_up_is_no_evidence():
    plugin = changing(hl.TurnStart, lambda signal, event: hl.Activity(signal.scope))
    assert "turn_start is promised as native, and no fixture" in failures(plugin)["promises"]


def test_a_derived_duration_is_no_evidence_of_a_native_one():
    found = failures(promising(tool_duration="native"))
    assert "tool_duration is promised as native, and no fixture" in found["promises"]


def test_a_promise_that_one_fixture_keeps_and_another_breaks(fixtures):
    capture = (fixtures / "basic.jsonl").read_text()
    (fixtures / "silent.jsonl").write_text(capture.replace('"status": "ok", "output"', '"output"'))
    found = failures(variant(), fixtures)
    assert "tool_outcome is promised as native, but came 0 of 1" in found["promises"]


def test_no_fixtures_at_all():
    assert "it has no fixture" in failures(variant(fixtures=None))["promises"]


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        (hl.ToolEnd, {"outcome": hl.Outcome.FAILED}, 'outcome "succeeded", recorded "failed"'),
        (hl.ToolEnd, {"duration_ms": 7}, "expected duration_ms 250, recorded 7"),
        (hl.UsageReport, {"tokens": hl.Tokens(900, 41)}, '"output_tokens": 41'),
        (hl.UsageReport, {"complete": False}, '"complete": false'),
    ],
)
def test_spans_that_differ(kind, change, message):
    found = failures(changing(kind, lambda signal, event: evolve(signal, **change)))
    assert found.keys() == {"spans"}
    assert message in found["spans"]


def test_a_span_too_many():
    def own_id(signal, event):
        return evolve(signal, call=evolve(signal.call, id=event.redact.fingerprint("other")))

    assert "which is not expected" in failures(changing(hl.ToolEnd, own_id))["spans"]


def test_a_span_too_few():
    plugin = changing(hl.ToolStart | hl.ToolEnd, lambda signal, event: hl.Activity(signal.scope))
    assert "and none was recorded" in failures(plugin)["spans"]


def test_a_native_id_in_place_of_a_fingerprint():
    def raw_session(signal, event):
        return evolve(signal, scope=evolve(signal.scope, session=event.text("session")))

    assert "puts a str in Scope.session" in failures(changing(hl.Signal, raw_session))["spans"]


def test_a_signal_that_the_recorder_refuses():
    def raw_path(signal, event):
        return evolve(signal, call=evolve(signal.call, files=("a.py",)))

    found = failures(changing(hl.ToolStart, raw_path))
    assert "the recorder refuses a delivery (an id in a signal must be" in found["spans"]


def test_listed_content_in_the_root():
    found = failures(naming_calls(lambda event: event.text("input")))
    assert "'swordfish' is in the root" in found["privacy"]


@pytest.mark.parametrize(
    "cut", [lambda text: text, lambda text: text[:12], lambda text: text.split()[0]]
)
def test_a_prompt_that_no_fixture_lists_as_private(fixtures, cut):
    for name in ("basic", "failed_turn"):
        edit_expected(fixtures, name, lambda expected: expected.pop("private"))

    def named(signal, event):
        return evolve(signal, name=cut(event.text("text") or "-"))

    found = failures(changing(hl.TurnStart, named), fixtures)
    assert found.keys() == {"privacy"}
    assert "TurnStart.name holds content: 'Rename" in found["privacy"]


def test_a_whole_path_as_the_name_of_a_project():
    def whole_path(signal, event):
        folder = signal.scope.project and evolve(signal.scope.project, name=event.text("cwd"))
        return evolve(signal, scope=evolve(signal.scope, project=folder))

    assert "'/srv/shop'" in failures(changing(hl.SessionStart, whole_path))["privacy"]


@pytest.mark.parametrize(
    "source",
    [lambda: time.time_ns() // 10**6 % 10**9, itertools.count(1).__next__, random.Random(1).random],
    ids=["clock", "state", "chance"],
)
def test_a_normalizer_that_is_not_deterministic(source):
    def varying(signal, event):
        return evolve(signal, context_limit_tokens=round(source() * 1000) % 10**9)

    assert failures(changing(hl.TurnEnd, varying)).keys() == {"determinism"}


def test_a_normalizer_that_opens_a_file(tmp_path):
    transcript = tmp_path / "transcript"
    transcript.touch()
    assert failures(also(lambda event: transcript.read_text())) == {
        "no_io": f"the normalizer does I/O: open {transcript}"
    }


def test_a_normalizer_that_hides_its_failure_to_open_a_file(tmp_path):
    def read(event):
        try:
            return (tmp_path / "absent").read_text()
        except OSError:
            return None

    assert failures(also(read)).keys() == {"no_io"}


def test_a_normalizer_that_runs_a_program_once_and_remembers():
    remembered = []
    plugin = also(lambda event: remembered or remembered.append(subprocess.run(["true"])))
    assert failures(plugin).keys() == {"no_io"}


def test_a_lazy_import_is_not_io(tmp_path, monkeypatch):
    (tmp_path / "acme_lazily_imported.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    assert failures(also(lambda event: __import__("acme_lazily_imported"))) == {}


@pytest.mark.parametrize(
    ("read", "message"),
    [
        (lambda event: event.raw["session"], "session is missing, the normalizer throws KeyError"),
        (lambda event: event.raw.get("cwd", "").strip(), "cwd is null"),
        (lambda event: json.loads(event.text("never_sent") or "{}"), "never_sent is text"),
    ],
)
def test_a_normalizer_that_throws_on_a_bad_field(read, message):
    found = failures(also(read))
    assert found.keys() == {"bad_fields"}
    assert message in found["bad_fields"]


def test_a_normalizer_that_passes_on_a_retyped_field():
    found = failures(naming_calls(lambda event: event.raw.get("tool")))
    assert "when tool is a boolean, the normalizer puts a bool in Call.name" in found["bad_fields"]


def test_a_turn_that_counts_twice_when_a_delivery_is_doubled():
    def normalize(delivery):
        signals = list(acme.hookledger_normalize(delivery))
        if signals and isinstance(signals[-1], hl.TurnEnd):
            # With no id, nothing shows that the copy is of the same turn.
            scope = evolve(signals[-1].scope, turn=None)
            signals += [hl.TurnStart(scope), hl.TurnEnd(scope)]
        return signals

    assert "turn spans go from 2 to 3" in failures(variant(normalize))["doubled"]


def test_work_that_lands_in_the_wrong_turn_when_a_delivery_is_dropped(fixtures):
    first = (fixtures / "basic.jsonl").read_text().splitlines()
    second = [
        line.replace("t1", "t2").replace("c1", "c2").replace(":00:0", ":01:0") for line in first
    ]
    (fixtures / "basic.jsonl").write_text("\n".join([*first[:4], *second[1:]]))

    def unnamed(signal, event):
        return evolve(signal, scope=evolve(signal.scope, turn=None))

    assert "dropped" not in failures(variant(), fixtures)
    found = failures(changing(hl.ToolStart | hl.ToolEnd, unnamed), fixtures)
    assert "one tool span lands under the wrong turn" in found["dropped"]


def test_a_turn_too_many_when_a_delivery_is_dropped():
    # The call names another turn, which goes unnoticed as long as its start comes first.
    def other_turn(signal, event):
        return evolve(signal, scope=evolve(signal.scope, turn=event.id("call")))

    found = failures(changing(hl.ToolEnd, other_turn))
    assert "without this delivery, turn spans go from 1 to 2" in found["dropped"]
