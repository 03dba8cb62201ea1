"""Totals by the calendar, by owner and by spender."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from sqlite3 import Connection
from typing import Literal, get_args

from hookledger_reports import _sums, _totals
from hookledger_reports._figures import Group, Overview, Totals
from hookledger_reports._scope import Scope, minute_of
from hookledger_reports._sums import ANY_MODEL, SESSIONS, SPEND, WORK, row_filter
from hookledger_reports._tally import MAIN_AGENT, Spend, Work

Calendar = Literal["day", "week"]
By = Literal[Calendar, "project", "model", "adapter", "subagent"]
BREAKDOWNS: tuple[By, ...] = get_args(By)


@dataclass
class _Cell:
    """The sums of one project under one adapter. A session is in one cell, so cells add up."""

    project: str | None
    adapter: str
    project_name: str | None
    sessions: int
    work: Work
    # Each model's sessions and spend
    models: dict[str, tuple[int, Spend]] = field(default_factory=dict)


def breakdown(db: Connection, by: By, scope: Scope) -> list[Group]:
    if by == "day" or by == "week":
        return list(_by_calendar(db, by, scope))
    if by == "subagent":
        return _dearest_first(_by_subagent(db, scope))
    cells = _cells(db, scope)
    if by == "model":
        return _dearest_first(_by_model(cells, _sums.ledger_marks(db)))
    return _dearest_first(_by_project(cells) if by == "project" else _by_adapter(cells))


def overview(db: Connection, calendar: Calendar, scope: Scope) -> Overview:
    cells, marks = _cells(db, scope), _sums.ledger_marks(db)
    return Overview(
        totals=_sums.allowing_for_prunes(db, scope, _summed(cells, marks)),
        calendar=tuple(_by_calendar(db, calendar, scope)),
        project=tuple(_dearest_first(_by_project(cells))),
        model=tuple(_dearest_first(_by_model(cells, marks))),
        adapter=tuple(_dearest_first(_by_adapter(cells))),
    )


def _dearest_first(groups: Iterable[Group]) -> list[Group]:
    def order(group: Group) -> tuple[float, int, str]:
        tokens = group.usage.input_tokens + group.usage.output_tokens if group.usage else -1
        return -(group.cost_usd.value or 0), -tokens, group.name

    return sorted(groups, key=order)


def _group(key: str | None, name: str, whole: Totals) -> Group:
    figures = whole.sessions, whole.turns, whole.tool_calls, whole.time
    return Group(key, name, *figures, whole.usage, whole.cost_usd)


def _spender(key: str, name: str, sessions: int, spend: Spend) -> Group:
    figures = _totals.tokens(spend), _totals.cost(spend)
    return Group(key or None, name, sessions, None, None, None, *figures)


def _by_calendar(db: Connection, by: Calendar, scope: Scope) -> Iterator[Group]:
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
        whole = _sums.totals(db, replace(scope, since=since, until=cut))
        yield _group(day.isoformat(), day.isoformat(), whole)
        rest = replace(scope, since=until)


def _cells(db: Connection, scope: Scope) -> list[_Cell]:
    (where, values), marks = row_filter(scope), _sums.ledger_marks(db)
    owned = f"JOIN sessions ON sessions.id = abs(session) WHERE {where} GROUP BY project, adapter"
    worked = f"SELECT project, adapter, max(project_name), {WORK} FROM work {owned}"
    cells = {
        (project, adapter): _Cell(project, adapter, name, *_sums.read_work(row, marks))
        for project, adapter, name, *row in db.execute(worked, values)
    }
    spent = f"SELECT project, adapter, model, {SESSIONS}, {SPEND} FROM spend {owned}, model"
    for project, adapter, model, sessions, *row in db.execute(spent, values):
        empty = _Cell(project, adapter, None, 0, Work(marks=marks))
        cell = cells.setdefault((project, adapter), empty)
        cell.models[model] = sessions, _sums.read_spend(row)
    return list(cells.values())


def _summed(cells: list[_Cell], marks: int = 0) -> Totals:
    work = Work(marks=marks)
    by_model: dict[str, Spend] = defaultdict(Spend)
    for cell in cells:
        work.add(cell.work)
        for model, (_, spend) in cell.models.items():
            by_model[model].add(spend)
    return _totals.totals(sum(cell.sessions for cell in cells), work, by_model)


def _by_adapter(cells: list[_Cell]) -> Iterator[Group]:
    for key in {cell.adapter for cell in cells}:
        yield _group(key, key, _summed([cell for cell in cells if cell.adapter == key]))


def _by_project(cells: list[_Cell]) -> Iterator[Group]:
    projects: dict[str | None, list[_Cell]] = defaultdict(list)
    for cell in cells:
        projects[cell.project].append(cell)
    names = {key: max(cell.project_name or "" for cell in own) for key, own in projects.items()}
    namesakes = Counter(names.values())
    for key, shown in names.items():
        if key and (not shown or namesakes[shown] > 1):
            shown = f"{shown} ({key[:6]})" if shown else key[:12]
        yield _group(key, shown or "(no project)", _summed(projects[key]))


def _by_model(cells: list[_Cell], marks: int) -> Iterator[Group]:
    for model in {model for cell in cells for model in cell.models}:
        shares = [cell.models[model] for cell in cells if model in cell.models]
        spend = _totals.summed((spend for _, spend in shares), marks)
        yield _spender(model, model, sum(sessions for sessions, _ in shares), spend)


def _by_subagent(db: Connection, scope: Scope) -> Iterator[Group]:
    (where, values), marks = row_filter(scope), _sums.ledger_marks(db)
    query = f"SELECT agent, {SESSIONS}, {SPEND} FROM spend WHERE {ANY_MODEL} AND {where}"
    for key, sessions, *row in db.execute(f"{query} GROUP BY agent", values):
        name = "(main agent)" if key == MAIN_AGENT else key
        yield _spender(key, name, sessions, _sums.read_spend(row, marks))
