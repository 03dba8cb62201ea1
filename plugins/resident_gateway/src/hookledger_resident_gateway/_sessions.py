"""Sessions, their compactions and their subagents."""

from collections.abc import Iterator

from attrs import evolve

from hookledger.plugin import (
    AgentEnd,
    AgentStart,
    Compaction,
    Outcome,
    Scope,
    SessionEnd,
    SessionStart,
    Signal,
)
from hookledger_resident_gateway._hook import Hook

_YEAR_3000_MS = 32_503_680_000_000
_OUTCOMES: dict[str | None, Outcome] = {
    "ok": Outcome.SUCCEEDED,
    "error": Outcome.FAILED,
    "timeout": Outcome.TIMED_OUT,
    "killed": Outcome.CANCELLED,
    "reset": Outcome.CANCELLED,
    "deleted": Outcome.CANCELLED,
}


def started(hook: Hook, scope: Scope) -> Iterator[Signal]:
    yield SessionStart(scope, resumed=hook.event.text("resumedFrom") is not None)


def ended(hook: Hook, scope: Scope) -> Iterator[Signal]:
    yield SessionEnd(scope)


def cron_changed(hook: Hook, scope: Scope) -> Iterator[Signal]:
    """An isolated job has a session to itself, which gets no session hooks."""
    job = hook.event
    if job.text("action") == "finished" and job.text("sessionTarget") == "isolated":
        yield SessionEnd(scope, _OUTCOMES.get(job.text("status"), Outcome.UNKNOWN))


def compacted(hook: Hook, scope: Scope) -> Iterator[Signal]:
    # before_compaction also fires for one that then fails, and its token count is an estimate.
    yield Compaction(scope)


def subagent_spawned(hook: Hook, scope: Scope) -> Iterator[Signal]:
    if key := hook.event.text("childSessionKey"):
        child = hook.session(key)
        name = hook.event.text("agentId")
        yield AgentStart(evolve(scope, agent=child), name, child_session=child, background=True)


def subagent_ended(hook: Hook, scope: Scope) -> Iterator[Signal]:
    if key := hook.event.text("targetSessionKey"):
        # The hook may wait until the parent has relayed the result.
        ended_ms = hook.event.count("endedAt", _YEAR_3000_MS)
        outcome = _OUTCOMES.get(hook.event.text("outcome"), Outcome.UNKNOWN)
        yield AgentEnd(evolve(scope, agent=hook.session(key), at_ms=ended_ms), outcome)
