"""What `doctor` says about the telemetry. The core checks the hooks."""

import json
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from hookledger import Ledger, LedgerError, Outcome, SpanKind
from hookledger.plugin import Finding, SettingsFile, Site
from hookledger_claude_code import _exporter, _wiring
from hookledger_claude_code._endpoint import LOOPBACK, Endpoint, is_free, is_listening

_ADAPTER = "claude-code"
_SUBJECT = "claude-code telemetry"
_INIT = "run `hookledger init --adapter claude-code`"


def findings(ledger: Ledger, site: Site) -> Iterator[Finding]:
    try:
        settings = _wiring.user_settings(site)
        is_wired_for_all = _has_hook(settings, site)
        here = evolve(site, project=site.project or Path.cwd())
        is_wired = is_wired_for_all or _has_hook(_wiring.hook_settings(here), site)
        theirs = _exporter.users_own(settings, site.env)
    except LedgerError:
        return  # the core's check of the wiring names the place in the file
    endpoint = Endpoint.kept(site.data_dir)
    if endpoint and _exporter.points_at(settings, endpoint):
        yield _while_sent_to_us(ledger, site, settings, endpoint)
    elif not is_wired:
        return
    elif endpoint and theirs:
        yield Finding(_SUBJECT, _wiring.left_alone(theirs, endpoint, site))
    elif is_wired_for_all:
        yield Finding(_SUBJECT, f"it is not sent to this root, so {_wiring.MISSING}", _INIT)
    else:
        yield Finding(_SUBJECT, _wiring.NOT_IN_A_PROJECT)


def _has_hook(settings: SettingsFile, site: Site) -> bool:
    return json.dumps(site.hook_command) in json.dumps(settings.data.get("hooks"))


def _while_sent_to_us(
    ledger: Ledger, site: Site, settings: SettingsFile, endpoint: Endpoint
) -> Finding:
    address = f"{LOOPBACK}:{endpoint.port}"
    if not _exporter.is_switched_on(settings):
        return Finding(_SUBJECT, f"it is switched off in {settings.path}, so {_wiring.MISSING}")
    if not (is_free(endpoint.port) or is_listening(site.data_dir, endpoint.port)):
        return Finding(
            _SUBJECT,
            f"another program holds {address} and is sent the logs, so {_wiring.MISSING}",
            f"stop that program, or for a new port delete {Endpoint.file(site.data_dir)}, "
            f"{_INIT} and restart Claude Code",
        )
    if _latest_session_has_none(ledger):
        return Finding(
            _SUBJECT,
            "none came from the latest session, so it has no tokens, cost or model time",
            "restart Claude Code, which reads its telemetry settings as it starts; "
            "if that does not help, see whether managed settings override them",
        )
    return Finding(_SUBJECT, f"it is sent to {address}")


def _latest_session_has_none(ledger: Ledger) -> bool:
    """Judge only sealed sessions, since logs are late, and only those that the model answered."""
    verdicts = []
    try:
        for tree in ledger.trees():
            if tree.generation.adapter != _ADAPTER:
                continue
            spans = tree.spans()
            if any(span.kind is SpanKind.MODEL for span in spans):
                verdicts.append((spans[0].opened_ms, False))
            elif tree.sealed and any(
                span.kind is SpanKind.TURN and span.outcome == Outcome.SUCCEEDED for span in spans
            ):
                verdicts.append((spans[0].opened_ms, True))
    except LedgerError:
        return False  # the core reports damage
    return max(verdicts, default=(0, False))[1]
