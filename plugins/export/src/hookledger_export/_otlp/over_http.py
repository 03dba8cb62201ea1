"""OTLP over HTTP. The official exporter sends and retries; this reads the answers it ignores."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import requests
from google.protobuf.message import DecodeError
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceResponse,
)
from opentelemetry.sdk.trace import ReadableSpan
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from hookledger import LedgerError
from hookledger_export._otlp.endpoint import Endpoint
from hookledger_export._otlp.receiver import OutageError

_RETRYABLE = (429, 502, 503, 504)
_REMEDIES = {
    401: "check the credentials in OTEL_EXPORTER_OTLP_HEADERS",
    403: "check the credentials in OTEL_EXPORTER_OTLP_HEADERS",
    413: "lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE",
}
_WRONG_PLACE = "check that the endpoint is an OTLP/HTTP receiver, and see its log"


class _WatchedSession(requests.Session):
    last: requests.Response | Exception | None = None

    def request(self, *args: Any, **kwargs: Any) -> requests.Response:
        # Left to itself, requests would let REQUESTS_CA_BUNDLE override the OTLP certificate.
        kwargs.setdefault("verify", self.verify)
        try:
            self.last = super().request(*args, **kwargs)
        except Exception as error:
            self.last = error
            raise
        return self.last


class HttpReceiver:
    def __init__(self, endpoint: Endpoint) -> None:
        self._shown = endpoint.shown
        self._session = _WatchedSession()
        self._exporter = OTLPSpanExporter(endpoint.url, session=self._session)

    def send(self, spans: Sequence[ReadableSpan]) -> ExportTracePartialSuccess:
        self._session.last = None
        self._exporter.export(spans)
        response = self._session.last
        if not isinstance(response, requests.Response):
            raise self._unanswered(response)
        answered = f"{self._shown} answered {response.status_code}"
        if response.status_code in _RETRYABLE:
            raise OutageError(answered, _retry_after(response))
        # The exporter counts a redirect, or a login page, as a success.
        if response.status_code >= 300:
            raise LedgerError(f"{answered}; {_REMEDIES.get(response.status_code, _WRONG_PLACE)}")
        media_type = response.headers.get("content-type", "")
        if "html" in media_type and response.content:
            raise LedgerError(f"{answered} with a web page; {_WRONG_PLACE}")
        answer = ExportTraceServiceResponse()
        if "protobuf" in media_type:
            with suppress(DecodeError):
                answer.ParseFromString(response.content)
        return answer.partial_success

    def _unanswered(self, error: Exception | None) -> LedgerError:
        """The error's own text is never shown, since it repeats the URL or a header."""
        if isinstance(error, requests.exceptions.SSLError):
            return LedgerError(
                f"TLS to {self._shown} failed; check the scheme and OTEL_EXPORTER_OTLP_CERTIFICATE"
            )
        if isinstance(error, requests.Timeout):
            return OutageError(f"{self._shown} did not answer in time")
        if isinstance(error, requests.ConnectionError | requests.exceptions.ChunkedEncodingError):
            return OutageError(f"{self._shown} cannot be reached")
        return LedgerError(
            f"no request to {self._shown} could be made ({type(error).__name__}); "
            "check the OTEL_EXPORTER_OTLP_* variables and the files that they name"
        )

    def close(self) -> None:
        self._session.close()


def _retry_after(response: requests.Response) -> float:
    try:
        return Retry().parse_retry_after(response.headers.get("retry-after", "0"))
    except InvalidHeader:
        return 0
