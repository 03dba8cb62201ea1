"""Which part of the ledger a question is about."""

import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from hookledger import Ledger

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


def projects_around(ledger: Ledger, folder: str | os.PathLike[str]) -> list[str]:
    """The fingerprints that the project which holds a folder may have, the nearest first."""
    place = Path(os.path.abspath(folder))
    return [ledger.project_fingerprint(one) for one in (place, *place.parents)]
