"""The parameters of a request, checked."""

import re
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from typing import Any

from hookledger import UsageError
from hookledger_reports import Scope

PAGE_ROWS = 50


class Query:
    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = given

    def text(self, name: str) -> str | None:
        return self._given.get(name, "").strip() or None

    def required(self, name: str) -> str:
        if not self._given.get(name):
            raise UsageError(f"the address names no {name}")
        return self._given[name]

    def flag(self, name: str) -> bool:
        return self.text(name) == "1"

    def order(self, default: str) -> Any:
        """The reports refuse one that they do not have."""
        return self.text("order") or default

    @property
    def offset(self) -> int:
        page = self.text("page") or "1"
        if not re.fullmatch(r"[1-9][0-9]{0,8}", page):
            raise UsageError(f"{page!r} is not a page number")
        return (int(page) - 1) * PAGE_ROWS

    @property
    def scope(self) -> Scope:
        """`since` and `until` mean what the commands' options of those names do."""
        since, until = self.text("since"), self.text("until")
        first = _start(since) if since else None
        last = _midnight(until) + timedelta(days=1) if until else None
        if first and last and first >= last:
            raise UsageError("the period ends before it begins")
        return Scope(
            since=first,
            until=last,
            project=self.text("project"),
            adapter=self.text("adapter"),
            session=self.text("session"),
        )


def _start(text: str) -> datetime:
    if text == "today":
        return datetime.combine(date.today(), time())
    if days := re.fullmatch(r"([0-9]{1,4})d", text):
        return datetime.fromtimestamp(datetime.now().timestamp() - int(days[1]) * 86_400)
    return _midnight(text)


def _midnight(text: str) -> datetime:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise UsageError(f"{text!r} is not a day; write it as YYYY-MM-DD") from None
    if not 1971 <= day.year <= 9000:
        raise UsageError(f"{text!r} is out of range; give a year from 1971 to 9000")
    return datetime.combine(day, time())
