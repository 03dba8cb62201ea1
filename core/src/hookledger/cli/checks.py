"""What `doctor` looks at."""

import os
import stat
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path

from hookledger.adapters.extensions import Finding
from hookledger.cli import sites
from hookledger.contract.errors import DamageError, LedgerError, StaleCursorError
from hookledger.host.ledger import Ledger
from hookledger.host.status import Status
from hookledger.ledger import files, verify
from hookledger.ledger.config import read_config
from hookledger.ledger.layout import Layout
from hookledger.ledger.machine_clock import wall_ms
from hookledger.resident import launcher, remote

DRIFT_CURSOR = "doctor"
_RECENT_MS = 7 * 24 * 3_600_000
_REFUSAL_REMEDIES = {
    "queue_full": "run `hookledger approve`",
    "not_written": "free some disk space and make the root writable",
    "adapter_failed": "upgrade the adapter",
}


def examine(ledger: Ledger, progress: verify.Progress) -> Iterator[Finding]:
    if not ledger.exists:
        yield Finding("root", f"there is no ledger at {ledger.root}", "hookledger init")
        return
    # Integrity comes before anything that drains, and so might mend a control file.
    yield from _contained(_root, ledger)
    yield from _contained(_integrity, ledger, progress)
    yield from _contained(_settings, ledger)
    try:
        status = ledger.status()
    except (LedgerError, OSError) as error:
        yield _from_error("ledger", error)
        return
    for later in (_approvals, _queue, _recorder, _harnesses):
        yield from _contained(later, ledger, status)
    yield from _contained(_history, ledger, status, progress)
    yield from _contained(_plugins, ledger, status)


def _from_error(subject: str, error: Exception) -> Finding:
    cause, _, remedy = str(error).rpartition("; ")
    return Finding(subject, cause or remedy, remedy if cause else "mend that and run doctor again")


def _contained(check: Callable[..., Iterator[Finding]], *arguments: object) -> Iterator[Finding]:
    try:
        yield from check(*arguments)
    except (LedgerError, OSError) as error:
        yield _from_error(check.__name__.strip("_"), error)


def _when(ms: int) -> str:
    return datetime.fromtimestamp(ms / 1000).strftime("%Y-%m-%d %H:%M:%S")


def _root(ledger: Ledger) -> Iterator[Finding]:
    layout, remedy = Layout(ledger.root), f"chmod -R u+rwX,go-rwx '{ledger.root}'"
    for folder in (layout.root, layout.spool, layout.segments):
        # The superuser can write anywhere, so the mode is read as well.
        if folder.exists() and not folder.stat().st_mode & stat.S_IWUSR:
            yield Finding("root", f"{folder} is not writable", remedy)
            return
    probe = layout.root / f"probe-{os.getpid()}"
    try:
        files.replace(probe, b"\n")
        probe.unlink()
    except OSError as error:
        problem = f"{ledger.root} is not writable ({error.strerror})"
        yield Finding("root", problem, f"free some disk space, or {remedy}")
    else:
        yield Finding("root", str(ledger.root))


def _integrity(ledger: Ledger, progress: verify.Progress) -> Iterator[Finding]:
    # `_history` reads every row again, and is given the last quarter of the bar.
    found = verify.problems(Layout(ledger.root), lambda seq, last: progress(3 * seq, 4 * last))
    problems = list(islice(found, 3))
    for problem in problems:
        yield Finding("ledger", problem.partition("; run ")[0], "hookledger ledger recover")
    if not problems:
        yield Finding("ledger", "every row is as it was written")


def _settings(ledger: Ledger) -> Iterator[Finding]:
    try:
        read_config(Layout(ledger.root))
    except LedgerError as error:
        yield _from_error("settings", error)


def _approvals(ledger: Ledger, status: Status) -> Iterator[Finding]:
    for adapter, how in status.unresolved.items():
        what = "has a changed capability digest" if how == "changed" else "is missing"
        yield Finding(
            "approvals", f"{adapter} {what}, so nothing is appended", "hookledger approve"
        )
    if status.epoch_id is None:
        yield Finding("approvals", "the root has no epoch", "hookledger init")
    elif status.activated_ms is None:
        yield Finding("approvals", "the epoch is only a candidate", "hookledger ledger activate")
    elif not status.approvals:
        yield Finding("approvals", "no adapter is approved", "hookledger init --adapter ID")
    elif not status.unresolved:
        yield Finding("approvals", ", ".join(one.adapter for one in status.approvals))


def _queue(ledger: Ledger, status: Status) -> Iterator[Finding]:
    for adapter, count in status.waiting.items():
        yield Finding("spool", f"deliveries of {adapter} waiting: {count}", "hookledger approve")
    if not status.waiting:
        yield Finding("spool", "nothing waits")
    for one in status.refusals:
        cause = one.reason.replace("_", " ")
        message = f"{one.count} of {one.adapter} ({cause}), the last at {_when(one.last_ms)}"
        first = _REFUSAL_REMEDIES.get(one.reason, "check what sends them")
        is_recent = wall_ms() - one.last_ms < _RECENT_MS
        remedy = f"{first}, then `hookledger doctor --clear`" if is_recent else None
        yield Finding("refused", message, remedy)
    if not status.refusals:
        yield Finding("refused", "no delivery")


def _recorder(ledger: Ledger, status: Status) -> Iterator[Finding]:
    pid = remote.probe(Layout(ledger.root))
    yield Finding(
        "recorder", f"running as process {pid}" if pid else "idle; the next hook starts it"
    )


def _harnesses(ledger: Ledger, status: Status) -> Iterator[Finding]:
    approved = {one.adapter for one in status.approvals}
    for adapter in ledger.registry.adapters:
        if adapter in approved:
            try:
                yield _harness(ledger, adapter, status.last_delivery_ms.get(adapter))
            except LedgerError as error:
                yield _from_error(adapter, error)
        elif sites.is_found(ledger, adapter):
            hint = f"`hookledger init --adapter {adapter}` would record it"
            yield Finding(adapter, f"on this machine but not approved; {hint}")


def _harness(ledger: Ledger, adapter: str, last_ms: int | None) -> Finding:
    layout, init = Layout(ledger.root), f"hookledger init --adapter {adapter}"
    last = f"last event at {_when(last_ms)}" if last_ms else "no event yet"
    if not layout.launcher(adapter).exists():
        if ledger.registry.plugin(adapter).implements("hookledger_wire") and _is_wired(
            ledger, adapter
        ):
            return Finding(adapter, "its hook is wired, but the launcher is gone", init)
        # Either it is fed by `record` or a host, or it was never meant to be wired.
        is_overlooked = last_ms is None and sites.is_found(ledger, adapter)
        return Finding(adapter, f"not wired; {last}", init if is_overlooked else None)
    if problem := launcher.problem(layout, ledger.registry.adapters[adapter]):
        return Finding(adapter, problem, init)
    plan, where = sites.plan(ledger, adapter, None), "wired"
    if plan.changes:
        if not sites.wired_projects(ledger, adapter):
            return Finding(adapter, f"not wired, or not as this version wires it; {last}", init)
        plan, where = sites.plan(ledger, adapter, Path.cwd()), "wired by project"
        if plan.changes and sites.project_marker(ledger, adapter, Path.cwd()).exists():
            return Finding(
                adapter, f"no longer wired in this project; {last}", f"{init} --project ."
            )
    if last_ms is None:
        steps = " ".join(plan.steps) or "start a new session of the harness"
        return Finding(adapter, f"{where}, but its hooks have never fired", steps)
    return Finding(adapter, f"{where}; {last}")


def _is_wired(ledger: Ledger, adapter: str) -> bool:
    return not sites.plan(ledger, adapter, None).changes


def _history(ledger: Ledger, status: Status, progress: verify.Progress) -> Iterator[Finding]:
    try:
        cleared = ledger.saved_cursor(DRIFT_CURSOR)
        since = cleared.seq if cleared else 0
        versions: dict[str, str] = {}
        drift: Counter[tuple[str, str]] = Counter()
        for row in ledger.rows():
            if (generation := row.generation) is None:  # once a segment, at least
                progress(3 * status.rows + row.data["seq"], 4 * status.rows)
                continue
            if generation.harness_version:
                versions[generation.adapter] = generation.harness_version
            if row.data["type"] == "health.capability_drift" and row.data["seq"] > since:
                drift[generation.adapter, row.data["payload"]["capability"]] += 1
    except (DamageError, StaleCursorError):
        return  # the check of integrity has named it
    upgrade = "upgrade hookledger, and if that does not help, report it"
    for (adapter, capability), count in drift.items():
        message = f"{adapter} promised {capability}, and {count} of its sessions fell short"
        yield Finding("drift", message, f"{upgrade}; then `hookledger doctor --clear`")
    if not drift:
        yield Finding("drift", "none")
    for adapter, version in versions.items():
        installed = ledger.registry.adapters.get(adapter)
        if installed and version not in (attested := installed.contract.versions):
            message = f"version {version} was seen, and the adapter attests {', '.join(attested)}"
            yield Finding(adapter, message, upgrade)


def _plugins(ledger: Ledger, status: Status) -> Iterator[Finding]:
    approved = {one.adapter for one in status.approvals}
    for plugin in ledger.registry.plugins:
        if plugin.adapter and plugin.adapter.id not in approved:
            continue
        site = sites.site_of(ledger, plugin.adapter.id if plugin.adapter else plugin.name)
        try:
            yield from list(plugin.hooks.hookledger_health(ledger=ledger, site=site) or ())
        except DamageError:
            continue
        except LedgerError as error:
            yield _from_error(plugin.name, error)
        except Exception as error:
            ledger.registry.blame(plugin.name, error)
    for failure in ledger.registry.failures:
        yield Finding("plugin", f"{failure.name}: {failure.cause}", "mend or uninstall it")
