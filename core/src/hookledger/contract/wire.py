"""Between attrs instances and plain JSON values."""

from enum import StrEnum
from typing import Any, TypeVar

from cattrs import Converter

from hookledger.contract.observation import Observation

T = TypeVar("T")

_converter = Converter(
    omit_if_default=True, detailed_validation=False, unstruct_collection_overrides={tuple: list}
)
_converter.register_unstructure_hook_func(
    lambda kind: isinstance(kind, type) and issubclass(kind, StrEnum), str
)


def _unstructure_observation(observation: Observation[Any]) -> dict[str, Any]:
    # By the value's own class, since an instance does not know its type argument.
    plain: dict[str, Any] = {"state": str(observation.state)}
    if (value := observation.value) is not None:
        plain["value"] = value if type(value) is int else to_json(value)
    if observation.attestation is not None:
        plain["attestation"] = str(observation.attestation)
    if observation.confidence is not None:
        plain["confidence"] = str(observation.confidence)
    if observation.reason is not None:
        plain["reason"] = observation.reason
    if observation.lower_bound is not None:
        plain["lower_bound"] = observation.lower_bound
    if observation.upper_bound is not None:
        plain["upper_bound"] = observation.upper_bound
    return plain


_converter.register_unstructure_hook_func(
    lambda kind: getattr(kind, "__origin__", kind) is Observation, _unstructure_observation
)


def to_json(value: Any) -> Any:
    """Return `value` as dicts, lists and scalars. A field at its default is left out."""
    return _converter.unstructure(value)


def from_json(plain: Any, kind: type[T]) -> T:
    return _converter.structure(plain, kind)
