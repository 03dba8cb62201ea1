"""Running another of hookledger's commands."""

import sys


def subcommand(*words: str) -> list[str]:
    # Without -P, a folder named hookledger in the working folder would be run instead.
    return [sys.executable, "-P", "-m", "hookledger", *words]
