"""This machine's time, on a clock that runs from boot and counts sleep."""

import hashlib
import sys
import time
from functools import cache
from pathlib import Path

from hookledger.contract.clock import Instant

if sys.platform == "linux":
    _CLOCK = time.CLOCK_BOOTTIME
else:
    _CLOCK = time.CLOCK_MONOTONIC  # on macOS this one counts sleep


def wall_ms() -> int:
    return time.time_ns() // 1_000_000


def since_boot_ns() -> int:
    return time.clock_gettime_ns(_CLOCK)


@cache
def boot_id() -> str:
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    except OSError:
        # The minute of the boot. Two processes that disagree on it fall back on wall time.
        boot = str((time.time_ns() - since_boot_ns()) // 60_000_000_000)
    return hashlib.sha256(boot.encode()).hexdigest()[:8]


def now() -> Instant:
    return Instant(wall_ms(), since_boot_ns(), boot_id())
