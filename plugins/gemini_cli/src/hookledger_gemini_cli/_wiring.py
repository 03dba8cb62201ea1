"""Our entries in Gemini CLI's settings, and what of the user's stands in their way."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from hookledger import LedgerError
from hookledger.plugin import Finding, SettingsFile, Site, WiringPlan, set_hooks
from hookledger_kit import OtlpEndpoint

# The model's hooks are left out: each chunk of a reply would start a process and hold up the next.
_EVENTS: tuple[str, ...] = ("SessionStart", "SessionEnd", "BeforeAgent", "AfterAgent")
_EVENTS += ("BeforeTool", "AfterTool", "Notification")
_read = partial(SettingsFile, comments=True, block_comments=True)
_NAME = "hookledger"
_TIMEOUT_MS = 15_000
_EXPORTER = {"enabled": True, "target": "local", "otlpProtocol": "http", "logPrompts": False}
_SYSTEMS = {
    "darwin": "/Library/Application Support/GeminiCli",
    "win32": "C:/ProgramData/gemini-cli",
}
_SYSTEM = _SYSTEMS.get(sys.platform, "/etc/gemini-cli")
_LOST = "tokens, model time and subagents are not recorded"
_INIT = "`hookledger init --adapter gemini-cli`"
_TRUST = "Gemini CLI runs hooks only in folders that you trust, so it is recorded only there"


def _user_file(site: Site) -> Path:
    return Path(site.env.get("GEMINI_CLI_HOME") or site.home).absolute() / ".gemini/settings.json"


def _wired_file(site: Site) -> SettingsFile:
    return _read(site.project / ".gemini/settings.json" if site.project else _user_file(site))


def _layers(site: Site) -> list[SettingsFile]:
    """The settings that Gemini CLI merges for the project or the current folder, weakest first."""
    system = Path(site.env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{_SYSTEM}/settings.json")
    defaults = (
        site.env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.parent / "system-defaults.json"
    )
    project = (site.project or Path.cwd()) / ".gemini/settings.json"
    found = []
    for path in dict.fromkeys((Path(defaults), _user_file(site), project, system)):
        with suppress(LedgerError, OSError):
            found.append(_read(path))
    return found


def _section(settings: SettingsFile, key: str) -> dict[str, Any]:
    return found if isinstance(found := settings.data.get(key), dict) else {}


def _sends_to_us(settings: SettingsFile) -> bool:
    return OtlpEndpoint.is_ours(_section(settings, "telemetry").get("otlpEndpoint"))


def _own_telemetry(site: Site, endpoint: OtlpEndpoint) -> str | None:
    """There is one exporter, so a choice of the user's would be displaced, or overrides ours."""
    prefixes = ("GEMINI_TELEMETRY_", "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_HEADERS")
    places = [name for name, value in site.env.items() if value and name.startswith(prefixes)]
    for one in _layers(site):
        chosen = _section(one, "telemetry")
        is_changed = chosen.get("enabled") is False or "outfile" in chosen
        if one.data.get("telemetry") and (is_changed or not _sends_to_us(one)):
            places.append(f'"telemetry" in {one.path}')
    if not places:
        return None
    return (
        f"your own telemetry setting ({places[0]}) is left alone, so {_LOST}; remove it and run "
        f"{_INIT}, or have your collector forward the logs as JSON to {endpoint.url}/v1/logs, "
        f"with the bearer token in {OtlpEndpoint.file(site.data_dir)}"
    )


def _switched_off(site: Site) -> Iterator[Finding]:
    configs = {one.path: _section(one, "hooksConfig") for one in _layers(site)}
    deciding = [path for path, config in configs.items() if "enabled" in config][-1:]
    for path, config in configs.items():
        off = f"they are turned off in {path}, so nothing is recorded"
        if path in deciding and config["enabled"] is False:
            yield Finding("gemini-cli hooks", off, f'set "hooksConfig.enabled" to true in {path}')
        if isinstance(config.get("disabled"), list) and _NAME in config["disabled"]:
            remedy = f'take "{_NAME}" out of "hooksConfig.disabled" in {path}'
            yield Finding("gemini-cli hooks", off, remedy)


def detect(site: Site) -> bool:
    # Other Google programs keep files in the same folder.
    return _user_file(site).exists() or bool(shutil.which("gemini", path=site.env.get("PATH", "")))


def wire(site: Site) -> WiringPlan:
    settings = _wired_file(site)
    # Were the root deleted, the shell's complaint would make Gemini CLI refuse every tool call.
    # PowerShell, which it takes on Windows, knows no such words, and its complaint is a warning.
    command = site.hook_command + ("" if sys.platform == "win32" else " 2>/dev/null || true")
    hook = {"type": "command", "name": _NAME, "command": command, "timeout": _TIMEOUT_MS}
    set_hooks(settings, site, {event: {"hooks": [hook]} for event in _EVENTS})
    endpoint = (kept := OtlpEndpoint.kept(site.data_dir)) or OtlpEndpoint.pick()
    notes = [_TRUST]
    if theirs := _own_telemetry(site, endpoint):
        notes.append(theirs)
    elif site.project and not any(map(_sends_to_us, _layers(site))):
        notes.append(f"a project's settings are shared and get no token, so {_LOST} until {_INIT}")
    if not site.project and (not theirs or _sends_to_us(settings)):
        # Older releases cannot be given a header.
        ours = {"otlpEndpoint": endpoint.url_with_token}
        settings.data["telemetry"] = _EXPORTER | _section(settings, "telemetry") | ours
    changes = settings.changes() if kept else (endpoint.keep(site.data_dir), *settings.changes())
    steps = (one.remedy for one in _switched_off(site) if one.remedy)
    return WiringPlan(changes, tuple(notes), tuple(steps))


def unwire(site: Site) -> WiringPlan:
    settings = _wired_file(site)
    set_hooks(settings, site, {})
    if _sends_to_us(settings):
        added = settings.data["telemetry"].items()
        theirs = {
            key: one for key, one in added if key != "otlpEndpoint" and _EXPORTER.get(key) != one
        }
        settings.data["telemetry"] = theirs
        if not theirs:
            del settings.data["telemetry"]
    return WiringPlan(settings.changes())


def health(site: Site) -> Iterator[Finding]:
    """The core checks that our entries are there."""
    endpoint, layers = OtlpEndpoint.kept(site.data_dir), _layers(site)
    subject = "gemini-cli telemetry"
    if endpoint is None or not any(_NAME in str(one.data.get("hooks")) for one in layers):
        return
    yield from _switched_off(site)
    targets = [_section(one, "telemetry").get("otlpEndpoint") for one in layers]
    if theirs := _own_telemetry(site, endpoint):
        yield Finding(subject, theirs, note=True)
    elif endpoint.url_with_token not in targets:
        yield Finding(subject, f"it is not sent to this root, so {_LOST} until {_INIT}", note=True)
    elif endpoint.is_taken(site.data_dir):
        remedy = f"stop that program, or delete {OtlpEndpoint.file(site.data_dir)} and run {_INIT}"
        yield Finding(subject, f"another program holds {endpoint.address}, so {_LOST}", remedy)
    else:
        yield Finding(subject, f"it is sent to {endpoint.address}")
