"""OpenClaw's typed hooks and lifecycle stream, as signals.

A field that is read here must also be listed in `openclaw/forwarded.js`.
"""

from collections.abc import Callable, Iterator

from hookledger.plugin import Delivery, Dropped, Scope, Signal
from hookledger_resident_gateway import runs, sessions, tools
from hookledger_resident_gateway.hook import Hook

_Reader = Callable[[Hook, Scope], Iterator[Signal]]

_OF_A_SESSION: dict[str | None, _Reader] = {
    "session_start": sessions.started,
    "session_end": sessions.ended,
    "cron_changed": sessions.cron_changed,
    "after_compaction": sessions.compacted,
}
_OF_A_RUN: dict[str | None, _Reader] = {
    "before_model_resolve": runs.started,
    "llm_input": runs.started,
    "model_call_started": runs.request_started,
    "model_call_ended": runs.request_ended,
    "agent_end": runs.attempt_ended,
    "llm_output": runs.attempt_reported,
    "before_tool_call": tools.started,
    "after_tool_call": tools.ended,
}
_OF_A_SUBAGENT: dict[str | None, _Reader] = {
    "subagent_spawned": sessions.subagent_spawned,
    "subagent_ended": sessions.subagent_ended,
}
_LIFECYCLE: dict[str | None, _Reader] = {
    "end": runs.finished,
    "error": runs.broke_off,
    "waiting-approval": tools.approval_asked,
    "approval-resolved": tools.approval_answered,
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
            yield from read(hook, hook.scope(hook.session_key, runs.turn_of(hook)))
