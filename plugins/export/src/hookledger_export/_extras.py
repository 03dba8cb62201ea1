"""The heavy dependencies, which only the command that needs them imports."""

from collections.abc import Iterator
from contextlib import contextmanager

from hookledger import LedgerError


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Wrap the imports that the extra `name` makes possible."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise LedgerError(
            f"this needs the {name} extra ({error.name} is not installed); "
            f"run `pip install '.[{name}]'` in hookledger's checkout"
        ) from None
