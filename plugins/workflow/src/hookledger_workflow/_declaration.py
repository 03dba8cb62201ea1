"""What a workflow adapter says about itself, and what its hooks take and give."""

from pathlib import Path

from attrs import field, frozen
from attrs.validators import deep_iterable, instance_of, matches_re, min_len, optional

from hookledger.plugin import Outcome, VendorContract

_TEXT = optional(instance_of(str))


@frozen
class WorkflowAdapter:
    """A harness that can be launched headless. It says nothing of the events that it delivers.

    A run gets its receipt from the event adapter with the same `id`. `contract.captured` is false
    if the harness was never run. `late_s` is how long a receipt waits, once the harness has exited,
    for tokens that are still missing. If it is set, the resident recorder, which receives them, is
    started before the launch.
    """

    id: str = field(validator=matches_re(r"[a-z][a-z0-9-]{0,39}"))
    contract: VendorContract
    fixtures: Path | None = None
    late_s: float = 0


@frozen
class RunPlan:
    """A command, which is run with no shell, and the text on its standard input."""

    argv: tuple[str, ...] = field(
        validator=[instance_of(tuple), min_len(1), deep_iterable(instance_of(str))]
    )
    stdin: str = field(default="", validator=instance_of(str))


@frozen
class Answer:
    """What a harness has said of its run so far. `session` is its own id for the session."""

    outcome: Outcome | None = field(default=None, validator=optional(instance_of(Outcome)))
    session: str | None = field(default=None, validator=_TEXT)
    reply: str | None = field(default=None, validator=_TEXT)
    error: str | None = field(default=None, validator=_TEXT)


@frozen
class OutputEvent:
    """One line of a harness's output: a JSON object, in which any field may be of any type."""

    raw: dict[str, object]

    def text(self, *path: str) -> str | None:
        """The text under these nested keys, if that is what is there."""
        value: object = self.raw
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, str) else None
