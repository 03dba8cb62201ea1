"""What the module of each harness's files provides."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Annotated, NamedTuple, Protocol

from msgspec import Meta, Struct

from hookledger_history._lines import Lines

Count = Annotated[int, Meta(ge=0, le=10**12)]
Moment = Annotated[datetime, Meta(tz=True)]
YEAR_2200_MS = 7_258_118_400_000
# Enough to tell the present pace
LATEST_READINGS = 50


class Origin(Struct, gc=False, array_like=True, frozen=True):
    session: str
    folder: str | None
    branch: str | None
    version: str | None


class Request(Struct, gc=False):
    """`id` is the same in every copy of it. `live_id` is what live recording knows it by.

    Both become fingerprints once the copies are sorted out. `input` includes the cache. One that
    is not `complete` may have had more output.
    """

    id: str
    live_id: str | None
    origin: Origin
    at_ms: int
    model: str | None
    input: int
    output: int
    cache_read: int | None
    cache_write: int | None
    by_subagent: bool
    is_copy: bool
    complete: bool = True
    tier: str | None = None
    reasoning: int | None = None
    cache_write_1h: int | None = None

    @property
    def rank(self) -> tuple[int, bool, bool]:
        """Of the rows of one request, the fullest counts, and of equals, the original."""
        return self.input + self.output, not self.is_copy, not self.by_subagent

    @property
    def likeness(self) -> object:
        """Requests are alike if they share a model and the like, and lack the same fields."""
        return (
            self.model,
            self.tier,
            self.by_subagent,
            self.is_copy,
            self.complete,
            self.live_id is None,
            self.cache_read is None,
            self.cache_write is None,
            self.cache_write_1h is None,
            self.reasoning is None,
        )


class Echo(Struct, gc=False):
    """Another id of a request that is counted already."""

    id: str


class Window(Struct, gc=False, array_like=True):
    name: str
    used_percent: float
    resets_at_ms: int | None
    window_ms: int | None


class Reading(Struct, gc=False, array_like=True):
    """The plan's limits, as a reply told them."""

    at_ms: int
    session: str
    windows: tuple[Window, ...]


class Carried(Struct, omit_defaults=True):
    """What the earlier lines of a file tell the later ones. It is stored, so it has no id."""

    model: str | None = None
    awaits_echo: bool = False
    total: int | None = None
    is_past_replay: bool = False


class Place(Struct):
    """`seam` fingerprints the bytes before `offset`, to show a file that was rewritten."""

    size: int
    mtime_ns: int
    offset: int
    seam: str
    carried: Carried


class File(NamedTuple):
    """`name` stays the same when the harness moves or compresses it."""

    name: str
    path: str
    stat: os.stat_result


class Reopening(NamedTuple):
    folder: str | None
    argv: tuple[str, ...]


Read = Callable[[Lines, Carried], Iterable[Request | Echo | Reading]]


class Files(Protocol):
    read: Read

    def usage_files(self) -> list[File]:
        """Originals before their copies, as far as can be told."""

    def sessions(self) -> dict[str, str]:
        """The path of each session's file, by the harness's own id."""

    def titles(self, sessions: Mapping[str, str]) -> Mapping[str, str | None]: ...

    def reopening(self, native: str, path: str) -> Reopening: ...


def to_ms(moment: datetime) -> int:
    if not 0 <= (ms := round(moment.timestamp() * 1000)) < YEAR_2200_MS:
        raise ValueError("the time is out of range")
    return ms


def walk(folder: str) -> Iterator[tuple[str, str]]:
    """The name and the path of each file below a folder."""
    for parent, _, names in os.walk(folder, followlinks=True):
        for name in names:
            yield name, os.path.join(parent, name)


def existing(named: Iterable[tuple[str, str]]) -> Iterator[File]:
    for name, path in named:
        try:
            yield File(name, path, os.stat(path))
        except OSError:
            continue  # the harness has just cleaned it up, or it is a dead link
