"""From a harness's files to the recorder: each request once, and none that was recorded live."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import groupby
from operator import attrgetter
from typing import Any

from msgspec.structs import asdict, replace

from hookledger import Ledger, format_time
from hookledger.plugin import Fingerprint, find_repository
from hookledger_history._harness import File, Place, Reading, Request
from hookledger_history._helpers import read_all
from hookledger_history._known import Known
from hookledger_history._normalizer import NUMBERS
from hookledger_history._reading import Contents, Reader, merge
from hookledger_history.plugin import History

# These bound the memory, the work that an interrupt loses, and the size of a row.
_REQUESTS_A_BATCH = 10_000
_REQUESTS_A_DELIVERY = 500
# Batches grow from this, so that recording need not wait long for the first.
_FIRST_BATCH = 2000
# Enough to tell the present pace
_LATEST_READINGS = 50
_SHARED, _IDS = ("model", "tier", "by_subagent", "complete"), ("id", "live_id")


@dataclass
class Tally:
    """`raised` are requests that an earlier import had with fewer tokens."""

    files: int = 0
    files_read: int = 0
    requests: int = 0
    raised: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    recorded_live: int = 0
    too_early: int = 0
    lines_skipped: int = 0
    sessions: set[str] = field(default_factory=set)
    unreadable: list[str] = field(default_factory=list)


class Importer:
    def __init__(
        self, ledger: Ledger, known: Known, history: History, since_ms: int, *, dry_run: bool
    ) -> None:
        self._ledger, self._known, self._history = ledger, known, history
        self._since_ms, self._dry_run = since_ms, dry_run
        self._found: dict[str, Request] = {}
        self._echoes: list[str] = []
        self._readings: list[Reading] = []
        # A file is done once its requests are in the ledger. Copies wait for their originals.
        self._places: dict[str, Place] = {}
        self._places_with_copies: dict[str, Place] = {}
        self.tally = Tally()

    def run(self, found: list[File], progress: Callable[[int, int], None]) -> None:
        digest = self._ledger.redactor.digest
        files = {digest(one.name): one for one in found}
        places = self._known.places(self._history.id)
        self._known.drop_places(places.keys() - files.keys())
        changed = [(key, one) for key, one in files.items() if _has_changed(one, places.get(key))]
        self.tally.files, self.tally.files_read = len(files), len(changed)
        reader = Reader(self._history.files().read, digest)
        done, total = 0, sum(file.stat.st_size for _, file in changed)
        waiting, batch = 0, _FIRST_BATCH
        with closing(read_all(reader, [(file, places.get(key)) for key, file in changed])) as read:
            for (key, file), contents in zip(changed, read, strict=True):
                self._take(key, file, contents)
                if len(self._found) - waiting >= min(batch, _REQUESTS_A_BATCH):
                    self._deliver(is_last=False)
                    waiting, batch = len(self._found), batch * 2
                progress(done := done + file.stat.st_size, total)
        self._deliver(is_last=True)

    def _take(self, key: str, file: File, contents: Contents) -> None:
        has_copies = merge(self._found, contents.requests)
        self._echoes += contents.echoes
        self._readings += contents.readings
        self.tally.lines_skipped += contents.skipped
        if contents.problem:
            self.tally.unreadable.append(f"{file.path} ({contents.problem})")
        if contents.place:
            (self._places_with_copies if has_copies else self._places)[key] = contents.place

    def _deliver(self, *, is_last: bool) -> None:
        known, found = self._known, self._found
        self._found = {key: one for key, one in found.items() if one.is_copy and not is_last}
        known.leave_out(self._echoes)
        known.catch_up()
        ready = {key: one for key, one in found.items() if key not in self._found}
        new = self._new(ready)
        self.tally.sessions |= new.keys()
        if self._dry_run:
            known.leave_out(ready)
        elif new:
            seen_live = known.live_requests
            self._record(one for session in new.values() for one in _envelopes(session))
            known.catch_up()
            if known.live_requests > seen_live:
                self._withdraw_overtaken(new)
        self._readings = nlargest(_LATEST_READINGS, self._readings, lambda one: one.at_ms)
        known.save_places(self._history.id, self._places)
        if is_last and not self._dry_run:
            self._record_limits()
            known.save_places(self._history.id, self._places_with_copies)
        self._places, self._echoes = {}, []
        if not self._dry_run:
            known.commit()

    def _new(self, ready: dict[str, Request]) -> dict[str, list[Request]]:
        """By session, the requests that the ledger lacks, or has with fewer tokens."""
        known, tally = self._known, self.tally
        left_out, imported = known.left_out(ready), known.imported(ready.keys())
        early, live = [], []
        by_session: dict[str, dict[str, Request]] = defaultdict(dict)
        for key, one in ready.items():
            if key in left_out:
                continue
            if key not in imported:
                if one.at_ms < self._since_ms:
                    early.append(key)
                    continue
            elif not self._raises(one, *imported[key]):
                continue
            by_session[one.origin.session][key] = one
        new = {}
        for session, requests in by_session.items():
            for key in self._recorded_live(session, requests):
                live.append(key)
                del requests[key]
            for key, one in requests.items():
                if key in imported:
                    tally.raised += 1
                else:
                    tally.requests += 1
                    tally.input_tokens += one.input
                    tally.output_tokens += one.output
            if requests:
                new[session] = list(requests.values())
        known.leave_out(early + live, before_ms=self._since_ms if early else 0)
        tally.too_early += len(early)
        tally.recorded_live += len(live)
        return new

    def _raises(self, request: Request, session_id: str, tokens: int) -> bool:
        is_fuller = request.input + request.output > tokens
        return is_fuller and session_id == self._ledger.session_id(request.origin.session)

    def _recorded_live(self, session: str, requests: dict[str, Request]) -> list[str]:
        """Where either side has no key, all in the time of live requests are taken for those."""
        if not self._known.has_live():
            return []
        live = self._known.live(one.live_id for one in requests.values() if one.live_id)
        stretches = self._known.stretches(self._ledger.session_id(session))
        return [
            key
            for key, one in (requests.items() if live or stretches else ())
            if one.live_id in live
            or any(
                one.at_ms in time for has_keys, time in stretches if not (has_keys and one.live_id)
            )
        ]

    def _withdraw_overtaken(self, new: dict[str, list[Request]]) -> None:
        """A request that came live between our look at the ledger and our own rows counts twice."""
        envelopes = []
        for session, requests in new.items():
            if twice := self._recorded_live(session, {one.id: one for one in requests}):
                envelopes.append({"session": session, "withdrawn": [*map(Fingerprint, twice)]})
        self._record(envelopes)

    def _record_limits(self) -> None:
        after_ms = max(self._known.limits_ms(self._history.id), self._since_ms)
        envelopes = [
            {**one._asdict(), "windows": [window._asdict() for window in one.windows]}
            for one in reversed(self._readings)
            if one.at_ms > after_ms
        ]
        if envelopes:
            self._record(envelopes)

    def _record(self, envelopes: Iterable[dict[str, Any]]) -> None:
        now = format_time(time.time_ns() // 1_000_000)
        self._ledger.replay(self._history.id, ({"at": now, "envelope": one} for one in envelopes))


def _has_changed(file: File, place: Place | None) -> bool:
    return not place or (place.size, place.mtime_ns) != (file.stat.st_size, file.stat.st_mtime_ns)


def _envelopes(requests: list[Request]) -> Iterator[dict[str, Any]]:
    """One session's requests, a branch at a time. Its project is where it began."""
    requests.sort(key=attrgetter("at_ms"))
    first = requests[0].origin
    if first.folder and (repository := find_repository(first.folder)):
        first = replace(first, folder=repository.folder)
    for branch, group in groupby(requests, attrgetter("origin.branch")):
        rest = list(group)
        for start in range(0, len(rest), _REQUESTS_A_DELIVERY):
            own = list(_in_columns(rest[start : start + _REQUESTS_A_DELIVERY]))
            yield {**asdict(first), "branch": branch, "requests": own}


def _in_columns(requests: list[Request]) -> Iterator[dict[str, Any]]:
    alike = defaultdict(list)
    for one in requests:
        alike[one.likeness].append(one)
    for rows in alike.values():
        shared = {name: getattr(rows[0], name) for name in _SHARED}
        known = (name for name in (*_IDS, *NUMBERS) if getattr(rows[0], name) is not None)
        columns = {name: map(attrgetter(name), rows) for name in known}
        yield shared | {
            name: tuple(map(Fingerprint, column) if name in _IDS else column)
            for name, column in columns.items()
        }
