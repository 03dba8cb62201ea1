"""The event adapter for Cursor's editor and command-line agent."""

from collections.abc import Iterable
from pathlib import Path

from hookledger.plugin import (
    Capability,
    Delivery,
    Dropped,
    Envelope,
    EventAdapter,
    ShellOrigin,
    Signal,
    Support,
    VendorContract,
    Whereabouts,
    hookimpl,
    site_hook,
)

# All but the start of a call is missing on some surface: `agent -p` sends no prompt, stop or
# tokens, the CLI no subagent events, and the editor may send neither end of a session.
_PROFILE = {
    Capability.SESSION_START: Support.CONDITIONAL,
    Capability.SESSION_END: Support.CONDITIONAL,
    Capability.TURN_START: Support.CONDITIONAL,
    Capability.TURN_END: Support.CONDITIONAL,
    Capability.TOOL_START: Support.NATIVE,
    Capability.TOOL_END: Support.CONDITIONAL,
    Capability.TOOL_DURATION: Support.CONDITIONAL,
    Capability.TOOL_OUTCOME: Support.CONDITIONAL,
    Capability.SUBAGENTS: Support.CONDITIONAL,
    Capability.COMPACTION: Support.CONDITIONAL,
    Capability.MODEL_USAGE: Support.CONDITIONAL,
    Capability.CONTEXT_USAGE: Support.CONDITIONAL,
    Capability.CAPABILITY_DRIFT: Support.DERIVED,
}


@hookimpl
def hookledger_event_adapter() -> EventAdapter:
    return EventAdapter(
        id="cursor",
        profile=_PROFILE,
        contract=VendorContract(
            harness="Cursor",
            versions=("3.13.25", "3.23.12", "3.30.14", "2026.07.16", "2026.10.01"),
            captured=False,
            note="The fixtures are constructed from documentation and public reports, "
            "not captured: Cursor was not run.",
        ),
        fixtures=Path(__file__).with_name("fixtures"),
        # No output counts as a failed hook, and an empty object decides nothing.
        hook_reply=lambda envelope: "{}",
    )


@hookimpl
def hookledger_normalize(delivery: Delivery) -> Iterable[Signal | Dropped]:
    from hookledger_cursor._normalizer import normalize

    return normalize(delivery.envelope) if delivery.channel is None else ()


@hookimpl
def hookledger_whereabouts(delivery: Delivery) -> Whereabouts:
    from hookledger_cursor._tools import workspace_root

    return Whereabouts(workspace_root(delivery.envelope))


@hookimpl
def hookledger_shell_origin(env: Envelope) -> ShellOrigin | None:
    # Undocumented, but widely relied on. Nothing in the shell names the call.
    session = env.id("CURSOR_CONVERSATION_ID")
    return ShellOrigin(session) if session else None


_WIRING = "hookledger_cursor._wiring"
hookledger_detect = site_hook(_WIRING, "detect")
hookledger_wire = site_hook(_WIRING, "wire")
hookledger_unwire = site_hook(_WIRING, "unwire")
