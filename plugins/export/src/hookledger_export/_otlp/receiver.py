"""What became of a batch, whichever protocol carried it."""

from collections.abc import Sequence
from typing import Protocol

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTracePartialSuccess
from opentelemetry.sdk.trace import ReadableSpan

from hookledger import LedgerError


class OutageError(LedgerError):
    """The receiver may take the same batch later, though not before `retry_after` seconds."""

    def __init__(self, problem: str, retry_after: float = 0) -> None:
        super().__init__(f"{problem}; nothing is lost, and the next try goes on from here")
        self.retry_after = retry_after


class Receiver(Protocol):
    def send(self, spans: Sequence[ReadableSpan]) -> ExportTracePartialSuccess:
        """Returns only if the receiver took the batch, though it may have rejected some spans."""

    def close(self) -> None: ...
