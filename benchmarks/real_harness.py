"""What the hooks add to the real Claude Code, whose scripted model answers at once.

The rig of the live tests runs `scenario` from this file, in a network namespace of its own.
"""

import json
import sys
import time
from functools import partial
from pathlib import Path

HERE = Path(__file__).parent
CALLS = 40
# Nothing else listens in the namespace.
_PORT = 8123
_INSTEAD = {
    "hookledger": None,
    "`cat >/dev/null` on the same events": {"type": "command", "command": "cat >/dev/null"},
    "HTTP hooks to a stand-in": {"type": "http", "url": f"http://127.0.0.1:{_PORT}/"},
}


def scenario(run):
    """A first turn, while the recorder starts, and then a turn of reads, which is timed."""
    sys.path.append(str(HERE))
    from floor import stand_in
    from mock_api import Reply, Tool

    reads = []
    for number in range(CALLS):
        (path := run.project / f"{number}.txt").write_text("A line.\n" * 50)
        reads.append(Reply("Reading.", [Tool("Read", {"file_path": str(path)})], latency_s=0))
    with stand_in(run.project.parent / "stand-in", _PORT):
        launched = time.perf_counter()
        with run.headless() as session:
            session.ask(run.prompt("first", Reply(latency_s=0)))
            first_s = time.perf_counter() - launched
            time.sleep(1)
            began = time.perf_counter()
            session.ask(run.prompt("reads", *reads, Reply(latency_s=0)))
            return {"first": first_s * 1000, "call": (time.perf_counter() - began) * 1000 / CALLS}


def _wire(claude, handler):
    claude.hookledger("init", "--adapter", "claude-code")
    if handler:
        path = claude.home / ".claude" / "settings.json"
        events = json.loads(path.read_text())["hooks"]
        path.write_text(json.dumps({"hooks": {one: [{"hooks": [handler]}] for one in events}}))


def run(table, folder, repeats, installer_env):
    sys.path.append(str(HERE.parent / "tests" / "support"))
    from live_claude import LiveClaude, install
    from measuring import interleaved, median

    program = install(installer_env)

    def trial(name):
        claude = LiveClaude(program, folder / f"claude-{time.time_ns()}")
        if name in _INSTEAD:
            _wire(claude, _INSTEAD[name])
        result = claude.drive("scenario", Path(__file__))["result"]
        if name == "hookledger":
            found = sum(span["kind"] == "tool" for span in claude.hookledger("spans").lines())
            if found != CALLS:
                raise RuntimeError(f"{CALLS} calls were made, and the ledger has {found}")
        return result

    results = interleaved({name: partial(trial, name) for name in ("none", *_INSTEAD)}, repeats)

    def middle(name, part):
        return median(result[part] for result in results[name])

    for name in _INSTEAD:
        label = f"A tool call with {name}, against no hooks"
        table.ratio(label, middle(name, "call"), middle("none", "call"), "ms")
    label = "From launch to the first answer, starting the recorder"
    table.ratio(label, middle("hookledger", "first"), middle("none", "first"), "ms")
