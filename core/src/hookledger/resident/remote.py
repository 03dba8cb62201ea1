"""Starting, finding and stopping a root's resident recorder from another process.

The recorder holds `resident.lock` for as long as it lives. Whoever starts it takes the lock first
and passes it on, so that of many hooks at once only one pays for a start.
"""

import fcntl
import os
import sys
import time

from hookledger.contract.errors import LedgerError
from hookledger.ledger import files
from hookledger.ledger.layout import Layout
from hookledger.resident import client

LOCK = "resident"
# All that Python needs to find its packages. A harness's environment holds its secrets.
_KEPT_VARIABLES = ("HOME", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "PYTHONUSERBASE")
# Left alone, glibc keeps for each thread as much as the largest payload that it has seen.
_ALLOCATOR = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": str(256 * 1024)}
_PATIENCE_S = 30
_POLL_S = 0.02


def command(layout: Layout, lock: int) -> list[str]:
    module = "hookledger.resident.server"
    return [sys.executable, "-E", "-P", "-m", module, str(layout.root), str(lock)]


def spawn(layout: Layout) -> None:
    """Start the recorder unless one lives, and do not wait for it."""
    with files.opened(layout.lock(LOCK), os.O_RDWR | os.O_CREAT) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        import subprocess

        kept = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        # The shell exits at once, so that the recorder is no descendant of ours or the harness's.
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", *command(layout, lock)],
            env=kept | _ALLOCATOR,
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[lock],
            start_new_session=True,
        )


def _is_alive(layout: Layout) -> bool:
    try:
        with files.opened(layout.lock(LOCK), os.O_RDONLY) as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def probe(layout: Layout) -> int | None:
    """The process id of the recorder, if one answers."""
    answer = client.ask(str(layout.root), "probe", timeout_s=2)
    return answer if isinstance(answer, int) else None


def start(layout: Layout, patience_s: float = _PATIENCE_S) -> None:
    """Start the recorder unless one lives, and wait until it answers."""
    layout.require()
    deadline = time.monotonic() + patience_s
    # The first recorder that we meet may be one that is just leaving.
    for _ in range(2):
        spawn(layout)
        while _is_alive(layout):
            if probe(layout):
                return
            _wait(layout, deadline)
    raise LedgerError(
        f"the resident recorder of {layout.root} ends at once; run `hookledger doctor`"
    )


def stop(layout: Layout) -> bool:
    """End the recorder once it has drained. False if none was running."""
    deadline, was_alive = time.monotonic() + _PATIENCE_S, False
    while _is_alive(layout):
        was_alive = True
        # Again each time: one that is starting or handing over does not hear it.
        client.ask(str(layout.root), "stop")
        _wait(layout, deadline)
    return was_alive


def _wait(layout: Layout, deadline: float) -> None:
    if time.monotonic() > deadline:
        pid = layout.lock(LOCK).read_text().strip() or "unknown"
        raise LedgerError(
            f"the resident recorder (process {pid}) does not answer in {client.socket_folder()}; "
            "end that process, which loses nothing, and see that only you can open the folder"
        )
    time.sleep(_POLL_S)
