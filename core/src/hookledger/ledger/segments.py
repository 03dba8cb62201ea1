"""The files that hold the rows."""

import gzip
import hashlib
import zlib
from collections.abc import Iterator

import orjson

from hookledger.contract.errors import DamageError
from hookledger.contract.events import Generation
from hookledger.contract.wire import from_json
from hookledger.ledger import files
from hookledger.ledger.control import Segment
from hookledger.ledger.layout import Layout
from hookledger.ledger.rows import is_intact

FULL_BYTES = 4 * 1024 * 1024
_DECLARATION = b'"type":"generation.declared"'


def file_name(number: int) -> str:
    return f"{number:08}.jsonl"


def damage(segment: Segment, problem: str, line: int | None = None) -> DamageError:
    place = f"segments/{segment.file}" + (f", line {line}" if line else "")
    return DamageError(
        f"the ledger is damaged at {place}: {problem}; run `hookledger ledger recover`"
    )


def read_segment(layout: Layout, segment: Segment) -> bytes:
    """All that the file holds, unpacked, which may be more than the catalog anchors."""
    stored = (layout.segments / segment.file).read_bytes()
    if segment.sha256 is None:
        return stored
    if hashlib.sha256(stored).hexdigest() != segment.sha256:
        raise damage(segment, "the file does not match its checksum in the catalog")
    try:
        return gzip.decompress(stored)
    except (OSError, EOFError, zlib.error):
        raise damage(segment, "the file cannot be unpacked") from None


def store_sealed(layout: Layout, segment: Segment, name: str, data: bytes) -> None:
    """Pack `data` into the file `name`, and point the catalog's entry at that."""
    packed = gzip.compress(data, compresslevel=4, mtime=0)
    files.replace(layout.segments / name, packed)
    segment.file, segment.size, segment.sealed = name, len(data), True
    segment.sha256 = hashlib.sha256(packed).hexdigest()


def declarations(data: bytes) -> Iterator[Generation]:
    """The generations that intact rows declare, found without parsing the other rows."""
    end = 0
    while (found := data.find(_DECLARATION, end)) >= 0:
        start, end = data.rfind(b"\n", 0, found) + 1, data.find(b"\n", found)
        if end < 0:
            return
        if is_intact(data[start:end]):
            yield from_json(orjson.loads(data[start:end])["payload"], Generation)


def is_as_left(segment: Segment, data: bytes) -> bool:
    """Whether the file ends as anchored, or with no more than a writer that died would add."""
    anchored, tail = data[: segment.size], data[segment.size :]
    if len(anchored) < segment.size or not anchored.endswith(
        b'%s"}\n' % segment.last_hash.encode()
    ):
        return False
    *whole, stump = tail.split(b"\n")
    for seq, line in enumerate(whole, segment.last_seq + 1):
        if not (line.startswith(b'{"seq":%d,' % seq) and is_intact(line)):
            return False
    opening = b'{"seq":%d,' % (segment.last_seq + 1 + len(whole))
    return stump[: len(opening)] == opening[: len(stump)]
