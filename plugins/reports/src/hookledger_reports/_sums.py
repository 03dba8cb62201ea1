"""Totals, from the index's rows by the minute."""

from dataclasses import replace
from sqlite3 import Connection
from typing import Any

from hookledger_reports import _totals
from hookledger_reports._cache import recall
from hookledger_reports._figures import Totals
from hookledger_reports._marks import Mark
from hookledger_reports._scope import Scope, minute_of
from hookledger_reports._tally import WORK_COLUMNS, Spend, Work

SESSIONS = "count(DISTINCT session) FILTER (WHERE session > 0)"
WORK = f"{SESSIONS}, group_concat(DISTINCT marks), " + ", ".join(
    f"sum(work.{column})" for column in WORK_COLUMNS
)
SPEND = (
    "group_concat(DISTINCT marks), "
    "sum(input), sum(output), sum(cache_read), sum(cache_write), sum(spend.cost)"
)
# Naming the models lets a period be found by the key, which begins with the model.
ANY_MODEL = "model IN (SELECT model FROM models)"

Filter = tuple[str, dict[str, Any]]


def session_filter(scope: Scope) -> Filter:
    """A condition on `sessions`, for all of a scope but its period."""
    tests = {
        "project": "(project = :project OR project_name = :project COLLATE NOCASE)",
        "adapter": "adapter = :adapter",
        "session": "session_id = :session",
    }
    given = {name: value for name in tests if (value := getattr(scope, name)) is not None}
    return " AND ".join(tests[name] for name in given), {k: storable(v) for k, v in given.items()}


def storable(text: str) -> str:
    """An argument can hold bytes that are not UTF-8, which SQLite refuses."""
    return text.encode(errors="replace").decode()


def row_filter(scope: Scope) -> Filter:
    """A condition on any table that has `minute` and `tree`."""
    sessions, values = session_filter(scope)
    tests = ["1"]
    if sessions:
        # Looking rows up one tree at a time pays only if the trees are few.
        column = "tree" if scope.session else "+tree"
        tests.append(
            f"{column} IN (SELECT id FROM trees"
            f" WHERE session IN (SELECT id FROM sessions WHERE {sessions}))"
        )
    for name, moment, test in (("since", scope.since, ">="), ("until", scope.until, "<")):
        if moment is not None:
            tests.append(f"minute {test} :{name}")
            values[name] = minute_of(moment)
    return " AND ".join(tests), values


def _united(db_marks: str | None, marks: int) -> int:
    for one in (db_marks or "0").split(","):
        marks |= int(one)
    return marks


def ledger_marks(db: Connection) -> int:
    return Mark.ROWS_MISSING.value if recall(db, "is_damaged") else 0


def read_work(row: list[Any], marks: int) -> tuple[int, Work]:
    sessions, own_marks, *sums = row
    return sessions, Work([one or 0 for one in sums], _united(own_marks, marks))


def read_spend(row: list[Any], marks: int = 0) -> Spend:
    own_marks, tokens_in, tokens_out, read, written, cost = row
    return Spend(tokens_in, tokens_out, read, written, cost, _united(own_marks, marks))


def sums(db: Connection, chosen: Filter, *, by_tree: bool) -> tuple[int, Work, dict[str, Spend]]:
    where, values = chosen
    found = db.execute(f"SELECT {WORK} FROM work WHERE {where}", values).fetchone()
    where = where if by_tree else f"{ANY_MODEL} AND {where}"
    spent = db.execute(f"SELECT model, {SPEND} FROM spend WHERE {where} GROUP BY model", values)
    return *read_work(found, ledger_marks(db)), {model: read_spend(row) for model, *row in spent}


def totals(db: Connection, scope: Scope) -> Totals:
    counted = sums(db, row_filter(scope), by_tree=scope.session is not None)
    return allowing_for_prunes(db, scope, _totals.totals(*counted))


def allowing_for_prunes(db: Connection, scope: Scope, whole: Totals) -> Totals:
    # A prune takes whole sessions, so what it leaves is still exact.
    pruned = recall(db, "pruned_before") if scope.session is None else None
    if pruned is not None and (scope.since is None or scope.since.timestamp() < pruned):
        return replace(whole, complete=False)
    return whole
