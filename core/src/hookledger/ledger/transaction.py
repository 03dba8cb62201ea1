"""The order of writes that lets a crash at any point lose nothing and double nothing.

Rows are flushed, then the checkpoint is saved, then the control is published. Rows past the
checkpoint are cut off and written again from the spool; a control behind it is published again.
"""

import os
import sqlite3
from collections.abc import Iterable

from hookledger.contract.errors import DamageError
from hookledger.contract.schema import build_schema
from hookledger.ledger import files, keys
from hookledger.ledger.checkpoint import Checkpoint
from hookledger.ledger.control import FORMAT, Control, SchemaEra, publish, read_control
from hookledger.ledger.layout import Layout
from hookledger.ledger.machine_clock import wall_ms
from hookledger.ledger.schemas import build_version, store_schema
from hookledger.ledger.writer import Writer


def create_root(layout: Layout) -> None:
    """Make an empty root, unless there is one. The control comes last, and marks it as made."""
    files.make_dir(layout.root)
    with files.locked(layout.lock("writer")):
        for folder in (layout.segments, layout.spool, layout.outbox, layout.schemas):
            files.make_dir(folder)
        if layout.exists:
            return
        if any(layout.segments.iterdir()):
            raise DamageError(
                f"{layout.root} has segments but no control file; move it away and run init again"
            )
        privacy_epoch = keys.new_id()
        keys.write_keys(layout, keys.Keys(keys.new_key(), {privacy_epoch: keys.new_key()}))
        store_schema(layout, build_schema())
        era = SchemaEra(build_schema().digest, 1, build_version())
        publish(layout, Control(FORMAT, keys.new_id(), privacy_epoch, [era]))


class Transaction:
    """The ledger, open for writing. Make it under the writer's lock; drop it after any error."""

    def __init__(self, layout: Layout) -> None:
        layout.require()
        self.layout = layout
        # An archive or a repository keeps no empty folder.
        for folder in (layout.segments, layout.spool, layout.outbox):
            files.make_dir(folder)
        try:
            self.checkpoint = Checkpoint(layout)
            saved = self.checkpoint.control()
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            discard_checkpoint(layout)
            self.checkpoint, saved = Checkpoint(layout), None
        try:
            self.control = self._settle(saved)
            self.writer = Writer(layout, self.control)
        except BaseException:
            self.close()
            raise

    def _settle(self, saved: Control | None) -> Control:
        try:
            published = read_control(self.layout)
        except DamageError:
            if saved is None:
                raise
            # Recording goes on from the checkpoint's copy; `verify` still finds the evidence.
            evidence = self.layout.control.read_bytes() if self.layout.control.exists() else b""
            files.replace(self.layout.damaged_control, evidence)
        else:
            if (
                saved is None
                or saved.root_id != published.root_id
                or saved.commit <= published.commit
            ):
                self._delete_discarded(published)
                return published
        publish(self.layout, saved)
        self._delete_discarded(saved)
        return saved

    def is_current(self) -> bool:
        """Whether no one has written since this did."""
        try:
            saved, published = self.checkpoint.control(), read_control(self.layout)
        except DamageError:
            return False
        is_same = published.root_id == self.control.root_id and saved == published
        return is_same and published.commit == self.control.commit and self.writer.is_undisturbed()

    def commit(self, changes: Iterable[tuple[str, str, bytes | None]] = ()) -> None:
        self.writer.flush()
        self.control.commit += 1
        self.checkpoint.save(self.control, changes)
        publish(self.layout, self.control)
        self._delete_discarded(self.control)

    def _delete_discarded(self, control: Control) -> None:
        while control.discarded:
            (self.layout.segments / control.discarded.pop()).unlink(missing_ok=True)

    def close(self) -> None:
        self.checkpoint.close()


def is_corruption(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def discard_checkpoint(layout: Layout) -> None:
    """The ledger is whole without it; sessions that were open start new generations."""
    files.make_dir(layout.quarantine)
    os.rename(layout.checkpoint, layout.quarantine / f"checkpoint-{wall_ms()}.sqlite")
