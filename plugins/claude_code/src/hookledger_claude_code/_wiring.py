"""Plans the changes to Claude Code's settings."""

import shutil
from pathlib import Path

from hookledger.plugin import SettingsFile, Site, WiringPlan, set_hooks
from hookledger_claude_code import _exporter
from hookledger_claude_code._endpoint import Endpoint
from hookledger_claude_code._hooks import EVENTS

# Above the hook's own deadline. Without one, SessionEnd gets only a second and a half.
_TIMEOUT_S = 15
MISSING = "tokens, cost and model time are not recorded"
NOT_IN_A_PROJECT = (
    f"Claude Code ignores telemetry settings in a project, so {MISSING}; "
    "`hookledger init --adapter claude-code` turns them on for all projects"
)


def _config_dir(site: Site) -> Path:
    return Path(site.env.get("CLAUDE_CONFIG_DIR") or site.home / ".claude").absolute()


def user_settings(site: Site) -> SettingsFile:
    return SettingsFile(_config_dir(site) / "settings.json")


def hook_settings(site: Site) -> SettingsFile:
    if site.project is None:
        return user_settings(site)
    # The command names a path on this machine, so it stays out of the file that a team shares.
    return SettingsFile(site.project / ".claude" / "settings.local.json")


def left_alone(theirs: str, endpoint: Endpoint, site: Site) -> str:
    return (
        f"your own telemetry ({theirs}) is left alone, so {MISSING} unless you forward "
        f"its logs to {endpoint.url} with the token in {Endpoint.file(site.data_dir)}"
    )


def detect(site: Site) -> bool:
    return _config_dir(site).is_dir() or bool(shutil.which("claude", path=site.env.get("PATH", "")))


def wire(site: Site) -> WiringPlan:
    settings = hook_settings(site)
    handler = {"type": "command", "command": site.hook_command, "timeout": _TIMEOUT_S}
    set_hooks(settings, site, {event: {"hooks": [handler]} for event in EVENTS})

    # There is an endpoint even where we leave the exporter alone, for a collector to forward to.
    kept = Endpoint.kept(site.data_dir)
    endpoint = kept or Endpoint.pick()
    notes = []
    if site.project is not None:
        if not _exporter.points_at(user_settings(site), endpoint):
            notes.append(NOT_IN_A_PROJECT)
    elif theirs := _exporter.users_own(settings, site.env):
        notes.append(left_alone(theirs, endpoint, site))
    else:
        _exporter.turn_on(settings, endpoint)

    steps = []
    if settings.data.get("disableAllHooks") is True:
        steps.append(f'remove "disableAllHooks" from {settings.path}: with it, no hook runs')
    changes = (*(() if kept else (endpoint.keep(site.data_dir),)), *settings.changes())
    return WiringPlan(changes, tuple(notes), tuple(steps))


def unwire(site: Site) -> WiringPlan:
    settings = hook_settings(site)
    set_hooks(settings, site, {})
    _exporter.turn_off(settings)
    return WiringPlan(settings.changes())
