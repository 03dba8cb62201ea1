"""Whose work a signal is: a subagent's, a turn's, or failing certainty, just the session's."""

from enum import Enum, auto

from hookledger.adapters.signals import Scope
from hookledger.contract.vocabulary import SpanKind
from hookledger.recording.builder.lifecycle import (
    announce,
    create,
    is_after,
    recover,
    reopen,
    touch,
)
from hookledger.recording.builder.state import Node
from hookledger.recording.builder.step import Step


class Force(Enum):
    """What a signal may do to the turn or subagent that it names."""

    NONE = auto()
    # Work that has ended shows that its owner exists.
    OPENS = auto()
    # Work that starts shows that its owner's end was false.
    REOPENS = auto()


def owner_of(step: Step, scope: Scope, force: Force) -> Node:
    if step.is_telemetry:
        force = Force.NONE
    kind, native = (SpanKind.AGENT, scope.agent) if scope.agent else (SpanKind.TURN, scope.turn)
    owner = step.find(kind, native) if native else open_turn(step)
    if owner is None and native and force is not Force.NONE:
        owner = new_turn(step, native) if kind is SpanKind.TURN else new_agent(step, native)
        announce(step, owner)
    elif owner and force is Force.REOPENS:
        reopen(step, owner)
    owner = owner or step.session
    if native or force is not Force.NONE:
        touch(step, owner)
    return owner


def latest_turn(step: Step) -> Node | None:
    return step.nodes[step.run.turn] if step.run.turn else None


def open_turn(step: Step) -> Node | None:
    """The turn that was going on at the signal's time."""
    turn = latest_turn(step)
    if turn is None or is_after(step.at, turn.opened):
        return None
    return turn if turn.end is None or is_after(step.at, turn.end.at) else None


def new_turn(step: Step, native: str) -> Node:
    """The main agent takes one turn at a time, so an earlier one that is open has lost its end."""
    for earlier in step.open_nodes(SpanKind.TURN):
        if is_after(earlier.last_seen, step.at):
            recover(step, earlier, "next_turn_began", explained=False)
    latest = latest_turn(step)
    turn = create(step, SpanKind.TURN, native, step.session)
    if latest is None or not is_after(step.at, latest.opened):
        step.run.turn = turn.key
    return turn


def new_agent(step: Step, native: str, launcher: Node | None = None) -> Node:
    return create(step, SpanKind.AGENT, native, launcher or step.session)


def agent_key(step: Step, node: Node) -> str | None:
    """The subagent whose work a node is, or None for the main agent."""
    key = node.key if node.kind is SpanKind.AGENT else node.owner
    return key if key and key.startswith(SpanKind.AGENT) else None
