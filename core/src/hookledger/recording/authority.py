"""What each kind of intent does to the ledger. It runs once, inside a transaction."""

from collections.abc import Callable

from hookledger.contract import events
from hookledger.contract.clock import Instant, format_time
from hookledger.contract.wire import from_json
from hookledger.ledger.control import Epoch
from hookledger.ledger.outbox import Intent
from hookledger.ledger.transaction import Transaction
from hookledger.recording.builder import build
from hookledger.recording.builder.shelves import State
from hookledger.recording.builder.step import Cause, derived_id


def _write(transaction: Transaction, intent: Intent, payload: events.Payload) -> None:
    time = events.Time(format_time(intent.at_ms))
    transaction.writer.append(events.Event(derived_id(intent.id, payload.type), time, payload))


def _candidate(transaction: Transaction, state: State, intent: Intent) -> None:
    control = transaction.control
    approvals = from_json(intent.details["approvals"], tuple[events.Approval, ...])
    # What waits in the queue under an earlier approval was approved when it came.
    earlier = (*control.released, *(control.epoch.approvals if control.epoch else ()))
    queued = set(intent.details["queued_digests"])
    kept = {one.capability_digest: one for one in earlier if one.capability_digest in queued}
    control.released = [one for one in kept.values() if one not in approvals]
    control.epoch = Epoch(derived_id(intent.id, "epoch"), intent.at_ms, approvals)
    genesis = events.Genesis(
        epoch_id=control.epoch.epoch_id,
        schema_digest=control.schemas[-1].digest,
        privacy_epoch=control.privacy_epoch,
        approvals=approvals,
    )
    _write(transaction, intent, genesis)
    if intent.details["activate"]:
        _activate(transaction, state, intent)


def _activate(transaction: Transaction, state: State, intent: Intent) -> None:
    epoch = transaction.control.epoch
    if epoch and epoch.activated_ms is None:
        epoch.activated_ms = intent.at_ms
        _write(transaction, intent, events.Activated(epoch_id=epoch.epoch_id))


def _rotate_key(transaction: Transaction, state: State, intent: Intent) -> None:
    control = transaction.control
    prior, control.privacy_epoch = control.privacy_epoch, intent.details["privacy_epoch"]
    rotated = events.KeyRotated(prior_privacy_epoch=prior, privacy_epoch=control.privacy_epoch)
    _write(transaction, intent, rotated)


def _end(transaction: Transaction, state: State, intent: Intent) -> None:
    cause = Cause(intent.id, Instant(intent.at_ms), intent.at_ms)
    build.end_session(state, cause, intent.details["session_id"])
    for event, generation in cause.written:
        transaction.writer.append(event, generation)


APPLY: dict[str, Callable[[Transaction, State, Intent], None]] = {
    "candidate": _candidate,
    "activate": _activate,
    "rotate_key": _rotate_key,
    "end": _end,
}
