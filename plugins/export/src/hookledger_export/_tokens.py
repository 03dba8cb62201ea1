"""The sum of a span's usage records."""

from collections.abc import Iterable

from hookledger import UsageRecord

KINDS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


def token_totals(records: Iterable[UsageRecord]) -> dict[str, int]:
    """A kind that no record reports is absent, not zero."""
    totals: dict[str, int] = {}
    for record in records:
        for kind in KINDS:
            if (count := getattr(record.usage, kind)) is not None:
                totals[kind] = totals.get(kind, 0) + count
    return totals
