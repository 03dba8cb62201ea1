"""Reading JSON Lines that another program is still writing."""

import json
import os
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO, TypeVar

from msgspec import DecodeError
from msgspec.json import Decoder
from stringzilla import contains

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

T = TypeVar("T")

UNREADABLE = (OSError, EOFError, zstd.ZstdError)
NOT_A_ROW = (DecodeError, ValueError, OverflowError, RecursionError)
_OPENS, _CLOSES = b"{}"
_BUFFER_BYTES = 256 * 1024


def decoder(row: type[T]) -> Callable[[bytes], T]:
    strict = Decoder(row).decode

    def decode(line: bytes) -> T:
        try:
            return strict(line)
        except DecodeError:
            # JavaScript cuts text in the middle of an emoji, which only the standard parser takes.
            return strict(json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace"))

    return decode


def opened(path: str) -> zstd.ZstdFile | BinaryIO:
    return zstd.open(path) if path.endswith(".zst") else open(path, "rb", _BUFFER_BYTES)


class Lines:
    """A file's lines from `offset` on, which then stands after the last whole one."""

    def __init__(self, path: str, offset: int = 0) -> None:
        self.path, self.offset = path, offset
        self.skipped = 0

    def read(self, sign: bytes, take: Callable[[bytes], T | None]) -> Iterator[T]:
        """What `take` makes of each line that holds `sign`. The rest are not worth parsing."""
        line = b"\n"
        with opened(self.path) as file:
            file.seek(self.offset)
            for line in file:
                if contains(line, sign):  # in a third of the time that Python takes
                    try:
                        if (found := take(line.removeprefix(BOM_UTF8))) is not None:
                            yield found
                    except NOT_A_ROW:
                        self.skipped += 1
                elif line[0] != _OPENS or line[len(line) - 2] != _CLOSES:
                    bare = line.removeprefix(BOM_UTF8).strip()
                    self.skipped += bare[:1] + bare[-1:] not in (b"", b"{}")
            # The rest of the last line may be on its way.
            self.offset = file.tell() - (0 if line.endswith(b"\n") else len(line))


def rows(lines: Iterable[bytes], decode: Callable[[bytes], T]) -> Iterator[T]:
    for line in lines:
        with suppress(*NOT_A_ROW):
            yield decode(line.removeprefix(BOM_UTF8))


def ends(path: str, size: int) -> Iterator[bytes]:
    """The last bytes of a file, and then, if there are more, the first."""
    with open(path, "rb", 0) as file:
        length = os.fstat(file.fileno()).st_size
        file.seek(max(length - size, 0))
        yield file.read(size)
        if length > size:
            file.seek(0)
            yield file.read(size)


def holding(data: bytes, sign: bytes) -> Iterator[bytes]:
    """The lines that hold `sign`, last first."""
    start = len(data)
    while (found := data.rfind(sign, 0, start)) >= 0:
        start, end = data.rfind(b"\n", 0, found) + 1, data.find(b"\n", found)
        yield data[start : end if end >= 0 else None]
