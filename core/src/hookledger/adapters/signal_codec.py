"""Signals on their way to the spool and back. The way in is the gate that keeps content out."""

from enum import StrEnum
from typing import Any

from cattrs import Converter

from hookledger.adapters.redaction import Fingerprint
from hookledger.adapters.signals import SIGNALS, Signal
from hookledger.contract.clock import LATEST_MS
from hookledger.contract.scalars import MAX_NAME_CHARS, printable

_BY_NAME = {kind.__name__: kind for kind in SIGNALS}


def _fingerprint(value: object) -> str:
    if type(value) is not Fingerprint:
        raise TypeError("an id in a signal must be a fingerprint")
    return str(value)


def _integer(value: float) -> int:
    if not -LATEST_MS <= value <= LATEST_MS:
        raise ValueError("a number in a signal is out of range")
    return round(value)


_converter = Converter(omit_if_default=True, detailed_validation=False)
_converter.register_unstructure_hook(str, lambda text: printable(text[:MAX_NAME_CHARS]))
_converter.register_unstructure_hook(Fingerprint, _fingerprint)
_converter.register_unstructure_hook(int, _integer)
_converter.register_unstructure_hook(float, float)
_converter.register_unstructure_hook(bool, bool)
_converter.register_unstructure_hook_factory(
    lambda kind: isinstance(kind, type) and issubclass(kind, StrEnum),
    lambda words: lambda word: str(words(word)),
)


def encode(signal: Signal) -> tuple[str, dict[str, Any]]:
    name = type(signal).__name__
    return name, _converter.unstructure(signal, _BY_NAME[name])


def decode(name: str, fields: dict[str, Any]) -> Signal:
    return _converter.structure(fields, _BY_NAME[name])
