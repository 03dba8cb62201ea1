"""The `hookledger_conformance` fixture. Every pytest run imports this, so it imports no more."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest


@pytest.fixture
def hookledger_conformance() -> Callable[..., dict[str, Any]]:
    """Fail the test unless an adapter conforms; give its entry of `conformance --json`.

    The adapter is the id of an installed one, or a plugin's module. `fixtures` is a folder to use
    in place of the adapter's own.
    """
    from hookledger import EventAdapterRegistry, LedgerError
    from hookledger_conformance._runner import check_adapter, require_adapter

    def check(adapter: object, fixtures: Path | str | None = None) -> dict[str, Any]:
        if isinstance(adapter, str):
            registry, adapter_id = EventAdapterRegistry.installed(), adapter
        else:
            registry = EventAdapterRegistry.of({"under-test": adapter})
            adapter_id = next(iter(registry.adapters), "under-test")
            if not (registry.adapters or registry.failures):
                message = f"{adapter!r} has no event adapter; implement hookledger_event_adapter"
                pytest.fail(message, pytrace=False)
        try:
            require_adapter(registry, adapter_id)
            report = check_adapter(registry, adapter_id, Path(fixtures) if fixtures else None)
        except LedgerError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if report.failures:
            lines = [f"{adapter_id} does not conform:", *map(str, report.failures)]
            pytest.fail("\n".join(lines), pytrace=False)
        return report.to_json()

    return check
