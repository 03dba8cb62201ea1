"""The index: every tree, and its figures by the minute, so that no question reads the ledger."""

import zlib
from collections.abc import Iterator
from datetime import datetime
from sqlite3 import Connection

import orjson

from hookledger import Row, Span, SpanKind, Tree
from hookledger_reports._cache import Cache, UnusableCacheError, recall, remember
from hookledger_reports._prices import Pricer, Prices, library_version
from hookledger_reports._scope import MINUTE_MS
from hookledger_reports._tally import UNNAMED, WORK_COLUMNS, is_call, tally

# What a call's outcome is stored as if the harness ended it without saying how.
HIDDEN = "hidden"
_TREES_A_STEP = 500

# In `work` and `spend`, a negative `session` is one that does not count as a session.
_SCHEMA = f"""
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY, session_id TEXT, adapter TEXT, project TEXT, project_name TEXT,
    began_ms, last_ms, is_open, is_listed, turns, tool_calls, failed_calls, wall_ms, tokens, cost,
    UNIQUE (session_id, adapter));
CREATE INDEX sessions_by_last ON sessions (last_ms);
CREATE INDEX sessions_by_project ON sessions (project, last_ms);
CREATE TABLE trees (
    id INTEGER PRIMARY KEY, generation_id TEXT UNIQUE, session INTEGER,
    began_ms, last_ms, is_open, is_listed, is_estimated);
CREATE INDEX trees_by_session ON trees (session);
CREATE TABLE folds (tree INTEGER PRIMARY KEY, state BLOB, estimates BLOB);
CREATE TABLE agents (span_id TEXT PRIMARY KEY, tree INTEGER, name TEXT) WITHOUT ROWID;
CREATE TABLE work (
    minute INTEGER, tree INTEGER, session INTEGER, marks, {", ".join(WORK_COLUMNS)},
    PRIMARY KEY (minute, tree)) WITHOUT ROWID;
CREATE INDEX work_by_tree ON work (tree);
CREATE TABLE spend (
    model TEXT, minute INTEGER, tree INTEGER, agent TEXT, session INTEGER, marks,
    input, output, cache_read, cache_write, cost,
    PRIMARY KEY (model, minute, tree, agent)) WITHOUT ROWID;
CREATE INDEX spend_by_tree ON spend (tree);
CREATE TABLE models (model TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE tools (
    id INTEGER PRIMARY KEY, name TEXT, executable TEXT, adapter TEXT, outcome TEXT,
    UNIQUE (name, executable, adapter, outcome));
CREATE TABLE calls (
    tool INTEGER, minute INTEGER, tree INTEGER, place INTEGER, duration, bound, opened_ms,
    span_id TEXT, evidence TEXT, PRIMARY KEY (tool, minute, tree, place)) WITHOUT ROWID;
CREATE INDEX calls_by_tree ON calls (tree);
"""
_OF_SESSION = "tree IN (SELECT id FROM trees WHERE session = :id)"
_SUM_SESSION = f"""
UPDATE sessions SET
    (began_ms, last_ms, is_open, is_listed) = (
        SELECT min(began_ms), max(last_ms), max(is_open), max(is_listed)
        FROM trees WHERE session = :id),
    (turns, tool_calls, failed_calls, wall_ms) = (
        SELECT sum(turns), sum(tool_calls), sum(failed_calls), sum({" + ".join(WORK_COLUMNS[:6])})
        FROM work WHERE {_OF_SESSION}),
    (tokens, cost) = (SELECT sum(input + output), sum(cost) FROM spend WHERE {_OF_SESSION})
WHERE id = :id
"""


def is_session(tree: Tree) -> bool:
    return tree.session is not None and not tree.delegated


def load(db: Connection, tree_id: int) -> tuple[Tree, dict[str, float | None]]:
    """A tree, and the library's prices for its records."""
    found = db.execute("SELECT state, estimates FROM folds WHERE tree = ?", (tree_id,)).fetchone()
    try:
        return Tree.load(zlib.decompress(found[0])), orjson.loads(found[1] or "{}")
    except (zlib.error, ValueError, TypeError, KeyError) as error:
        raise UnusableCacheError(f"a tree does not load: {error}") from None


def launcher(db: Connection, tree: Tree) -> tuple[int, str] | None:
    """The session that a delegated tree works for, and its type as a subagent."""
    session = tree.session
    found: tuple[int, str] | None = db.execute(
        "SELECT session, name FROM agents JOIN trees ON trees.id = tree WHERE span_id = ?",
        (session.parent_span_id if session else None,),
    ).fetchone()
    return found


class Index(Cache):
    name = "index"
    schema = _SCHEMA
    prices: Prices

    def prepare(self, db: Connection) -> None:
        self.prices = Prices(self._ledger.root)
        if recall(db, "is_damaged") is None:
            # Gaps come only with a new revision, and so with a new file.
            gaps = self._ledger.status().gaps
            remember(db, "is_damaged", any(gap.reason != "pruned" for gap in gaps))
        if recall(db, "library") != library_version():
            self._reprice(
                db,
                [model for (model,) in db.execute("SELECT model FROM models")],
                keep_estimates=False,
            )
            remember(db, "library", library_version())
        before, now = orjson.loads(recall(db, "overrides") or "{}"), self.prices.listing
        if before != now:
            models = (model for (model,) in db.execute("SELECT model FROM models"))
            changed = [one for one in models if before.get(one.lower()) != now.get(one.lower())]
            self._reprice(db, changed, keep_estimates=True)
            remember(db, "overrides", orjson.dumps(now))

    def _reprice(self, db: Connection, models: list[str], *, keep_estimates: bool) -> None:
        stale = db.execute(
            "SELECT id FROM trees WHERE is_estimated AND id IN"
            " (SELECT tree FROM spend WHERE model IN (SELECT value FROM json_each(?)))",
            (orjson.dumps(models).decode(),),
        ).fetchall()
        writer = _Writer(db)
        for done, (tree_id,) in enumerate(stale, 1):
            if done % _TREES_A_STEP == 0:
                self._progress(done, len(stale))
            tree, estimates = load(db, tree_id)
            writer.store(tree_id, tree, self.prices.pricer(estimates if keep_estimates else None))
        writer.finish()

    def fold(self, db: Connection, rows: Iterator[Row]) -> None:
        growing: dict[str, tuple[int, Tree, dict[str, float | None]]] = {}
        for row in rows:
            if row.data["type"] == "ledger.pruned":
                before = datetime.fromisoformat(row.data["payload"]["before"]).timestamp()
                remember(db, "pruned_before", max(before, recall(db, "pruned_before") or 0))
            if row.generation is None:
                continue
            key = row.generation.generation_id
            if key not in growing:
                known = db.execute("SELECT id FROM trees WHERE generation_id = ?", (key,))
                if found := known.fetchone():
                    growing[key] = found[0], *load(db, found[0])
                else:
                    new = db.execute("INSERT INTO trees (generation_id) VALUES (?)", (key,))
                    growing[key] = new.lastrowid or 0, Tree(row.generation), {}
            growing[key][1].apply(row)
        writer = _Writer(db)
        # A delegated tree is filed under the session that launched it, so that goes first.
        for tree_id, tree, estimates in sorted(growing.values(), key=lambda one: one[1].delegated):
            writer.store(tree_id, tree, self.prices.pricer(estimates))
        writer.finish()


class _Writer:
    def __init__(self, db: Connection) -> None:
        self._db = db
        self._touched: set[int] = set()
        self._tools: dict[tuple[str, ...], int] = {}

    def store(self, tree_id: int, tree: Tree, price: Pricer) -> None:
        db, spans = self._db, tree.spans()
        launched = launcher(db, tree) if tree.delegated else None
        session = launched[0] if launched else self._session(tree)
        (before,) = db.execute("SELECT session FROM trees WHERE id = ?", (tree_id,)).fetchone()
        self._touched |= {session, before or session}
        if before:
            for table in ("work", "spend", "calls"):
                db.execute(f"DELETE FROM {table} WHERE tree = ?", (tree_id,))
        delegated_as = (launched[1] if launched else UNNAMED) if tree.delegated else None
        counted = tally(spans, price, delegated_as=delegated_as)
        signed = session if launched or is_session(tree) else -session
        db.executemany(
            f"INSERT INTO work VALUES (?, ?, ?, ?{', ?' * len(WORK_COLUMNS)})",
            [(at, tree_id, signed, one.marks, *one.sums) for at, one in counted.work.items()],
        )
        for (minute, model, agent), spend in counted.spend.items():
            place = model, minute, tree_id, agent, signed, spend.marks
            sums = spend.input, spend.output, spend.cache_read, spend.cache_write, spend.cost
            db.execute("INSERT INTO spend VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", place + sums)
        models = {(model,) for _, model, _ in counted.spend}
        db.executemany("INSERT OR IGNORE INTO models VALUES (?)", models)
        self._store_spans(tree_id, tree, spans)
        began = min((span.opened_ms for span in spans), default=tree.last_ms)
        # A session that the idle policy ended was last at work long before that.
        work = [span.end_ms for span in spans if span.kind is not SpanKind.SESSION]
        root = tree.session
        db.execute(
            "UPDATE trees SET (session, began_ms, last_ms, is_open, is_listed, is_estimated)"
            " = (?, ?, ?, ?, ?, ?) WHERE id = ?",
            (
                *(session, began, max(work, default=began)),
                bool(root and root.is_open and not tree.sealed and not tree.delegated),
                *(is_session(tree), price.has_estimated, tree_id),
            ),
        )
        estimates = orjson.dumps(price.remembered) if price.remembered else None
        state = zlib.compress(tree.dump(), 1)
        db.execute("INSERT OR REPLACE INTO folds VALUES (?, ?, ?)", (tree_id, state, estimates))

    def _session(self, tree: Tree) -> int:
        generation, project = tree.generation, tree.generation.project
        key = generation.session_id, generation.adapter
        self._db.execute(
            "INSERT INTO sessions (session_id, adapter, project, project_name) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (session_id, adapter) DO UPDATE"
            " SET project = excluded.project, project_name = excluded.project_name"
            " WHERE project IS NULL",
            (*key, project and project.fingerprint, project and project.name),
        )
        found = self._db.execute(
            "SELECT id FROM sessions WHERE (session_id, adapter) = (?, ?)", key
        )
        return int(found.fetchone()[0])

    def _store_spans(self, tree_id: int, tree: Tree, spans: list[Span]) -> None:
        agents = [one for one in spans if one.kind is SpanKind.AGENT]
        self._db.executemany(
            "INSERT OR REPLACE INTO agents VALUES (?, ?, ?)",
            [(one.span_id, tree_id, one.name or UNNAMED) for one in agents],
        )
        calls = []
        for place, call in enumerate(filter(is_call, spans)):
            duration = call.duration_ms
            key = self._tool(tree, call), call.opened_ms // MINUTE_MS, tree_id, place
            how = duration.reason or f"{duration.attestation} {duration.confidence}"
            evidence = f"{duration.state} {how}"
            bound = None if call.recovered else duration.upper_bound
            calls.append((*key, duration.value, bound, call.opened_ms, call.span_id, evidence))
        self._db.executemany("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", calls)

    def _tool(self, tree: Tree, call: Span) -> int:
        outcome = HIDDEN if call.outcome == "unknown" and not call.recovered else call.outcome
        key = call.name or UNNAMED, call.executable or "", tree.generation.adapter, outcome
        if key not in self._tools:
            columns = "(name, executable, adapter, outcome)"
            self._db.execute(f"INSERT OR IGNORE INTO tools {columns} VALUES (?, ?, ?, ?)", key)
            found = self._db.execute(f"SELECT id FROM tools WHERE {columns} = (?, ?, ?, ?)", key)
            self._tools[key] = found.fetchone()[0]
        return self._tools[key]

    def finish(self) -> None:
        self._db.executemany(_SUM_SESSION, [{"id": session} for session in self._touched])
