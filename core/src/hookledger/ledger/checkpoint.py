"""What the writer knows between runs, saved in one transaction: that is the moment of commit.

It holds the span builder's state, the ids of the deliveries and intents that are applied, and the
control that goes with them.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator

import orjson

from hookledger.contract.wire import to_json
from hookledger.ledger import files
from hookledger.ledger.control import Control, parse_control
from hookledger.ledger.layout import Layout

_SETUP = """
pragma journal_mode = truncate;
pragma synchronous = full;
pragma secure_delete = on;
create table if not exists state (
    shelf text, key text, value blob not null, primary key (shelf, key)
) without rowid;
create table if not exists applied (id blob primary key) without rowid;
"""
_CONTROL = ("control", "")


class Checkpoint:
    """Used only under the writer's lock."""

    def __init__(self, layout: Layout) -> None:
        with files.opened(layout.checkpoint, os.O_RDWR | os.O_CREAT):
            pass  # SQLite would make it readable by all
        self._db = sqlite3.connect(layout.checkpoint, check_same_thread=False)
        self._applied: set[bytes] = set()
        try:
            self._db.executescript(_SETUP)
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def read(self, shelf: str, key: str) -> bytes | None:
        query = "select value from state where shelf = ? and key = ?"
        found = self._db.execute(query, (shelf, key)).fetchone()
        return found[0] if found else None

    def scan(self, shelf: str) -> Iterator[tuple[str, bytes]]:
        return self._db.execute("select key, value from state where shelf = ?", (shelf,))

    def control(self) -> Control | None:
        saved = self.read(*_CONTROL)
        return None if saved is None else parse_control(orjson.loads(saved))

    def is_new(self, cause_id: str) -> bool:
        """True the first time for a delivery or an intent, which then counts as applied."""
        packed = bytes.fromhex(cause_id)
        if packed in self._applied:
            return False
        if self._db.execute("select 1 from applied where id = ?", (packed,)).fetchone():
            return False
        self._applied.add(packed)
        return True

    def save(self, control: Control, changes: Iterable[tuple[str, str, bytes | None]]) -> None:
        """`changes` gives a shelf, a key, and the new value or None."""
        every = [*changes, (*_CONTROL, orjson.dumps(to_json(control)))]
        with self._db:
            self._db.executemany(
                "insert or replace into state values (?, ?, ?)",
                (change for change in every if change[2] is not None),
            )
            self._db.executemany(
                "delete from state where shelf = ? and key = ?",
                (change[:2] for change in every if change[2] is None),
            )
            self._db.executemany("insert into applied values (?)", zip(self._applied))
        self._applied.clear()
