"""`hookledger watch`"""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from rich.live import Live
from rich.text import Text

from hookledger import Ledger, format_time
from hookledger.terminal import plural, print_json_lines
from hookledger_reports import Activity, Reports
from hookledger_reports._cli import options, wording
from hookledger_reports._cli.page import QUIET, STRONG, Column, Page, text
from hookledger_reports._format import elapsed, short_id

_POLL_SECONDS = 0.5
_STYLES = {
    "waiting": "bold yellow",
    "tool": "green",
    "working": "blue",
    "paused": "",
    "idle": QUIET,
}
_COLUMNS = (
    Column("session"),
    Column("adapter", spare=1),
    Column("project", shrinks=True),
    Column("doing", shrinks=True, comfortable=44),
    Column("for", right=True),
    Column("last heard", right=True, spare=2),
    Column("label", shrinks=True),
)


def configure(parser: ArgumentParser) -> None:
    rings = "ring the terminal when a session begins to wait for you, or finishes its turn"
    parser.add_argument("--notify", action="store_true", help=rings)
    parser.add_argument("--once", action="store_true", help="print the view and leave")
    parser.add_argument("--json", action="store_true", help="print a line of JSON at each change")


def run(args: Namespace, ledger: Ledger) -> int:
    with options.opened(ledger) as reports:
        first = reports.activity()
    page = Page()
    views = [first] if args.once else _polled(Reports(ledger), first, args)
    if page.console.is_interactive and not (args.once or args.json):
        with Live(console=page.console, auto_refresh=False, redirect_stdout=False) as live:
            for activities in views:
                page.width = page.console.width - len("^C")  # whose echo must not wrap
                live.update(Text("\n").join(_view(page, activities)), refresh=True)
        return 0
    printed = None
    for activities in views:
        gist = [replace(one, last_ms=0) for one in activities]
        if gist == printed:
            continue
        printed = gist
        if args.json:
            sessions = [one.to_json() for one in activities]
            print_json_lines(
                [{"at": format_time(options.now_ms()), "sessions": sessions}], flush=True
            )
        else:
            for line in _view(page, activities):
                page.line(line)
    return 0


def _polled(reports: Reports, now: list[Activity], args: Namespace) -> Iterator[list[Activity]]:
    while True:
        yield now
        time.sleep(_POLL_SECONDS)
        before, now = now, reports.activity()
        if args.notify and _begins_to_wait(before, now):
            print("\a", end="", file=sys.stderr if args.json else sys.stdout, flush=True)


def _begins_to_wait(before: Sequence[Activity], now: Sequence[Activity]) -> bool:
    known = {one.session_id: (one.state, one.since_ms) for one in before}
    return any(
        known.get(one.session_id) != (one.state, one.since_ms)
        for one in now
        # A session that has only just opened is ready too, and its user knows.
        if one.state == "waiting" or (one.state == "idle" and one.session_id in known)
    )


def _view(page: Page, activities: Sequence[Activity]) -> list[Text]:
    now_ms = options.now_ms()
    waiting = sum(one.state == "waiting" for one in activities)
    heading = text(
        (f"{datetime.now():%H:%M:%S}  ", QUIET),
        (plural(len(activities), "open session") if activities else "No open session", STRONG),
        (f", {waiting} waiting for you" if waiting else "", _STYLES["waiting"]),
    )
    rows = [
        [
            text((short_id(one.session_id), "cyan")),
            text(one.adapter),
            text(wording.project_name(one.project)),
            text((wording.doing(one), _STYLES[one.state])),
            text(elapsed(now_ms - one.since_ms)),
            text((f"{elapsed(now_ms - one.last_ms)} ago", QUIET)),
            text(one.label or ""),
        ]
        for one in activities
    ]
    return [heading, *page.table_lines(_COLUMNS, rows)] if rows else [heading]
