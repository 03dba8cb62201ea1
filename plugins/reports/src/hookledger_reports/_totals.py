"""From sums and marks to figures that say how well they are known."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from hookledger import Confidence, Observation, State
from hookledger_reports import _marks
from hookledger_reports._figures import TimeSplit, Tokens, Totals
from hookledger_reports._marks import Mark, Reasons, first_reason, named
from hookledger_reports._tally import Spend, Tally, Work

_NONE_SEEN: Observation[int] = Observation(State.NOT_APPLICABLE, reason="none_expected")


def _part(value: int, marks: int, reasons: Reasons, *, zero_is_seen: bool) -> Observation[int]:
    reason = first_reason(marks, reasons)
    if reason is None:
        return Observation.derived(value) if value or zero_is_seen else _NONE_SEEN
    if value:
        return Observation.partial(value, reason)
    state = State.UNSUPPORTED if reason == "wait_count_unsupported" else State.UNKNOWN
    return Observation(state, reason=reason)


def time_split(work: Work) -> TimeSplit:
    wait, model, tool, hook, unclear, rest = work.sums[:6]
    marks = work.marks
    wall, is_short = sum(work.sums[:6]), first_reason(marks, _marks.WALL)
    return TimeSplit(
        wall_ms=Observation.partial(wall, is_short) if is_short else Observation.derived(wall),
        model_ms=_part(model, marks, _marks.MODEL, zero_is_seen=False),
        tool_ms=_part(tool, marks, _marks.TOOL, zero_is_seen=True),
        wait_ms=_part(wait, marks, _marks.WAIT, zero_is_seen=bool(marks & Mark.WAITS_COUNTED)),
        hook_ms=_part(hook, marks, _marks.HOOK, zero_is_seen=False),
        other_ms=(
            Observation.partial(unclear + rest, is_short)
            if is_short
            else Observation.derived(unclear + rest)
        ),
    )


def tokens(spend: Spend) -> Tokens | None:
    if spend.input is None or spend.output is None:
        return None
    reason = first_reason(spend.marks, _marks.USAGE)
    cached = spend.cache_read, spend.cache_write
    return Tokens(spend.input, spend.output, *cached, reason is None, reason)


def cost(spend: Spend) -> Observation[float]:
    reason = first_reason(spend.marks, _marks.COST)
    if spend.cost is None:
        return Observation(State.UNKNOWN, reason=reason or "no_usage")
    # Far below a cent, and above the noise that the order of a float sum makes.
    dollars = round(spend.cost, 8)
    if reason:
        return Observation.partial(dollars, reason)
    return Observation.derived(dollars, Confidence.MEDIUM)


def summed(spends: Iterable[Spend], marks: int = 0) -> Spend:
    total = Spend(marks=marks)
    for spend in spends:
        total.add(spend)
    return total


def totals(sessions: int, work: Work, by_model: Mapping[str, Spend]) -> Totals:
    spend = summed(by_model.values(), work.marks)
    turns, calls, failed, subagents, waits, commands, compactions = work.sums[6:]
    unpriced = (model for model, one in by_model.items() if one.marks & Mark.UNPRICED.value)
    return Totals(
        sessions=sessions,
        turns=turns,
        tool_calls=calls,
        failed_calls=failed,
        subagents=subagents,
        waits=waits,
        commands=commands,
        compactions=compactions,
        time=time_split(work),
        unclear_ms=work.sums[4],
        usage=tokens(spend),
        cost_usd=cost(spend),
        cost_sources=named(spend.marks, _marks.SOURCES),
        unpriced_models=tuple(sorted(unpriced)),
        complete=not work.marks & Mark.ROWS_MISSING.value,
    )


def totals_of(sessions: int, tallies: Iterable[Tally]) -> Totals:
    work = Work()
    by_model: dict[str, Spend] = defaultdict(Spend)
    for tally in tallies:
        for minute in tally.work.values():
            work.add(minute)
        for (_, model, _), spend in tally.spend.items():
            by_model[model].add(spend)
    return totals(sessions, work, by_model)
