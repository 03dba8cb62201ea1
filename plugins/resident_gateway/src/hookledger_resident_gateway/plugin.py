"""Declares the adapter. Every command imports this, so the rest is imported on demand."""

from collections.abc import Iterable
from pathlib import Path

from hookledger.plugin import (
    Capability,
    Delivery,
    Dropped,
    EventAdapter,
    Signal,
    Support,
    VendorContract,
    Whereabouts,
    hookimpl,
    site_hook,
)

ADAPTER = EventAdapter(
    id="resident-gateway",
    profile={
        # Cron sessions, and any that lived through a restart, get no session hooks.
        Capability.SESSION_START: Support.CONDITIONAL,
        Capability.SESSION_END: Support.CONDITIONAL,
        Capability.TURN_START: Support.NATIVE,
        # A gateway that is killed closes nothing, then or later.
        Capability.TURN_END: Support.CONDITIONAL,
        # A call with bad arguments, or to an unknown tool, only ends.
        Capability.TOOL_START: Support.CONDITIONAL,
        Capability.TOOL_END: Support.NATIVE,
        Capability.TOOL_DURATION: Support.NATIVE,
        # A command that is sent to the background never tells how it went.
        Capability.TOOL_OUTCOME: Support.CONDITIONAL,
        # Only exec approvals are announced, and only on the lifecycle stream.
        Capability.PERMISSION_WAIT: Support.CONDITIONAL,
        Capability.SUBAGENTS: Support.NATIVE,
        Capability.COMPACTION: Support.NATIVE,
        # Compactions and aborted requests report no tokens, and a cost needs a configured price.
        Capability.MODEL_USAGE: Support.CONDITIONAL,
        Capability.MODEL_COST: Support.CONDITIONAL,
        Capability.CONTEXT_USAGE: Support.CONDITIONAL,
        Capability.INFERENCE_TIMING: Support.NATIVE,
        Capability.CAPABILITY_DRIFT: Support.DERIVED,
    },
    contract=VendorContract(
        harness="OpenClaw",
        versions=("2026.9.6",),
        captured=True,
        note="The built-in runner with an OpenAI-compatible provider; other runners fire less.",
    ),
    fixtures=Path(__file__).with_name("fixtures"),
)


@hookimpl
def hookledger_event_adapter() -> EventAdapter:
    return ADAPTER


@hookimpl
def hookledger_normalize(delivery: Delivery) -> Iterable[Signal | Dropped]:
    from hookledger_resident_gateway._normalizer import normalize

    return normalize(delivery)


@hookimpl
def hookledger_whereabouts(delivery: Delivery) -> Whereabouts:
    # Its sessions outlive the gateway's process, so that is not named.
    return Whereabouts(delivery.envelope.child("context").text("workspaceDir"))


_WIRING = "hookledger_resident_gateway._wiring"
hookledger_detect = site_hook(_WIRING, "detect")
hookledger_wire = site_hook(_WIRING, "wire")
hookledger_unwire = site_hook(_WIRING, "unwire")
hookledger_health = site_hook(_WIRING, "health")
