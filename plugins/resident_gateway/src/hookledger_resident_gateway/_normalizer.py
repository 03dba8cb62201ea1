"""OpenClaw's typed hooks and lifecycle stream, as signals.

A field that is read here must also be listed in `openclaw/forwarded.js`.
"""

from collections.abc import Callable, Iterator

from hookledger.plugin import Delivery, Dropped, Scope, Signal
from hookledger_resident_gateway import _runs, _sessions, _tools
from hookledger_resident_gateway._hook import Hook

_Reader = Callable[[Hook, Scope], Iterator[Signal]]

_OF_A_SESSION: dict[str | None, _Reader] = {
    "session_start": _sessions.started,
    "session_end": _sessions.ended,
    "cron_changed": _sessions.cron_changed,
    "after_compaction": _sessions.compacted,
}
_OF_A_RUN: dict[str | None, _Reader] = {
    "before_model_resolve": _runs.started,
    "llm_input": _runs.started,
    "model_call_started": _runs.request_started,
    "model_call_ended": _runs.request_ended,
    "agent_end": _runs.attempt_ended,
    "llm_output": _runs.attempt_reported,
    "before_tool_call": _tools.started,
    "after_tool_call": _tools.ended,
}
_OF_A_SUBAGENT: dict[str | None, _Reader] = {
    "subagent_spawned": _sessions.subagent_spawned,
    "subagent_ended": _sessions.subagent_ended,
}
_LIFECYCLE: dict[str | None, _Reader] = {
    "end": _runs.finished,
    "error": _runs.broke_off,
    "waiting-approval": _tools.approval_asked,
    "approval-resolved": _tools.approval_answered,
}


def normalize(delivery: Delivery) -> Iterator[Signal | Dropped]:
    envelope = delivery.envelope
    if delivery.channel is None:
        hook = Hook(envelope, envelope.child("event"), envelope.child("context"))
        yield from _typed(envelope.text("hook"), hook)
    elif delivery.channel == "agent_events" and envelope.text("stream") == "lifecycle":
        hook = Hook(envelope, envelope.child("data"), envelope)
        if (read := _LIFECYCLE.get(hook.event.text("phase"))) and hook.session_key and hook.run_id:
            yield from read(hook, hook.scope(hook.session_key, hook.run_id))
    elif delivery.channel == "feeder" and (count := envelope.count("dropped")):
        yield Dropped(count)


def _typed(name: str | None, hook: Hook) -> Iterator[Signal]:
    if read := _OF_A_SUBAGENT.get(name):
        # A reset or a delete also fires subagent_ended, with no run, for an ordinary session.
        if hook.run_id and (parent := hook.context.text("requesterSessionKey")):
            yield from read(hook, hook.scope(parent))
    elif hook.session_key:
        if read := _OF_A_SESSION.get(name):
            yield from read(hook, hook.scope(hook.session_key))
        elif (read := _OF_A_RUN.get(name)) and hook.run_id:
            yield from read(hook, hook.scope(hook.session_key, _runs.turn_of(hook)))
