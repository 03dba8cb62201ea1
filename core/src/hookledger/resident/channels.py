"""The further channels that approved plugins serve inside the resident recorder."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from hookledger.adapters.extensions import ChannelHost
from hookledger.ledger import machine_clock
from hookledger.recording.intake import Intake
from hookledger.resident.deliveries import parse_counted

_RESTART_S = 2
_STOP_S = 2


class Channels:
    """`on_spooled` is called after each delivery that is acknowledged."""

    def __init__(self, intake: Intake, on_spooled: Callable[[], None]) -> None:
        self._intake, self._on_spooled = intake, on_spooled
        self._stopping = threading.Event()
        self._threads: dict[str, threading.Thread] = {}

    def serve(self, approved: Iterable[str]) -> None:
        """Start those that are not yet served."""
        registry = self._intake.registry
        for adapter in (registry.adapters.keys() & approved) - self._threads.keys():
            if registry.plugin(adapter).implements("hookledger_serve"):
                thread = threading.Thread(target=self._keep_serving, args=[adapter], daemon=True)
                self._threads[adapter] = thread
                thread.start()

    def stop(self) -> None:
        self._stopping.set()
        deadline = time.monotonic() + _STOP_S
        for thread in self._threads.values():
            thread.join(max(deadline - time.monotonic(), 0))

    def _keep_serving(self, adapter: str) -> None:
        host = ChannelHost(
            data_dir=self._intake.layout.plugins / adapter,
            deliver=partial(self._deliver, adapter),
            refuse=partial(self._intake.refuse, adapter),
            stopping=self._stopping,
        )
        while not self._stopping.is_set():
            with suppress(Exception, SystemExit):
                self._intake.registry.plugin(adapter).hooks.hookledger_serve(host=host)
            self._stopping.wait(_RESTART_S)

    def _deliver(self, adapter: str, channel: str, body: bytes) -> None:
        at = machine_clock.now()
        envelope = parse_counted(self._intake, adapter, body)
        self._intake.accept(adapter, envelope, at=at, channel=channel)
        self._on_spooled()
