"""Helpers for the tests of every distribution."""

import gzip
import json
import sys
from pathlib import Path
from typing import NamedTuple

REPO = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
CANARY = "CANARY-7f3a"
QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Result(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)

    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def capture(adapter, name):
    """The path of a fixture that ships with an adapter."""
    folder = adapter.replace("-", "_")
    return REPO / "plugins" / folder / "src" / f"hookledger_{folder}" / "fixtures" / f"{name}.jsonl"


def deliveries(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines() if line.strip()]


def files_holding(folder, text):
    """The files under `folder` whose name or bytes, unpacked if need be, hold `text`."""
    found = []
    for path in Path(folder).rglob("*"):
        if path.is_file():
            data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            if text.encode() in data or text in str(path.relative_to(folder)):
                found.append(path)
    return found
