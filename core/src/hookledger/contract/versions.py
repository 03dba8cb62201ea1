"""The order of versions, ours and the harnesses'."""

import re

# The core's manifest reads this. Asking the installed metadata for it would load a mail parser.
VERSION = "0.2.0"
DOTTED = re.compile(r"[0-9]{1,9}(?:\.[0-9]{1,9}){1,5}")
_NUMBERS = re.compile(r"[0-9]{1,9}(?:\.[0-9]{1,9})*")


def is_older(version: str, than: str) -> bool:
    """Only the numbers count: a vendor's suffix, as in `0.178.0-alpha.2`, follows no standard."""
    from packaging.version import Version  # a hook that compares nothing need not load it

    left, right = (_NUMBERS.search(text) for text in (version, than))
    return Version(left[0] if left else "0") < Version(right[0] if right else "0")
