from datetime import UTC, datetime, timedelta

import pytest


@pytest.fixture
def live(script):
    """A session in mid-turn, which began an hour ago."""

    def begin(name="s"):
        s = script(name, at=datetime.now(UTC) - timedelta(hours=1))
        s(0, "prompt")
        return s

    return begin


def rules(reports, **limits):
    return [(alert.rule, len(alert.span_ids)) for alert in reports.guard(**limits)]


def test_the_same_call_repeated(live, reports, cli):
    s = live()
    for n in range(3):
        s.call(n * 2, n * 2 + 1, input="pytest", program="pytest")
        s.call(n * 2 + 1, n * 2 + 2, input=f"ls {n}")
    assert rules(reports) == []
    s.call(8, 9, input="pytest", program="pytest")
    assert rules(reports) == [("repeated_call", 4)]
    result = cli("guard", check=False)
    assert result.code == 1 and "Shell pytest was called 4 times" in result.out
    assert cli("guard", "--repeats", 5).code == 0


def test_testing_after_each_edit_is_no_loop_but_the_same_edit_is(live, reports):
    s = live()
    for n in range(5):
        s.call(n * 2, n * 2 + 1, "Edit", kind="write", input=f"change {n}")
        s.call(n * 2 + 1, n * 2 + 2, input="pytest")
    assert rules(reports) == []
    for n in range(20, 24):
        s.call(n, n + 1, "Edit", kind="write", input="the same change")
    assert rules(reports) == [("repeated_call", 4)]


def test_a_run_of_failures_is_broken_by_a_success_and_not_by_an_unknown(live, reports):
    s = live()
    for n, outcome in enumerate(["failed"] * 3 + ["succeeded"] + ["failed"] * 3 + ["unknown"]):
        s.call(n, n + 1, outcome=outcome)
    assert rules(reports) == []
    s.call(20, 21, outcome="timed_out")
    assert rules(reports) == [("failure_run", 4)]


def test_a_long_wait_for_the_user_whether_over_or_not(live, reports, cli):
    s = live()
    s.wait(1, 299)
    s.wait(300, 900, wait="rate_limit")
    assert rules(reports) == []
    s.wait(1000, 1301)
    s(3000, "ask", id="open", wait="needs_input")
    over, going_on = reports.guard()
    assert over.message == "waited 5m01s for you (permission)"
    assert going_on.message.startswith("has been waiting 10m")
    assert cli("guard", "--wait", "15 minutes").code == 0


def test_two_open_sessions_that_write_one_file(live, reports, ledger):
    first, second = live("first"), live("second")
    first.call(1, 2, "Edit", kind="write", file="a.py")
    second.call(3, 4, "Read", kind="read", file="a.py")
    second.call(5, 6, "Edit", kind="write", file="b.py")
    second.call(7, 8, "Edit", kind="write", file="a.py", outcome="denied")
    assert rules(reports) == []
    second.call(9, 10, "Edit", kind="write", file="a.py")
    (alert,) = reports.guard()
    assert alert.rule == "shared_file"
    assert set(alert.session_ids) == {ledger.session_id("first"), ledger.session_id("second")}
    first(11, "close")
    assert rules(reports) == []
