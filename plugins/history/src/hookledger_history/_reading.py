"""What a harness's file holds that was not read before."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from hookledger_history._alike import Alike, in_columns
from hookledger_history._harness import Carried, Echo, File, Place, Read, Reading, Request
from hookledger_history._lines import UNREADABLE, Lines

_SEAM_BYTES = 64

# A file, and how far it was read before
Job = tuple[File, Place | None]


class Contents(NamedTuple):
    """Ids are fingerprints. With no `place`, the file is gone, or `problem` cut it short."""

    requests: list[Alike]
    echoes: list[str]
    readings: list[Reading]
    skipped: int = 0
    place: Place | None = None
    problem: str | None = None


def _fullest(requests: Iterable[Request]) -> Iterable[Request]:
    """The row of each request that counts."""
    found: dict[str, Request] = {}
    for one in requests:
        if (other := found.setdefault(one.id, one)) is one or one.rank > other.rank:
            found[one.id] = one
        elif one.complete and one.rank == other.rank:
            other.complete = True
    return found.values()


class Reader(NamedTuple):
    read: Read
    digest: Callable[[str], str]

    def contents(self, job: Job) -> Contents:
        (_, path, stat), before = job
        lines, carried, place, problem = Lines(path), Carried(), None, None
        rows: list[Request | Echo | Reading] = []
        try:
            if before and before.seam == self._seam(path, before.offset):
                lines.offset, carried = before.offset, replace(before.carried)
            rows += self.read(lines, carried)
            seam = self._seam(path, lines.offset)
            place = Place(stat.st_size, stat.st_mtime_ns, lines.offset, seam, carried)
        except FileNotFoundError:
            pass
        except UNREADABLE as error:
            problem = getattr(error, "strerror", None) or "it is damaged"
        found, digest = _fullest([one for one in rows if isinstance(one, Request)]), self.digest
        for one in found:
            one.id, one.live_id = digest(one.id), one.live_id and digest(one.live_id)
        echoes = [digest(one.id) for one in rows if isinstance(one, Echo)]
        readings = [one for one in rows if isinstance(one, Reading)]
        return Contents([*in_columns(found)], echoes, readings, lines.skipped, place, problem)

    def _seam(self, path: str, offset: int) -> str:
        with open(path, "rb", 0) as file:
            file.seek(start := max(offset - _SEAM_BYTES, 0))
            return self.digest(f"{file.read(offset - start).hex()} {path.endswith('.zst')}")
