"""Every command loads every plugin, so a plugin's wiring is best imported when it is used."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from hookledger.plugin.hookspecs import hookimpl
from hookledger.plugin.wiring import Site


def site_hook(module: str, function: str) -> Callable[[Site], Any]:
    """An implementation of a hook that takes only `site`. Assign it to the hook's name."""

    @hookimpl
    def call(site: Site) -> Any:
        return getattr(import_module(module), function)(site)

    return call
