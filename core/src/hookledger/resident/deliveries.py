"""Native bytes into the spool: the same steps in the resident recorder and in a lone hook."""

from contextlib import suppress

from hookledger.contract.clock import Instant
from hookledger.contract.errors import DeliveryRefusedError
from hookledger.ledger import machine_clock
from hookledger.recording.intake import Intake, parse
from hookledger.resident.client import Hook


def parse_counted(intake: Intake, adapter: str, raw: bytes) -> dict[str, object]:
    try:
        return parse(raw)
    except DeliveryRefusedError as refusal:
        intake.refuse(adapter, refusal.reason)
        raise


def take_hook(intake: Intake, hook: Hook) -> str:
    """Spool the delivery or count its refusal, and return the hook's reply in either case."""
    adapter, wall_ms, boot_ns, began_ns, env, raw = hook
    envelope = None
    with suppress(DeliveryRefusedError):
        envelope = parse_counted(intake, adapter, raw)
        at = Instant(wall_ms, boot_ns, machine_clock.boot_id())
        intake.accept(adapter, envelope, at=at, env=env, began_ns=began_ns)
    return intake.reply(adapter, envelope)
