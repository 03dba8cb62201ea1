"""Checks that a normalizer has no state, clock or I/O."""

import time
from collections.abc import Iterator, Mapping

from hookledger_conformance._fixtures import Line
from hookledger_conformance._normalizer import Normalizer, Result
from hookledger_conformance._report import Check, Failure

# Signals hold milliseconds, so a normalizer that reads the clock differs after this long.
_CLOCK_TICK_S = 0.005


def io_failures(normalize: Normalizer, line: Line) -> Iterator[Failure]:
    """For the call that was just made."""
    for action in normalize.io[:1]:
        yield Failure(Check.NO_IO, str(line), f"the normalizer does I/O: {action}")


def check_determinism(normalize: Normalizer, first: Mapping[Line, Result]) -> Iterator[Failure]:
    """Normalize again, later and backwards, as hooks come in any order and to any process."""
    time.sleep(_CLOCK_TICK_S)
    for line in reversed(list(first)):
        if normalize(line.parse()) != first[line]:
            message = "the same delivery gave other signals the second time; keep no state or clock"
            yield Failure(Check.DETERMINISM, str(line), message)
