"""The schemas that a root's rows follow, against the one that this build ships."""

from importlib import metadata

from hookledger.contract.errors import LedgerError
from hookledger.contract.schema import Schema, build_schema
from hookledger.ledger import files
from hookledger.ledger.control import Control
from hookledger.ledger.layout import Layout


def build_version() -> str:
    return metadata.version("hookledger-core")


def store_schema(layout: Layout, schema: Schema) -> None:
    files.replace(layout.schemas / f"{schema.digest}.json", schema.text)


def current_schema(layout: Layout, control: Control) -> Schema:
    """The schema for the root's next row. Fails closed if this build cannot read the root."""
    era = control.schemas[-1]
    if era.digest != build_schema().digest:
        raise LedgerError(
            f"the ledger at {layout.root} needs hookledger {era.minimum_build} or later; upgrade"
        )
    return build_schema()
