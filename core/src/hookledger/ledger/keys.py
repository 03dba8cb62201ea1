"""A root's secrets, kept twice so that one damaged file stops nothing.

The identity key fingerprints native values on their way into the spool, and never changes, so open
spans pair up across a rotation. A privacy epoch's key is applied on top, for the ledger.
"""

import os

from attrs import asdict, frozen

from hookledger.contract.errors import DamageError
from hookledger.ledger import files
from hookledger.ledger.layout import Layout


@frozen
class Keys:
    identity: str
    epochs: dict[str, str]


def new_id() -> str:
    return os.urandom(8).hex()


def new_key() -> str:
    return os.urandom(32).hex()


def read_keys(layout: Layout) -> Keys:
    for path in layout.keys:
        try:
            return Keys(**files.read_document(path))
        except (DamageError, FileNotFoundError):
            continue
    layout.require()
    raise DamageError(
        f"{layout.keys[0]} and its spare are damaged or gone; run `hookledger ledger recover`"
    )


def write_keys(layout: Layout, keys: Keys) -> None:
    for path in layout.keys:
        files.write_document(path, asdict(keys))
