"""Timing processes, and the table that the figures go into."""

import os
import random
import statistics
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

BARE_PYTHON = [sys.executable, "-I", "-S", "-c", "pass"]
HOOKLEDGER = str(Path(sys.executable).with_name("hookledger"))

# A child's peak memory starts from its parent's, so a small process stands between.
_METER = """
import os, sys, time
began = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - began, used.ru_maxrss, used.ru_utime + used.ru_stime)
"""  # noqa: E501


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    processor_seconds: float


def command(root, *arguments, codes=(0,)):
    """Run `hookledger`, from its start to its exit."""
    return program(HOOKLEDGER, "--root", root, *arguments, codes=codes)


def program(*argv, codes=(0,)):
    metered = [sys.executable, "-I", "-S", "-c", _METER, *argv]
    done = subprocess.run(metered, capture_output=True, text=True, check=True)
    code, seconds, peak, busy = done.stdout.split()
    if int(code) not in codes:
        raise RuntimeError(f"{argv} exited with {code}: {done.stderr}")
    megabytes = int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Cost(float(seconds), megabytes, float(busy))


def family_megabytes(*argv):
    """The sum of the peaks of a program and its children. Watching slows it, so it is not timed."""
    parent, peaks = psutil.Popen(argv, stdout=subprocess.DEVNULL), Counter()
    while parent.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for one in (parent, *parent.children(recursive=True)):
                peaks[one.pid] = max(peaks[one.pid], one.memory_info().rss)
        time.sleep(0.005)
    if parent.returncode:
        raise RuntimeError(f"{argv} exited with {parent.returncode}")
    return peaks.total() / 1e6


def _piped(argv, payload):
    """The wall and processor seconds of a process. A pipe must be able to hold `payload`."""
    reading, writing = os.pipe()
    os.write(writing, payload)
    os.close(writing)
    actions = [
        (os.POSIX_SPAWN_DUP2, reading, 0),
        (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
    ]
    began = time.perf_counter()
    _, status, used = os.wait4(os.posix_spawn(argv[0], argv, os.environ, file_actions=actions), 0)
    taken = time.perf_counter() - began
    os.close(reading)
    if status:
        raise RuntimeError(f"{argv} failed")
    return taken, used.ru_utime + used.ru_stime


def piped_ms(argv, payload=b""):
    """From the spawn to the exit."""
    return _piped(argv, payload)[0] * 1000


def own_ms(argv, payload=b""):
    """The processor time of a process and its children."""
    return _piped(argv, payload)[1] * 1000


def interleaved(trials, repeats):
    """Each trial's results. The trials take turns in a shuffled order, so noise hits all alike."""
    results, order, chance = {name: [] for name in trials}, list(trials), random.Random(0)
    for _ in range(repeats):
        chance.shuffle(order)
        for name in order:
            results[name].append(trials[name]())
    return results


median = statistics.median


def p99(values):
    return sorted(values)[int(len(values) * 0.99)]


class Table:
    """Prints each figure as it comes, as a row of Markdown."""

    def __init__(self):
        self.misses = []

    def section(self, title):
        print(f"\n## {title}\n\n| Figure | Measured | Baseline | Ratio | Target |\n{'|---' * 5}|")

    def value(self, name, value, unit, *, at_most=None, at_least=None):
        target = ""
        if at_most is not None:
            target = self._judge(name, f"≤ {_shown(at_most, unit)}", value <= at_most)
        if at_least is not None:
            target = self._judge(name, f"≥ {_shown(at_least, unit)}", value >= at_least)
        print(f"| {name} | {_shown(value, unit)} | | | {target} |", flush=True)

    def ratio(self, name, value, baseline, unit, *, at_most=None):
        ratio = value / baseline
        target = self._judge(name, f"≤ {at_most}", ratio <= at_most) if at_most else ""
        cells = (name, _shown(value, unit), _shown(baseline, unit), f"{ratio:.2f}", target)
        print(f"| {' | '.join(cells)} |", flush=True)

    def _judge(self, name, target, is_met):
        if not is_met:
            self.misses.append(name)
        return target if is_met else f"{target} **missed**"


def _shown(value, unit):
    number = f"{value:,.0f}" if value >= 100 or isinstance(value, int) else f"{value:.3g}"
    return f"{number} {unit}".strip()
