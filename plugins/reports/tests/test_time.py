"""The time split and the counting rules, on sessions whose times are chosen."""

from datetime import UTC, datetime

from hooking import Hook, call, event

from hookledger import Outcome, WaitKind
from hookledger_reports import Scope


def seconds(time):
    return {
        name[:-3]: part["value"] / 1000 if "value" in part else None
        for name, part in time.to_json().items()
    }


def test_each_instant_goes_to_the_first_part_that_covers_it(script, reports):
    s = script()
    s(0, "open")
    s(100, "prompt")
    s(101, "start", id="a", name="Shell")
    s.request(102, 106)
    s.wait(105, 107)
    s(110, "end", id="a", name="Shell")
    s(112, "hooks", ms=3000)
    s.request(113, 114)
    s(120, "reply")
    s(500, "close")
    assert seconds(reports.totals().time) == {
        "wall": 20,
        "wait": 2,
        "model": 4,
        "tool": 4,
        "hook": 2,
        "other": 8,
    }


def test_idle_time_is_left_out_but_a_background_subagent_is_not(script, reports):
    s = script()
    s(0, "prompt")
    s(1, "launch", agent="helper")
    s(2, "reply")
    s.call(3, 9, agent="helper", ms=6000)
    s(10, "return", agent="helper")
    s.turn = "t2"
    s(3600, "prompt")
    s(3605, "reply")
    totals = reports.totals()
    assert (totals.time.wall_ms.value, totals.time.tool_ms.value) == (15_000, 6000)
    assert (totals.turns, totals.subagents, totals.tool_calls) == (2, 1, 1)
    assert [turn.totals.time.wall_ms.value for turn in reports.detail().turns] == [10_000, 5000]


def test_a_zero_wait_is_observed_only_from_a_count_of_zero(script, reports):
    for name, counted in (("zero", {"waits": 0}), ("uncounted", {}), ("missed", {"waits": 1})):
        s = script(name)
        s(0, "prompt")
        s(5, "reply", **counted)
    zero, uncounted, missed = (
        reports.session(name).totals.time.wait_ms for name in ("zero", "uncounted", "missed")
    )
    assert (zero.state, zero.value) == ("observed", 0)
    assert (uncounted.value, uncounted.reason) == (None, "wait_count_missing")
    assert (missed.value, missed.reason) == (None, "wait_count_mismatched")
    assert reports.totals().time.wait_ms.value is None


def test_what_was_not_reported_is_unknown_and_not_zero(script, cli):
    s = script()
    s(0, "prompt")
    s(5, "reply")
    report = cli("report", "--json").json()
    assert report["usage"] is None
    for figure in (report["cost_usd"], report["time"]["model_ms"], report["time"]["hook_ms"]):
        assert figure["state"] == "unknown" and "value" not in figure
    shown = cli("report").out + cli("sessions").out + cli("show").out
    assert "$0" not in shown and "model 0ms" not in shown


def test_a_lost_end_reaches_to_the_last_sign_of_life(script, reports):
    s = script()
    s(0, "prompt")
    s.call(1, 4)
    s.turn = "t2"
    s(3600, "prompt")
    s(3602, "reply")
    wall = reports.totals().time.wall_ms
    assert (wall.state, wall.value, wall.reason) == ("partial", 6000, "completion_not_observed")


def test_an_open_turn_reaches_to_its_latest_work(script, reports):
    s = script(at=datetime.now(UTC))
    s(-9, "prompt")
    s.call(-8, -2)
    wall = reports.totals().time.wall_ms
    assert (wall.state, wall.value, wall.reason) == ("partial", 7000, "still_open")


def test_a_wrapper_call_is_not_counted(script, reports):
    s = script()
    s(0, "prompt")
    s(1, "start", id="outer", name="run_code")
    s.call(2, 3, inside="outer")
    s(4, "end", id="outer", name="run_code")
    assert reports.totals().tool_calls == 1
    assert [tool.name for tool in reports.tools()] == ["Shell"]


def test_a_session_that_turns_out_to_be_a_subagent_joins_its_launcher(script, reports, ledger):
    main, child = script("main"), script("child")
    main(0, "prompt")
    child(1, "prompt")
    child.request(1, 2, tokens=(700, 7))
    assert reports.totals().sessions == 2
    main(3, "launch", agent="a", name="reviewer", child="child")
    child.call(4, 6)
    child(7, "reply")
    main(8, "return", agent="a")
    main.request(8, 10, tokens=(300, 3))
    main(10, "reply")

    assert any(tree.delegated for tree in ledger.trees())
    (session,) = reports.sessions()
    detail = reports.detail("main")
    for totals in (reports.totals(), session.totals, detail.turns[0].totals):
        assert (totals.sessions, totals.turns, totals.subagents, totals.tool_calls) == (1, 1, 1, 1)
        assert (totals.time.wall_ms.value, totals.usage.input_tokens) == (10_000, 1000)
    assert sum(reports.measure(tree).sessions for tree in ledger.trees()) == 1
    by_type = {one.key: one.usage.input_tokens for one in reports.breakdown("subagent")}
    assert by_type == {None: 300, "reviewer": 700}
    depths = {node.span.kind: node.depth for node in detail.spans}
    assert depths["tool"] > depths["agent"]
    assert [one.session_id for one in reports.activity()] == [session.session_id]


def test_commands_and_waits_outside_any_session_make_no_session(ledger, reports, cli):
    ledger.end_command(ledger.start_command("make"), Outcome.SUCCEEDED, 0)
    ledger.start_wait(WaitKind.APPROVAL)
    totals = reports.totals()
    assert (totals.sessions, totals.commands, totals.waits, totals.tool_calls) == (0, 1, 1, 0)
    assert reports.sessions() == []
    assert [(one.state, one.wait_kind) for one in reports.activity()] == [("waiting", "approval")]
    assert "1 command" in cli("report").out


def test_a_period_takes_only_its_own_minutes_of_a_turn(script, reports):
    s = script()
    s(30, "prompt")
    s.request(30, 90, tokens=(10, 1))
    s.call(100, 150)
    s(150, "reply")
    first, second, third = (
        reports.totals(Scope(since=s.begin.replace(minute=n), until=s.begin.replace(minute=n + 1)))
        for n in range(3)
    )
    assert [one.time.wall_ms.value for one in (first, second, third)] == [30_000, 60_000, 30_000]
    assert (second.time.model_ms.value, second.time.tool_ms.value) == (30_000, 20_000)
    assert [(one.turns, one.tool_calls) for one in (first, second, third)] == [
        (1, 0),
        (0, 1),
        (0, 0),
    ]
    assert (first.usage, second.usage.input_tokens) == (None, 10)


def test_a_turn_has_its_hooks_and_its_context(script, reports, cli):
    s = script()
    s(0, "prompt")
    s(1, "hooks", ms=40, count=2, name="PreToolUse")
    s(2, "hooks", ms=300, name="Stop")
    s(3, "reply", used=50_000, limit=200_000)
    s.turn = "t2"
    s(4, "prompt")
    s(5, "reply", used=60_000)
    first, second = reports.detail().turns
    assert first.all_hooks.to_json() == {
        "count": 3,
        "total_ms": 340,
        "slowest_ms": 300,
        "slowest_name": "Stop",
    }
    assert (first.context_percent, first.totals.time.hook_ms.value) == (25, 340)
    assert (second.all_hooks, second.context_percent) == (None, None)
    assert (second.context.state, second.context.reason) == ("partial", "limit_missing")
    assert "context 25%" in cli("show").out


def test_tools_keep_bounds_and_unknown_outcomes_apart(script, reports):
    s = script()
    s(0, "prompt")
    for n in range(1, 21):
        outcome = {1: "failed", 2: "timed_out", 3: "unknown"}.get(n, "succeeded")
        s.call(n * 100, n * 101, program="make" if n <= 4 else "git", outcome=outcome)
    s.call(3000, 3500, program="git", bounded=True)
    s.call(3600, 3601, program="rm", outcome="denied")
    (shell,) = reports.tools()

    assert (shell.calls, shell.known_outcomes, shell.failed, shell.denied) == (22, 20, 2, 1)
    assert (shell.timed, shell.p50_ms, shell.p95_ms) == (20, 10_000, 19_000)
    assert (shell.total_ms.state, shell.total_ms.value) == ("partial", 210_000)
    assert (shell.bounded, shell.bounded_ms) == (1, 500_000)
    parts = [(one.executable, one.calls, one.total_ms.value) for one in shell.executables]
    assert parts == [("git", 17, 200_000), ("make", 4, 10_000), ("rm", 1, None)]
    slowest = reports.calls("Shell", executable="make", limit=2)
    assert [call.duration_ms.value for call in slowest] == [4000, 3000]
    failed = reports.calls("Shell", only_failed=True, order="recent")
    assert [call.outcome for call in failed] == ["timed_out", "failed"]


def test_an_end_that_is_noticed_an_hour_late_adds_no_wall_time(script, reports):
    s = script()
    s(0, "prompt")
    s(2, "start", id="a", name="Shell")
    s(5, "reply")
    s.turn = "t2"
    s(3600, "prompt")
    s(3602, "end", id="a", name="Shell")
    s(3604, "reply")
    totals = reports.totals()
    assert (totals.time.wall_ms.value, totals.unclear_ms) == (9000, 5000)
    idle = Scope(since=s.begin.replace(minute=10), until=s.begin.replace(minute=50))
    assert reports.totals(idle).sessions == 0


def test_a_turn_that_goes_on_in_the_next_generation_counts_once(script, reports, ledger, cli):
    s = script(at=datetime.now(UTC))
    s(-3, "prompt")
    s.call(-2, -1)
    ledger.end(ledger.session_id("s"))
    s.call(50_000, 50_001)
    s(50_002, "reply")
    s.turn = "t2"
    s(50_003, "prompt")
    trees = list(ledger.trees())
    assert len(trees) == 2
    for totals in (reports.totals(), reports.measure(*trees)):
        assert (totals.sessions, totals.turns, totals.tool_calls) == (1, 2, 2)
    assert [turn.number for turn in reports.detail().turns] == [1, 1, 2]
    assert cli("show", "--turn", 1).out.count("Shell") == 2


def test_our_own_hooks_time_is_a_lower_bound(ledger, reports):
    hook = Hook(ledger)
    hook(event("SessionStart"))
    hook(event("UserPromptSubmit", prompt_id="p1"))
    hook(call(1))
    hook(call(1, "PostToolUse", duration_ms=1))
    hook(event("Stop", prompt_id="p1"))
    (turn,) = reports.detail().turns
    assert (turn.own_hooks.count, turn.all_hooks) == (4, None)
    assert 0 < turn.own_hooks.slowest_ms < turn.own_hooks.total_ms
    assert not turn.totals.time.hook_ms.is_observed
    assert turn.totals.time.hook_ms.reason == "own_hook_only"


def test_a_subagents_bounded_wait_is_not_the_launching_calls_time(script, reports):
    s = script()
    s(0, "prompt")
    s(1, "start", id="outer", name="Agent", kind="delegate")
    s(2, "launch", agent="helper")
    s(3, "start", agent="helper", id="inner", name="Shell")
    s(3, "ask", agent="helper", id="w", call="inner")
    s(63, "end", agent="helper", id="inner", name="Shell")
    s(64, "return", agent="helper")
    s(64, "end", id="outer", name="Agent", ms=63_000)
    s(65, "reply")
    totals = reports.totals()
    assert (totals.time.tool_ms.state, totals.time.tool_ms.value) == ("partial", 3000)
    assert (totals.unclear_ms, totals.time.other_ms.value) == (60_000, 62_000)
