"""Beginning an epoch, and with it the adapters that a root approves."""

from collections.abc import Iterable

from hookledger.adapters.declaration import EventAdapter
from hookledger.contract.events import Approval
from hookledger.contract.wire import to_json
from hookledger.ledger.spool import Spool, lane_of
from hookledger.recording.recorder import Recorder


def _as_installed(adapter: EventAdapter) -> Approval:
    profile = {str(capability): how for capability, how in sorted(adapter.profile.items())}
    return Approval(adapter.id, adapter.digest, profile)


def begin_epoch(
    recorder: Recorder,
    adapters: Iterable[str] | None,
    *,
    activate: bool = True,
    only_if_needed: bool = False,
) -> None:
    """Approve `adapters` (by default all) as they are now, keep the others, drop what is gone.

    With `only_if_needed`, an active epoch that already approves them stays, and none is dropped.
    """
    registry = recorder.registry
    named = list(registry.adapters if adapters is None else adapters)
    for adapter in named:
        registry.plugin(adapter)
    with recorder.exclusive() as transaction:
        epoch = transaction.control.epoch
        before = {one.adapter: one for one in (epoch.approvals if epoch else ())}
        after = {
            key: one for key, one in before.items() if only_if_needed or key in registry.adapters
        }
        after |= {adapter: _as_installed(registry.adapters[adapter]) for adapter in named}
        if only_if_needed and epoch and after == before:
            if epoch.activated_ms is None:
                recorder.decide(transaction, "activate", {})
            return
        queued = {lane_of(path).partition("@")[2] for path in Spool(recorder.layout).pending()}
        details = {
            "approvals": [to_json(after[adapter]) for adapter in sorted(after)],
            "queued_digests": sorted(queued),
            "activate": activate,
        }
        recorder.decide(transaction, "candidate", details)
