"""Feeds deliveries to the real recorder, and notices what it would quietly set aside."""

from collections.abc import Iterable

from hookledger import DeliveryRefusedError, Ledger
from hookledger_conformance._fixtures import Json

# This count is what an adapter's `Dropped` asks for.
_REPORTED_LOSS = "dropped_by_harness"


def replay(ledger: Ledger, adapter_id: str, deliveries: Iterable[Json]) -> str | None:
    """Why not all of them were recorded, if so."""
    try:
        ledger.replay(adapter_id, deliveries)
    except DeliveryRefusedError as refusal:
        return f"the recorder refuses a delivery ({refusal.__cause__ or refusal})"
    reasons = sorted({one.reason for one in ledger.status().refusals} - {_REPORTED_LOSS})
    return f"the recorder refuses a delivery ({', '.join(reasons)})" if reasons else None
