"""The resident recorder's memory, as the workload's hooks come through its socket."""

import subprocess
import time

import orjson
from hook_cost import resident
from workload import Workload

from hookledger import Ledger
from hookledger.ledger.layout import Layout
from hookledger.resident import client, remote


def _hooks():
    workload = Workload()
    while True:
        for ms, adapter, line in workload.round():
            delivery = orjson.loads(line)
            if "channel" not in delivery:
                ns = delivery["monotonic_ns"]
                yield adapter, ms, ns, ns, {}, orjson.dumps(delivery["envelope"])


def _megabytes(pid):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) * 1024 / 1e6


def run(table, folder, deliveries):
    with Ledger.create(folder / "soak") as ledger, resident(ledger):
        pid, root, samples = remote.probe(Layout(ledger.root)), str(ledger.root), []
        began = time.perf_counter()
        for number, hook in zip(range(1, deliveries + 1), _hooks(), strict=False):
            if client.ask(root, "hook", hook, timeout_s=60) is None:
                raise RuntimeError("the recorder did not answer; was its code changed meanwhile?")
            if number % (deliveries // 100) == 0:
                samples.append(_megabytes(pid))
        seconds = time.perf_counter() - began
        if refusals := ledger.status().refusals:
            raise RuntimeError(f"deliveries were refused: {refusals}")
    table.value("Acknowledged one by one", deliveries / seconds, "deliveries/s")
    table.value("Memory, highest of 100 samples", max(samples), "MB", at_most=80)
    name = "Memory, the last tenth against the second"
    table.ratio(name, max(samples[90:]), max(samples[10:20]), "MB", at_most=1.1)
