"""`hookledger fleet DEST`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import date

from hookledger import Ledger, UsageError
from hookledger.terminal import print_json, progress
from hookledger_export._arguments import hide_addresses
from hookledger_export._extras import extra


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a day such as 2026-01-31") from None


def configure(parser: ArgumentParser) -> None:
    hide_addresses(parser)
    parser.add_argument("dest", metavar="DEST", help="a folder, or s3://BUCKET/PREFIX")
    for option, default, which in (("--since", date.min, "first"), ("--until", date.max, "last")):
        parser.add_argument(
            option, metavar="DAY", type=_day, default=default, help=f"the {which} UTC day to count"
        )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print the figures as JSON")
    output.add_argument(
        "--clickhouse", action="store_true", help="print the reports as SQL for ClickHouse"
    )


def run(args: Namespace, ledger: Ledger) -> int:
    if args.since > args.until:
        raise UsageError("--since is after --until; swap them")
    with extra("fleet"):
        from hookledger_export._fleet import figures, on_clickhouse, on_duckdb
        from hookledger_export._fleet.queries import Days
        from hookledger_export._tables.place import find_place
    place, days = find_place(args.dest), Days(args.since, args.until)
    if args.clickhouse:
        print(on_clickhouse.script(place, days), end="")
        return 0
    with progress("Querying"):
        fleet = figures.figures(on_duckdb.run_reports(place, days))
    if args.json:
        print_json(fleet)
    else:
        figures.show(fleet)
    return 0
