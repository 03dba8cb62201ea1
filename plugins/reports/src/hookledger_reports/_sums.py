"""Totals and breakdowns, from the index's rows by the minute."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, time, timedelta
from sqlite3 import Connection
from typing import Any, Literal, get_args

from hookledger_reports import _totals
from hookledger_reports._cache import recall
from hookledger_reports._figures import Group, Totals
from hookledger_reports._marks import Mark
from hookledger_reports._scope import Scope, minute_of
from hookledger_reports._tally import MAIN_AGENT, WORK_COLUMNS, Spend, Work

By = Literal["day", "week", "project", "model", "adapter", "subagent"]
BREAKDOWNS: tuple[By, ...] = get_args(By)

_SESSIONS = "count(DISTINCT session) FILTER (WHERE session > 0)"
_WORK = f"{_SESSIONS}, group_concat(DISTINCT marks), " + ", ".join(
    f"sum(work.{column})" for column in WORK_COLUMNS
)
_SPEND = (
    "group_concat(DISTINCT marks), "
    "sum(input), sum(output), sum(cache_read), sum(cache_write), sum(spend.cost)"
)
# Naming the models lets a period be found by the key, which begins with the model.
_ANY_MODEL = "model IN (SELECT model FROM models)"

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


def _ledger_marks(db: Connection) -> int:
    return Mark.ROWS_MISSING.value if recall(db, "is_damaged") else 0


def _work(row: list[Any], marks: int) -> tuple[int, Work]:
    sessions, own_marks, *sums = row
    return sessions, Work([one or 0 for one in sums], _united(own_marks, marks))


def _spend(row: list[Any], marks: int = 0) -> Spend:
    own_marks, tokens_in, tokens_out, read, written, cost = row
    return Spend(tokens_in, tokens_out, read, written, cost, _united(own_marks, marks))


def sums(db: Connection, chosen: Filter, *, by_tree: bool) -> tuple[int, Work, dict[str, Spend]]:
    where, values = chosen
    found = db.execute(f"SELECT {_WORK} FROM work WHERE {where}", values).fetchone()
    where = where if by_tree else f"{_ANY_MODEL} AND {where}"
    spent = db.execute(f"SELECT model, {_SPEND} FROM spend WHERE {where} GROUP BY model", values)
    return *_work(found, _ledger_marks(db)), {model: _spend(row) for model, *row in spent}


def totals(db: Connection, scope: Scope) -> Totals:
    whole = _totals.totals(*sums(db, row_filter(scope), by_tree=scope.session is not None))
    # A prune takes whole sessions, so what it leaves is still exact.
    pruned = recall(db, "pruned_before") if scope.session is None else None
    if pruned is not None and (scope.since is None or scope.since.timestamp() < pruned):
        return replace(whole, complete=False)
    return whole


def breakdown(db: Connection, by: By, scope: Scope) -> list[Group]:
    if by == "day" or by == "week":
        return list(_by_calendar(db, by, scope))
    groups = _by_spender(db, by, scope) if by in ("model", "subagent") else _by_owner(db, by, scope)
    return sorted(groups, key=_dearest_first)


def _dearest_first(group: Group) -> tuple[float, int, str]:
    tokens = group.usage.input_tokens + group.usage.output_tokens if group.usage else -1
    return -(group.cost_usd.value or 0), -tokens, group.name


def _group(key: str | None, name: str, whole: Totals) -> Group:
    figures = whole.sessions, whole.turns, whole.tool_calls, whole.time
    return Group(key, name, *figures, whole.usage, whole.cost_usd)


def _by_calendar(db: Connection, by: By, scope: Scope) -> Iterator[Group]:
    rest = scope
    while True:
        where, values = row_filter(rest)
        first = db.execute(f"SELECT minute FROM work WHERE {where} ORDER BY 1 LIMIT 1", values)
        if (found := first.fetchone()) is None:
            return
        since = datetime.fromtimestamp(found[0] * 60)
        day = since.date() - timedelta(since.weekday() if by == "week" else 0)
        until = datetime.combine(day + timedelta(7 if by == "week" else 1), time())
        cut = scope.until if scope.until and minute_of(scope.until) < minute_of(until) else until
        whole = totals(db, replace(scope, since=since, until=cut))
        yield _group(day.isoformat(), day.isoformat(), whole)
        rest = replace(scope, since=until)


def _by_owner(db: Connection, column: str, scope: Scope) -> Iterator[Group]:
    where, values = row_filter(scope)
    name = "max(project_name)" if column == "project" else column
    owned = f"JOIN sessions ON sessions.id = abs(session) WHERE {where} GROUP BY {column}"
    spent: dict[str | None, dict[str, Spend]] = defaultdict(dict)
    for key, *row in db.execute(f"SELECT {column}, {_SPEND} FROM spend {owned}", values):
        spent[key][""] = _spend(row)
    rows = db.execute(f"SELECT {column}, {name}, {_WORK} FROM work {owned}", values).fetchall()
    namesakes, marks = Counter(row[1] for row in rows), _ledger_marks(db)
    for key, shown, *row in rows:
        if key and (shown is None or namesakes[shown] > 1):
            shown = f"{shown} ({key[:6]})" if shown else key[:12]
        yield _group(key, shown or "(no project)", _totals.totals(*_work(row, marks), spent[key]))


def _by_spender(db: Connection, by: By, scope: Scope) -> Iterator[Group]:
    where, values = row_filter(scope)
    column, marks = "model" if by == "model" else "agent", _ledger_marks(db)
    query = f"SELECT {column}, {_SESSIONS}, {_SPEND} FROM spend WHERE {_ANY_MODEL} AND {where}"
    for key, sessions, *row in db.execute(f"{query} GROUP BY {column}", values):
        spend = _spend(row, marks)
        name = "(main agent)" if key == MAIN_AGENT else key
        figures = _totals.tokens(spend), _totals.cost(spend)
        yield Group(key or None, name, sessions, None, None, None, *figures)
