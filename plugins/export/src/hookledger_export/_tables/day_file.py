"""One table's file for one root and day, written anew with some generations changed."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hookledger import LedgerError
from hookledger_export._tables.layout import Cells, Table
from hookledger_export._tables.place import Place

_ROWS_PER_GROUP = 8192


class DayFile:
    """Nothing at the place changes before `publish`, and each key has one row after it."""

    def __init__(self, table: Table, name: str, draft: Path) -> None:
        self.name, self._table, self._draft = name, table, draft
        self._writer: pq.ParquetWriter | None = None
        self._rows: list[Cells] = []
        self._replaced: list[str] = []
        self._fragments: dict[str, Cells] = {}

    def replace(self, generation_id: str, rows: Iterator[Cells]) -> None:
        self._replaced.append(generation_id)
        for row in rows:
            self._add(row)

    def amend(self, rows: Iterator[Cells]) -> None:
        """Take rows of a generation that the ledger holds only part of: the file may know more."""
        self._fragments.update((row[self._table.key], row) for row in rows)

    def publish(self, place: Place) -> None:
        for batch in self._earlier(place):
            self._keep(batch)
        for row in self._fragments.values():
            self._add(row)
        self.flush()
        self.close()
        place.publish(self._draft, self.name)
        self._draft.unlink()

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def _earlier(self, place: Place) -> Iterator[pa.RecordBatch]:
        if not place.exists(self.name):
            return
        with place.files.open_input_file(place.path(self.name)) as opened:
            try:
                reader = pq.ParquetFile(opened)
            except pa.ArrowInvalid:
                raise LedgerError(
                    f"{place.shown}/{self.name} is not a Parquet file; remove it and export again"
                ) from None
            yield from reader.iter_batches(_ROWS_PER_GROUP, use_threads=False)

    def _keep(self, batch: pa.RecordBatch) -> None:
        is_replaced = pc.is_in(batch["generation_id"], pa.array(self._replaced, pa.string()))
        for row in batch.filter(pc.invert(is_replaced)).to_pylist():
            key = row[self._table.key]
            if key not in self._fragments or self._table.is_finished(row):
                self._fragments.pop(key, None)
                self._add(row)

    def _add(self, row: Cells) -> None:
        self._rows.append(row)
        if len(self._rows) >= _ROWS_PER_GROUP:
            self.flush()

    def flush(self) -> None:
        if self._writer is None:
            self._writer = pq.ParquetWriter(self._draft, self._table.schema, compression="zstd")
        if self._rows:
            self._writer.write_table(pa.Table.from_pylist(self._rows, self._table.schema))
            self._rows.clear()
