"""A hook that the resident recorder did not answer records in its own process."""

import gc
import signal
from contextlib import suppress

from hookledger.ledger.layout import Layout
from hookledger.resident import remote
from hookledger.resident.client import Hook

_DEADLINE_S = 5


def record_alone(root: str, hook: Hook) -> str:
    """Return the reply. The delivery keeps its time, so it counts once if it also got through."""
    # The process ends in a moment, and collecting would only slow its imports.
    gc.disable()
    layout = Layout(root)
    layout.require()
    # First, since a harness's other channels may deliver as soon as this hook returns.
    with suppress(OSError):
        remote.spawn(layout)

    from hookledger.adapters.registry import EventAdapterRegistry
    from hookledger.recording.intake import Intake
    from hookledger.resident.deliveries import take_hook

    intake, adapter = Intake(layout, EventAdapterRegistry.installed()), hook[0]
    # A frozen process may hold a lock that we need. The signal ends us, and the launcher replies.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_DEADLINE_S)
    if adapter not in intake.registry.adapters:
        intake.refuse(adapter, "adapter_missing")
    return take_hook(intake, hook)
