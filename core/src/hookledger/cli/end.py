"""`hookledger end SESSION`"""

from argparse import ArgumentParser, Namespace

from hookledger.contract.errors import UsageError
from hookledger.host.ledger import Ledger


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "session", metavar="SESSION", help="the start of its id, or the harness's own id for it"
    )


def run(args: Namespace, ledger: Ledger) -> int:
    given = args.session.strip()
    prefix = given.lower()
    try:
        ledger.end(prefix)
    except UsageError as unmatched:
        try:
            ledger.end(ledger.session_id(given))
        except UsageError:
            raise unmatched from None
    print("The session is ended and sealed.")
    return 0
