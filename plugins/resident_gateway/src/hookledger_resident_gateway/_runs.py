"""A run is a turn. It has one or more attempts, and each makes model requests.

No typed hook says which attempt is the last, so each ends the turn, and the next continues it.
"""

from collections.abc import Iterator

from hookledger.plugin import (
    Envelope,
    ModelEnd,
    ModelStart,
    NoTokens,
    Outcome,
    Purpose,
    Scope,
    Signal,
    Tokens,
    TurnEnd,
    TurnStart,
    UsageReport,
    UsageScope,
)
from hookledger_resident_gateway._hook import Hook

_COMPACTION = ":compaction:"
_STOPS: dict[str | None, Outcome] = {
    "stop": Outcome.SUCCEEDED,
    "toolUse": Outcome.SUCCEEDED,
    "length": Outcome.SUCCEEDED,
    "error": Outcome.FAILED,
    "aborted": Outcome.INTERRUPTED,
}


def turn_of(hook: Hook) -> str | None:
    """A compaction's run id extends that of the run that overflowed, or else the session's id."""
    owner, is_compaction, _ = (hook.run_id or "").partition(_COMPACTION)
    return None if is_compaction and owner == hook.context.text("sessionId") else owner


def _purpose(hook: Hook) -> Purpose:
    return Purpose.COMPACTION if _COMPACTION in (hook.run_id or "") else Purpose.WORK


def started(hook: Hook, scope: Scope) -> Iterator[Signal]:
    if _purpose(hook) is Purpose.WORK:
        yield TurnStart(scope)


def request_started(hook: Hook, scope: Scope) -> Iterator[Signal]:
    if call_id := hook.event.text("callId"):
        request = hook.redact.fingerprint(call_id, hook.trace)
        yield ModelStart(scope, request, hook.event.text("model"), _purpose(hook))


def request_ended(hook: Hook, scope: Scope) -> Iterator[Signal]:
    event, purpose = hook.event, _purpose(hook)
    if not (call_id := event.text("callId")):
        return
    if event.text("failureKind") == "aborted":
        outcome = Outcome.INTERRUPTED
    elif event.text("outcome") == "error":
        outcome = Outcome.FAILED
    else:
        outcome = Outcome.SUCCEEDED if event.text("outcome") == "completed" else Outcome.UNKNOWN
    in_attempt_sum = purpose is Purpose.WORK and outcome is not Outcome.INTERRUPTED
    yield ModelEnd(
        scope,
        hook.redact.fingerprint(call_id, hook.trace),
        event.text("model"),
        purpose,
        outcome,
        event.count("durationMs"),
        no_tokens=NoTokens.REPORTED_ELSEWHERE if in_attempt_sum else NoTokens.MISSING,
    )


def attempt_ended(hook: Hook, scope: Scope) -> Iterator[Signal]:
    if hook.event.raw.get("success") is not False:
        # `success` is true even after a fatal model error; llm_output follows and knows better.
        yield TurnEnd(scope)
    else:
        yield TurnEnd(scope, Outcome.FAILED if hook.event.text("error") else Outcome.INTERRUPTED)


def attempt_reported(hook: Hook, scope: Scope) -> Iterator[Signal]:
    event, last_reply = hook.event, hook.event.child("lastAssistant")
    if tokens := _tokens(event.child("usage")):
        attempt = hook.trace or [tokens.input, tokens.output]
        record = hook.redact.fingerprint(hook.run_id, attempt)
        yield UsageReport(scope, record, tokens, UsageScope.ATTEMPT, event.text("model"))
    last_request = _tokens(last_reply.child("usage"))
    yield TurnEnd(
        scope,
        _STOPS.get(last_reply.text("stopReason"), Outcome.UNKNOWN),
        context_used_tokens=last_request.input if last_request else None,
        context_limit_tokens=event.count("contextTokenBudget"),
    )


def finished(hook: Hook, scope: Scope) -> Iterator[Signal]:
    # After an abort, `end` comes while calls are still closing, and `error` once they have.
    if not hook.event.flag("aborted"):
        yield TurnEnd(scope, _STOPS.get(hook.event.text("stopReason"), Outcome.UNKNOWN))


def broke_off(hook: Hook, scope: Scope) -> Iterator[Signal]:
    yield TurnEnd(scope, Outcome.INTERRUPTED if hook.event.flag("aborted") else Outcome.FAILED)


def _tokens(usage: Envelope) -> Tokens | None:
    """OpenClaw writes zeros for a count that it was not given and a price that it does not have."""
    uncached, output = usage.count("input"), usage.count("output")
    if uncached is None or output is None:
        return None
    read, written = usage.count("cacheRead"), usage.count("cacheWrite")
    whole_input = uncached + (read or 0) + (written or 0)
    if not whole_input and not output:
        return None
    cost = usage.child("cost").number("total")
    return Tokens(whole_input, output, read, written, cost if cost and cost > 0 else None)
