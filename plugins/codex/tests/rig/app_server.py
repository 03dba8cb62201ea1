"""A minimal client for `codex app-server` (line-delimited JSON-RPC on stdio)."""

import itertools
import json
import queue
import threading
import time


class AppServer:
    def __init__(self, process, timeout_s=45):
        self.process, self.timeout_s = process, timeout_s
        self.inbox, self.unclaimed, self.ids = queue.Queue(), [], itertools.count(1)
        threading.Thread(target=self._read, daemon=True).start()
        self.request(
            "initialize",
            clientInfo={"name": "hook_rig", "version": "1"},
            capabilities={"experimentalApi": True},
        )
        self.send(method="initialized")

    def _read(self):
        for line in self.process.stdout:
            self.inbox.put(json.loads(line))
        self.inbox.put(None)

    def send(self, **message):
        self.process.stdin.write(json.dumps(message) + "\n")
        self.process.stdin.flush()

    def wait(self, matches):
        """Return the first message, earlier or future, that `matches` accepts."""
        for message in self.unclaimed:
            if matches(message):
                self.unclaimed.remove(message)
                return message
        deadline = time.monotonic() + self.timeout_s
        while True:
            try:
                message = self.inbox.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                raise TimeoutError("app-server did not send the expected message") from None
            if message is None:
                raise EOFError("app-server exited; see codex.stderr in the state folder")
            if matches(message):
                return message
            self.unclaimed.append(message)

    def request(self, method, **params):
        number = next(self.ids)
        self.send(id=number, method=method, params=params)
        reply = self.wait(lambda m: m.get("id") == number and "method" not in m)
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def close(self):
        """End of input is the orderly way to stop the server."""
        self.process.stdin.close()
        self.process.wait(self.timeout_s)
