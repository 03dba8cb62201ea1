"""`hookledger verify`"""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

from hookledger.contract.errors import DamageError
from hookledger.host.ledger import Ledger
from hookledger.ledger import verify
from hookledger.ledger.chain import DAMAGED, PRUNED, rows_in
from hookledger.ledger.control import read_control
from hookledger.ledger.layout import Layout
from hookledger.terminal import print_json, printable, progress, warn


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace, ledger: Ledger) -> int:
    layout = Layout(ledger.root)
    with progress("Checking the ledger") as update:
        if not verify.control_problems(layout):
            # A root that cannot be written can still be checked.
            with suppress(DamageError, OSError):
                ledger.drain()
        found = [printable(problem) for problem in verify.problems(layout, update)]
    counts = (
        dict.fromkeys(("rows", "segments", "pruned_rows", "lost_rows"))
        if found
        else _counts(layout)
    )
    if args.json:
        print_json({"ok": not found, "problems": found, **counts})
    elif found:
        print("\n".join(found))
    else:
        print(f"The ledger is sound: {counts['rows']} rows in {counts['segments']} segment(s).")
        if counts["pruned_rows"]:
            print(f"{counts['pruned_rows']} rows were pruned.")
        if counts["lost_rows"]:
            print(f"{counts['lost_rows']} rows were lost to damage, so reports are incomplete.")
    if found:
        warn("the ledger is damaged; run `hookledger ledger recover`")
    return 1 if found else 0


def _counts(layout: Layout) -> dict[str, int | None]:
    control = read_control(layout)
    pruned, lost = (rows_in(control.gaps, reason) for reason in (PRUNED, DAMAGED))
    return {
        "rows": control.head_seq - pruned - lost,
        "segments": len(control.segments),
        "pruned_rows": pruned,
        "lost_rows": lost,
    }
