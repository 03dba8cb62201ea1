"""The queries' rows in the form of `report --json`, and as people read them."""

from collections.abc import Callable
from typing import Any

from hookledger import Confidence, Observation, State, to_json
from hookledger.terminal import console, printable, table
from hookledger_export._tables.layout import COUNTS, TIME_PARTS, Cells
from hookledger_export._tokens import KINDS

_TOOLS_SHOWN = 20
_PART_NAMES = {"tool": "Tools", "wait": "Waiting", "hook": "Hooks"}


def _sum(value: float | None, short: int, confidence: Confidence = Confidence.EXACT) -> Any:
    """A sum of which `short` terms are not wholly known."""
    if short and value:
        return to_json(Observation.partial(value, "not_all_known"))
    if short:
        return to_json(Observation(State.UNKNOWN, reason="none_known"))
    if value is None:
        return to_json(Observation(State.NOT_APPLICABLE, reason="none_expected"))
    return to_json(Observation.derived(value, confidence))


def _usage(models: list[Cells], *, complete: bool) -> Cells | None:
    if not models:
        return None
    counts = {kind: [one[kind] for one in models if one[kind] is not None] for kind in KINDS}
    sums = {kind: sum(known) if known else None for kind, known in counts.items()}
    return {**sums, "complete": complete}


def _cost(dollars: float | None, short: int) -> Any:
    # Rounded as the local reports are, so that the order of the sum does not show.
    return _sum(dollars and round(dollars, 8), short, Confidence.MEDIUM)


def _model(row: Cells) -> Cells:
    tokens = {name: row[name] for name in ("name", *KINDS)}
    return tokens | {"cost_usd": _cost(row["cost_usd"], row["unpriced"])}


def _tool(row: Cells) -> Cells:
    figures = {name: value for name, value in row.items() if name != "untimed"}
    return figures | {"total_ms": _sum(row["total_ms"], row["untimed"])}


def figures(results: dict[str, list[Cells]]) -> Cells:
    [totals], [time] = results["totals"], results["time"]
    return {
        **{name: totals[name] for name in ("roots", "sessions", *COUNTS)},
        "time": {
            f"{part}_ms": _sum(time[f"{part}_ms"], time[f"{part}_short"]) for part in TIME_PARTS
        },
        "usage": _usage(results["tokens"], complete=not totals["usage_short"]),
        "cost_usd": _cost(totals["cost_usd"], totals["cost_short"]),
        "complete": not totals["rows_short"],
        "models": [_model(row) for row in results["tokens"]],
        "tools": [_tool(row) for row in results["tools"]],
    }


def _duration(ms: float | None) -> str:
    if ms is None:
        return "?"
    for size, unit in ((3_600_000, "h"), (60_000, "m"), (1000, "s")):
        if ms >= size:
            return f"{ms / size:,.1f}{unit}"
    return f"{ms}ms"


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}"


def _count(number: int | None) -> str:
    return "?" if number is None else f"{number:,}"


def _known(seen: Cells, shown: Callable[[Any], str] = _duration) -> str:
    if seen["state"] == State.OBSERVED:
        return shown(seen["value"])
    if seen["state"] == State.PARTIAL:
        return f"≥{shown(seen['value'])}"
    return "-" if seen["state"] == State.NOT_APPLICABLE else "?"


def show(fleet: Cells) -> None:
    out = console()
    counts = table(">Roots", ">Sessions", ">Turns", ">Calls", ">Subagents", ">Waits", ">Est. cost")
    names = ("roots", "sessions", "turns", "tool_calls", "subagents", "waits")
    cost = _known(fleet["cost_usd"], _dollars)
    counts.add_row(*(_count(fleet[name]) for name in names), cost)
    split = table(*(f">{_PART_NAMES.get(part, part.title())}" for part in TIME_PARTS))
    split.add_row(*map(_known, fleet["time"].values()))
    out.print(counts, "", split)
    if fleet["models"]:
        models = table("Model", ">Input", ">Output", ">Cache read", ">Cache write", ">Est. cost")
        for model in fleet["models"]:
            tokens = (_count(model[kind]) for kind in KINDS)
            models.add_row(printable(model["name"]), *tokens, _known(model["cost_usd"], _dollars))
        out.print("", models)
        if not fleet["usage"]["complete"]:
            out.print("Some sessions did not report all their tokens.")
    if fleet["tools"]:
        out.print("", _tools_table(fleet["tools"][:_TOOLS_SHOWN]))
        if len(fleet["tools"]) > _TOOLS_SHOWN:
            out.print(f"--json has all {len(fleet['tools']):,} tools.")
    out.print("\n≥ is a lower bound, and ? is not known.")
    if not fleet["complete"]:
        out.print("Some generations may have lost rows to damage before they were exported.")


def _tools_table(tools: list[Cells]) -> Any:
    made = table("Tool", ">Calls", ">Failed / known", ">p50", ">p95", ">Total")
    for tool in tools:
        made.add_row(
            printable(tool["name"]),
            _count(tool["calls"]),
            f"{tool['failed']:,} / {tool['known_outcomes']:,}",
            _duration(tool["p50_ms"]),
            _duration(tool["p95_ms"]),
            _known(tool["total_ms"]),
        )
    return made
