"""Figures as people read them. What is not known is `?`, and a bound has its sign."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from hookledger import Observation, State
from hookledger.terminal import plural

UNKNOWN = "?"
NOTHING = "-"
_DAY_MS = 86_400_000


def duration(ms: float) -> str:
    if round(ms) < 1000:
        return f"{ms:.0f}ms"
    if ms < 59_950:
        return f"{ms / 1000:.1f}s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 100:
        return f"{hours:,}h"
    return f"{hours}h{minutes:02}m" if hours else f"{minutes}m{seconds:02}s"


def elapsed(ms: int) -> str:
    """A time that is still running, in steps that do not flicker."""
    if ms >= 2 * _DAY_MS:
        return plural(ms // _DAY_MS, "day")
    return f"{max(ms, 0) // 1000}s" if ms < 60_000 else duration(ms - ms % 1000)


def count(number: int) -> str:
    if number < 10_000:
        return f"{number:,}"
    for size, suffix in ((1e3, "k"), (1e6, "M")):
        if number < size * 999.95:
            return f"{number / size:.1f}{suffix}"
    return f"{number / 1e9:,.1f}B"


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def known(seen: Observation[Any], shown: Callable[[Any], str] = duration) -> str:
    if seen.value is not None:
        return shown(seen.value) if seen.is_observed else f"≥{shown(seen.value)}"
    if seen.state is State.NOT_APPLICABLE:
        return NOTHING
    if seen.upper_bound is not None:
        return f"≤{shown(seen.upper_bound)}"
    return f"≥{shown(seen.lower_bound)}" if seen.lower_bound else UNKNOWN


def moment(ms: int) -> str:
    return datetime.fromtimestamp(ms / 1000).strftime("%Y-%m-%d %H:%M")


def short_moment(ms: int) -> str:
    then, now = datetime.fromtimestamp(ms / 1000), datetime.now()
    if then.date() == now.date():
        return then.strftime("today %H:%M")
    return then.strftime("%b %d %H:%M" if then.year == now.year else "%Y-%m-%d")


def short_id(session_id: str) -> str:
    return session_id[:8]


def call_name(tool: str | None, executable: str | None) -> str:
    return " ".join(filter(None, (tool or "a tool", executable)))
