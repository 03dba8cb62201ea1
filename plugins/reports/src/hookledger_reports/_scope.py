"""Which part of the ledger a question is about."""

from dataclasses import dataclass
from datetime import datetime

MINUTE_MS = 60_000


@dataclass(frozen=True, kw_only=True)
class Scope:
    """From `since` up to `until`, each cut to the minute; a time with no zone is local.

    `project` is a project's name or fingerprint, and `session` a whole session id of ours.
    """

    since: datetime | None = None
    until: datetime | None = None
    project: str | None = None
    adapter: str | None = None
    session: str | None = None


EVERYTHING = Scope()


def minute_of(moment: datetime) -> int:
    return int(moment.timestamp() // 60)
