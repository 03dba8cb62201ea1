"""Much history is read by helper processes, while this one records what they have found."""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Generator
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from typing import IO, cast

from msgspec import msgpack

from hookledger import LedgerError
from hookledger_history._reading import Contents, Job, Reader

# Less is read here in about the time that a helper takes to start.
_WORTH_HELPERS_BYTES = 100_000_000
# More would only wait for the one process that records.
_HELPERS = 2
# How far a helper can get ahead, where the system lets us say.
_PIPE_BYTES = 1024 * 1024


def read_all(reader: Reader, jobs: list[Job]) -> Generator[Contents, None, None]:
    """In the order of the jobs. Closing this ends the helpers."""
    unread = sum(abs(file.stat.st_size - (place.offset if place else 0)) for file, place in jobs)
    if unread < _WORTH_HELPERS_BYTES or os.cpu_count() == 1:
        yield from map(reader.contents, jobs)
        return
    with ExitStack() as stack:
        helpers = [_start(stack, reader, jobs[first::_HELPERS]) for first in range(_HELPERS)]
        for answers in islice(cycle(helpers), len(jobs)):
            try:
                packed = pickle.load(answers)
            except (EOFError, pickle.UnpicklingError):
                raise LedgerError("a process that read the files has died; try again") from None
            yield msgpack.decode(packed, type=Contents)


def _start(stack: ExitStack, reader: Reader, jobs: list[Job]) -> IO[bytes]:
    # -P keeps the files of the user's current folder from passing for modules.
    argv = [sys.executable, "-P", "-c", f"import {__name__} as helper; helper.serve()"]
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    helper = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=quiet, pipesize=_PIPE_BYTES)
    stack.enter_context(helper)
    stack.callback(helper.kill)
    orders, answers = cast("tuple[IO[bytes], IO[bytes]]", (helper.stdin, helper.stdout))
    with suppress(BrokenPipeError), orders:  # its first answer will then be missing
        pickle.dump((reader, jobs), orders)
    return answers


def serve() -> None:
    """A helper's life. It ends early if no one reads its answers."""
    if sys.platform != "win32":
        os.nice(5)  # the process that records has the most to do
    gc.disable()  # a request is in no cycle
    reader, jobs = pickle.load(sys.stdin.buffer)
    for job in jobs:
        # Pickle only frames it, since msgpack takes a quarter of the time for the requests.
        pickle.dump(msgpack.encode(reader.contents(job)), sys.stdout.buffer)
        sys.stdout.flush()
