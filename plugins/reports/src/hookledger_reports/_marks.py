"""What is known about the figures of a slice of time, as bits that can be united in any order."""

from enum import IntFlag, auto


class Mark(IntFlag):
    STILL_OPEN = auto()
    END_LOST = auto()
    MODEL_NOT_REPORTED = auto()
    MODEL_UNMEASURED = auto()
    TOOL_BOUNDED = auto()
    TOOL_UNMEASURED = auto()
    DELEGATED = auto()
    WAIT_BOUNDED = auto()
    WAITS_COUNTED = auto()
    WAIT_COUNT_UNSUPPORTED = auto()
    WAIT_COUNT_MISSING = auto()
    WAIT_COUNT_MISMATCHED = auto()
    HOOKS_NOT_REPORTED = auto()
    OWN_HOOK_TIMED = auto()
    USAGE_NOT_REPORTED = auto()
    USAGE_INTERRUPTED = auto()
    USAGE_IN_PART = auto()
    USAGE_TO_COME = auto()
    ROWS_MISSING = auto()
    PRICED_BY_HARNESS = auto()
    PRICED_BY_OVERRIDE = auto()
    PRICED_BY_LIBRARY = auto()
    UNPRICED = auto()


Reasons = dict[Mark, str]

# In each of these, the first reason that applies is the one that is given.
WALL: Reasons = {
    Mark.ROWS_MISSING: "rows_missing",
    Mark.STILL_OPEN: "still_open",
    Mark.END_LOST: "completion_not_observed",
}
MODEL: Reasons = {
    Mark.MODEL_NOT_REPORTED: "not_reported",
    Mark.MODEL_UNMEASURED: "request_not_measured",
    Mark.DELEGATED: "subagent_recorded_apart",
    **WALL,
}
TOOL: Reasons = {
    Mark.TOOL_BOUNDED: "only_bounded",
    Mark.TOOL_UNMEASURED: "call_not_measured",
    Mark.WAIT_BOUNDED: "answer_not_observed",
    Mark.DELEGATED: "subagent_recorded_apart",
    Mark.ROWS_MISSING: "rows_missing",
    Mark.STILL_OPEN: "still_open",
}
WAIT: Reasons = {
    Mark.WAIT_BOUNDED: "answer_not_observed",
    Mark.WAIT_COUNT_MISMATCHED: "wait_count_mismatched",
    Mark.WAIT_COUNT_MISSING: "wait_count_missing",
    Mark.WAIT_COUNT_UNSUPPORTED: "wait_count_unsupported",
    **WALL,
}
HOOK: Reasons = {
    Mark.OWN_HOOK_TIMED: "own_hook_only",
    Mark.HOOKS_NOT_REPORTED: "not_reported",
    **WALL,
}
USAGE: Reasons = {
    Mark.ROWS_MISSING: "rows_missing",
    Mark.USAGE_NOT_REPORTED: "not_reported",
    Mark.USAGE_INTERRUPTED: "request_interrupted",
    Mark.USAGE_IN_PART: "reported_in_part",
    Mark.USAGE_TO_COME: "still_open",
}
COST: Reasons = {Mark.UNPRICED: "unpriced_model", **USAGE}
SOURCES: Reasons = {
    Mark.PRICED_BY_HARNESS: "harness",
    Mark.PRICED_BY_OVERRIDE: "override",
    Mark.PRICED_BY_LIBRARY: "library",
}


def named(marks: int, reasons: Reasons) -> tuple[str, ...]:
    return tuple(reason for mark, reason in reasons.items() if marks & mark.value)


def first_reason(marks: int, reasons: Reasons) -> str | None:
    return next(iter(named(marks, reasons)), None)
