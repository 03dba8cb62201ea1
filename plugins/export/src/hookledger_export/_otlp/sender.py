"""Sends each span of a final generation once, and notes that only when the receiver has it."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from opentelemetry.sdk.trace import ReadableSpan

from hookledger import Generation, Span
from hookledger.terminal import warn
from hookledger_export._backlog import Backlog
from hookledger_export._collector import Collector
from hookledger_export._otlp.conventions import Trace
from hookledger_export._otlp.endpoint import Endpoint
from hookledger_export._otlp.receiver import Receiver
from hookledger_export._tokens import token_totals

_SCHEMA = "CREATE TABLE IF NOT EXISTS sent (span_id TEXT PRIMARY KEY, tokens TEXT) WITHOUT ROWID"


class _Parcel(NamedTuple):
    """Once `span` has arrived, the receiver has `tokens` in all for our span `span_id`."""

    span: ReadableSpan
    span_id: str
    tokens: dict[str, int]


class Sender:
    """`rejected` counts the spans that the receiver turned down in a partial success."""

    def __init__(
        self,
        backlog: Backlog,
        collector: Collector,
        receiver: Receiver,
        endpoint: Endpoint,
        batch_size: int,
    ) -> None:
        self._backlog, self._collector = backlog, collector
        self._receiver, self._endpoint, self._batch_size = receiver, endpoint, batch_size
        self._root_id = backlog.ledger.root_id
        self._batch: list[_Parcel] = []
        # The generations whose last span is in the batch, with how many spans each had.
        self._finishing: list[tuple[Generation, int]] = []
        self.rejected = 0
        backlog.db.execute(_SCHEMA)

    def send_what_is_due(self) -> None:
        self._batch.clear()
        self._finishing.clear()
        self._backlog.catch_up()
        self._backlog.choose(only_final=True)
        for change in self._backlog.changes():
            generation, spans = change.tree.generation, change.tree.spans()
            if not self._collector.admit(change, spans):
                continue
            count = 0
            for parcel in self._parcels(generation, spans):
                if len(self._batch) >= self._batch_size:
                    self._flush()
                self._batch.append(parcel)
                count += 1
            self._finishing.append((generation, count))
        self._flush()

    def _parcels(self, generation: Generation, spans: list[Span]) -> Iterator[_Parcel]:
        trace = Trace(self._root_id, generation, self._backlog.top(generation.generation_id)[0])
        for span in spans:
            tokens = token_totals(span.usage)
            query = "SELECT tokens FROM sent WHERE span_id = ?"
            noted = self._backlog.db.execute(query, (span.span_id,)).fetchone()
            if noted is None:
                yield _Parcel(trace.span(span), span.span_id, tokens)
            elif (sent := json.loads(noted[0])) != sent | tokens:
                yield _Parcel(trace.late_usage(span, sent), span.span_id, sent | tokens)

    def _flush(self) -> None:
        if self._batch:
            partial = self._receiver.send([parcel.span for parcel in self._batch])
            self._heed(partial.rejected_spans, partial.error_message)
        notes = ((parcel.span_id, json.dumps(parcel.tokens)) for parcel in self._batch)
        self._backlog.db.executemany("REPLACE INTO sent VALUES (?, ?)", notes)
        for generation, count in self._finishing:
            self._backlog.settle(generation.generation_id)
            self._collector.count(generation, count)
        self._backlog.db.commit()
        self._batch.clear()
        self._finishing.clear()

    def _heed(self, rejected: int, message: str) -> None:
        self.rejected += rejected
        said = self._endpoint.scrub(message) or "no reason given"
        if rejected:
            warn(
                f"{self._endpoint.shown} rejected {rejected} of {len(self._batch)} spans ({said}); "
                "OTLP forbids a retry, so mend the cause and export with --again"
            )
        elif message:
            warn(f"{self._endpoint.shown} took every span, with a warning: {said}")
