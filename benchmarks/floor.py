"""How cheap a hook could be without Python. docs/performance.md says why none of these is used.

Each talks to a stand-in that only flushes a line for each delivery and answers.
"""

import http.client
import http.server
import os
import shutil
import threading
import time
from contextlib import contextmanager
from functools import partial
from itertools import islice

from hook_cost import bare_ms
from measuring import interleaved, median, piped_ms
from workload import tool_calls

_BASH_CLIENT = r"""
payload=$(cat)
exec 3<>/dev/tcp/127.0.0.1/$0
printf 'POST / HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s' ${#payload} "$payload" >&3
read -r -t 1 <&3
"""


@contextmanager
def stand_in(path, port=0):
    """Gives its port on the loopback interface."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            size = len(self.rfile.read(int(self.headers["Content-Length"])))
            spool.write(b"%d\n" % size)
            os.fsync(spool)
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with (
        open(path, "ab", buffering=0) as spool,
        http.server.HTTPServer(("127.0.0.1", port), Handler) as server,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def _post_ms(port, payload):
    began = time.perf_counter()
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("POST", "/", payload)
    connection.getresponse().read()
    connection.close()
    return (time.perf_counter() - began) * 1000


def run(table, folder, repeats):
    (payload,) = islice(tool_calls("floor"), 2, 3)
    with stand_in(folder / "stand-in") as port:
        programs = {
            "`sh -c 'cat >/dev/null'`": ["sh", "-c", "cat >/dev/null"],
            "bash, through `/dev/tcp`": ["bash", "-c", _BASH_CLIENT, str(port)],
            "curl": ["curl", "-qs", "--data-binary", "@-", f"http://127.0.0.1:{port}/"],
        }
        trials = {
            name: partial(piped_ms, [program, *argv[1:]], payload)
            for name, argv in programs.items()
            if (program := shutil.which(argv[0]))
        }
        trials["An HTTP request, with no process"] = partial(_post_ms, port, payload)
        ms = interleaved(trials | {"bare": bare_ms}, repeats)
    for name in trials:
        table.ratio(name, median(ms[name]), median(ms["bare"]), "ms")
