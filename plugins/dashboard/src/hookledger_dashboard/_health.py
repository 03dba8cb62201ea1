"""The Health view's answer: where the root stands, what adapters promise, and `doctor`."""

import os
import subprocess
import threading
import time
from contextlib import suppress
from typing import Any

import orjson

from hookledger import Ledger, LedgerError, to_json
from hookledger.plugin import Capability
from hookledger_dashboard._query import Query
from hookledger_dashboard._subcommand import subcommand

Json = dict[str, Any]

_STALE_MS = 15 * 60_000
_LOW_PRIORITY = 5


class Doctor:
    """`doctor` reads the whole ledger, so it runs in the background and its result is kept."""

    def __init__(self, root: str) -> None:
        self._argv = subcommand("--root", root, "doctor", "--json")
        self._lock = threading.Lock()
        self._running: subprocess.Popen[bytes] | None = None
        self._result: Json | None = None

    def latest(self, *, again: bool) -> Json:
        with self._lock:
            is_stale = not self._result or time.time() * 1000 - self._result["at_ms"] > _STALE_MS
            if (again or is_stale) and not self._running:
                self._start()
            return {"is_running": self._running is not None, "result": self._result}

    def stop(self) -> None:
        if running := self._running:
            running.terminate()
            running.wait()

    def _start(self) -> None:
        running = self._running = subprocess.Popen(
            self._argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, running.pid, _LOW_PRIORITY)
        threading.Thread(target=self._collect, args=(running,), daemon=True).start()

    def _collect(self, running: "subprocess.Popen[bytes]") -> None:
        out, err = running.communicate()
        try:
            findings = orjson.loads(out)["findings"]
        except orjson.JSONDecodeError:
            cause = err.decode(errors="replace").strip().rpartition("\n")[2]
            message = cause or f"it ended with status {running.returncode}"
            remedy = "run `hookledger doctor` in a terminal"
            findings = [{"subject": "doctor", "message": message, "remedy": remedy}]
        with self._lock:
            self._running = None
            self._result = {"findings": findings, "at_ms": round(time.time() * 1000)}


class Health:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._doctor = Doctor(str(ledger.root))

    def stop(self) -> None:
        self._doctor.stop()

    def answer(self, query: Query) -> Json:
        # A root too damaged to have a status is when `doctor` matters most.
        try:
            status = to_json(self._ledger.status())
        except LedgerError:
            status = None
        adapters = self._ledger.registry.adapters.values()
        return {
            "status": status,
            "doctor": self._doctor.latest(again=query.flag("again")),
            "capabilities": list(Capability),
            "adapters": [
                {
                    "id": one.id,
                    "contract": to_json(one.contract),
                    "profile": {str(name): one.support(name) for name in Capability},
                }
                for one in adapters
            ],
        }
