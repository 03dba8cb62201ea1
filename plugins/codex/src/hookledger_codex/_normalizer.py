"""From one Codex hook payload to signals."""

from collections.abc import Iterator

from attrs import evolve

from hookledger.plugin import (
    Activity,
    AgentEnd,
    AgentStart,
    Compaction,
    Envelope,
    ModelEnd,
    ModelStart,
    Outcome,
    Purpose,
    Scope,
    SessionEnd,
    SessionStart,
    Signal,
    Tokens,
    TurnEnd,
    TurnStart,
)
from hookledger_codex._tools import permission_request, tool_end, tool_start

_PURPOSES = {"sampling": Purpose.WORK, "foreground_compaction": Purpose.COMPACTION}
_REQUEST_OUTCOMES: dict[str | None, Outcome] = {
    "completed": Outcome.SUCCEEDED,
    "failed": Outcome.FAILED,
    "cancelled": Outcome.CANCELLED,
}


def normalize(event: Envelope) -> Iterator[Signal]:
    session, agent = event.id("session_id"), event.id("agent_id")
    if session is None:
        return
    # A subagent's turn_id is its own, and names no turn of the session.
    turn = None if agent else event.id("turn_id")
    scope = Scope(session, turn, agent, event.redact.project(event.text("cwd")))
    match event.text("hook_event_name"):
        case "SessionStart" if event.text("source") == "compact":
            yield Activity(scope)
        case "SessionStart":
            yield SessionStart(scope, resumed=event.text("source") == "resume")
        case "SessionEnd":
            # Its reason is always "other", so how the session went is not known.
            yield SessionEnd(scope)
        case "UserPromptSubmit":
            yield TurnStart(scope)
        case "Stop":
            yield TurnEnd(scope, Outcome.SUCCEEDED, continued=event.flag("stop_hook_active"))
        case "Interrupt":
            yield TurnEnd(scope, Outcome.INTERRUPTED)
        case "PreModelRequest" | "PostModelRequest":
            yield from _model_request(event, scope)
        case "PreToolUse":
            yield tool_start(event, scope)
        case "PostToolUse":
            yield from tool_end(event, scope)
        case "PermissionRequest":
            yield permission_request(event, scope)
        case "SubagentStart" if agent:
            # Spawning returns at once, so any subagent can outlive the turn.
            yield AgentStart(scope, event.text("agent_type"), background=True)
        case "SubagentStop" if agent and event.text("agent_type"):
            yield AgentEnd(scope, Outcome.SUCCEEDED, event.text("agent_type"))
        case "PreCompact":
            yield Activity(_compaction_scope(event, scope))
        case "PostCompact":
            yield Compaction(_compaction_scope(event, scope))


def _compaction_scope(event: Envelope, scope: Scope) -> Scope:
    # A manual compaction has a turn_id of its own, but is no turn.
    return scope if event.text("trigger") == "auto" else evolve(scope, turn=None)


def _model_request(event: Envelope, scope: Scope) -> Iterator[Signal]:
    request_id = event.text("request_id")
    if request_id is None:
        yield Activity(scope)
        return
    # A broken stream is tried again under the same id.
    request = event.redact.fingerprint(request_id, event.count("attempt_number") or 1)
    model, purpose = event.text("model"), _purpose(event, scope)
    if event.text("hook_event_name") == "PreModelRequest":
        yield ModelStart(scope, request, model, purpose)
        return
    outcome = _REQUEST_OUTCOMES.get(event.text("status"), Outcome.UNKNOWN)
    yield ModelEnd(scope, request, model, purpose, outcome, tokens=_tokens(event))
    if outcome is Outcome.FAILED and purpose is Purpose.WORK:
        # If Codex gives up, no Stop follows. If it tries again, that continues the turn.
        yield TurnEnd(scope, Outcome.FAILED)


def _purpose(event: Envelope, scope: Scope) -> Purpose:
    """Only what is known to be work may open a turn or fail one."""
    if scope.agent is None and event.id("thread_id") not in (None, scope.session):
        return Purpose.SIDE
    return _PURPOSES.get(event.text("kind") or "sampling", Purpose.SIDE)


def _tokens(event: Envelope) -> Tokens | None:
    usage = event.child("token_usage")
    # Input already includes the cache, and output the reasoning.
    sent, received = usage.count("input_tokens"), usage.count("output_tokens")
    if sent is None or received is None:
        return None
    return Tokens(
        sent, received, usage.count("cached_input_tokens"), usage.count("cache_write_input_tokens")
    )
