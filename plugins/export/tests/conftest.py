import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support import REPO, capture, deliveries


class Received(NamedTuple):
    trace_id: str
    span_id: str
    parent_span_id: str | None
    name: str
    attributes: dict
    resource: dict
    raw: object


def _plain(attributes):
    return {one.key: getattr(one.value, one.value.WhichOneof("value")) for one in attributes}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        receiver.requests.append((self.path, self.headers, body))
        answer = receiver.answer(len(receiver.requests))
        if answer == "hang up":
            return
        status, headers, content = answer or (200, {}, b"")
        if answer is None:
            receiver.keep(ExportTraceServiceRequest.FromString(body))
        self.send_response(status)
        for name, value in ({"Content-Type": "application/x-protobuf"} | headers).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class Receiver(ThreadingHTTPServer):
    """`answer(number)` gives None to take that request, "hang up", or (status, headers, body)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.spans = [], []
        self.answer = lambda number: None

    def keep(self, request):
        self.spans += [
            Received(
                span.trace_id.hex(),
                span.span_id.hex(),
                span.parent_span_id.hex() or None,
                span.name,
                _plain(span.attributes),
                _plain(group.resource.attributes),
                span,
            )
            for group in request.resource_spans
            for scope in group.scope_spans
            for span in scope.spans
        ]

    def ids(self):
        return sorted(span.span_id for span in self.spans)

    def total(self, attribute):
        return sum(span.attributes.get(attribute, 0) for span in self.spans)


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def _no_metadata_service(home, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="session")
def load():
    """The deliveries of "adapter/name"."""
    return lambda fixture: deliveries(capture(*fixture.split("/")))


@pytest.fixture(scope="session")
def replay(load):
    def replay(ledger, *fixtures):
        for fixture in fixtures:
            ledger.replay(fixture.partition("/")[0], load(fixture))

    return replay


@pytest.fixture(scope="session")
def every_fixture():
    return [
        f"{path.parents[3].name.replace('_', '-')}/{path.stem}"
        for path in sorted(REPO.glob("plugins/*/src/*/fixtures/*.jsonl"))
    ]


@pytest.fixture(scope="session")
def truth():
    def truth(fixture):
        adapter, name = fixture.split("/")
        folder = REPO / "plugins" / adapter.replace("-", "_") / "tests" / "truth"
        return json.loads((folder / f"{name}.truth.json").read_text())

    return truth


@pytest.fixture(scope="session")
def late_link(load):
    """OpenClaw's subagent, with the signs of where it came from held back until it has worked."""
    stream = load("resident-gateway/subagent")
    hooks = [one["envelope"].get("hook") for one in stream]
    links = [one for one in stream[: hooks.index("agent_end")] if "childSessionKey" in str(one)]
    end = hooks.index("subagent_ended")
    return [one for one in stream[:end] if one not in links] + links + stream[end:]
