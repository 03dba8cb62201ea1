"""Usage errors for commands whose arguments may hold credentials."""

import re
from argparse import ArgumentParser
from typing import NoReturn


def hide_addresses(parser: ArgumentParser) -> None:
    """The parser quotes an argument that is out of place, which may be an address."""
    report = parser.error

    def error(message: str) -> NoReturn:
        report(re.sub(r"\S*(://|@)\S*", "(an address)", message))

    parser.error = error  # type: ignore[method-assign]
