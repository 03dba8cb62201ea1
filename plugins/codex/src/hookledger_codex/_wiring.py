"""Codex's hooks.json. Its config.toml, where trust is kept, is only ever read."""

import os
import shutil
import tomllib
from collections.abc import Iterator
from pathlib import Path

from hookledger.plugin import SettingsFile, Site, WiringPlan, set_hooks

# Codex withdraws its trust from an entry that changes, so these seconds must stay as they are.
_TIMEOUTS = {
    "SessionStart": 30,
    "UserPromptSubmit": 30,
    "PreModelRequest": 30,
    "PostModelRequest": 30,
    "PreToolUse": 30,
    "PermissionRequest": 30,
    "PostToolUse": 30,
    "SubagentStart": 30,
    "SubagentStop": 30,
    "PreCompact": 30,
    "PostCompact": 30,
    "Stop": 30,
    # The most that Codex allows for these two.
    "Interrupt": 3,
    "SessionEnd": 3,
}
_TOP_LEVEL_KEYS = ("description", "hooks")
_FEATURE_NAMES = ("hooks", "codex_hooks")


def detect(site: Site) -> bool:
    return _codex_home(site).is_dir() or bool(shutil.which("codex", path=site.env.get("PATH", "")))


def wire(site: Site) -> WiringPlan:
    settings = _hooks_file(site)
    # Never "async": that reorders events, and loses the last Stop when `codex exec` exits.
    handler = {"type": "command", "command": site.hook_command}
    groups = {event: {"hooks": [handler | {"timeout": s}]} for event, s in _TIMEOUTS.items()}
    set_hooks(settings, site, groups)
    return WiringPlan(settings.changes(), steps=(*_obstacles(settings, site), _trust_step(site)))


def unwire(site: Site) -> WiringPlan:
    settings = _hooks_file(site)
    set_hooks(settings, site, {})
    changes = settings.changes()
    if not (changes and settings.data.get("hooks")):
        return WiringPlan(changes)
    note = "Codex ties trust to a hook's place in the file, so it may ask again about your own."
    return WiringPlan(changes, notes=(note,))


def _codex_home(site: Site) -> Path:
    return Path(os.path.abspath(site.env.get("CODEX_HOME") or site.home / ".codex"))


def _hooks_file(site: Site) -> SettingsFile:
    folder = site.project / ".codex" if site.project else _codex_home(site)
    return SettingsFile(folder / "hooks.json")


def _trust_step(site: Site) -> str:
    start = (
        f"Start `codex` in {site.project}, trust the folder," if site.project else "Start `codex`"
    )
    return (
        f"{start} and trust the hookledger hooks when it asks, or under /hooks. "
        "Only you can do that, and until then Codex skips them silently."
    )


def _obstacles(settings: SettingsFile, site: Site) -> Iterator[str]:
    """What in the user's own settings would keep even trusted hooks from running."""
    for key in settings.data:
        if key not in _TOP_LEVEL_KEYS:
            yield f"Remove the key {key!r} from {settings.path}: it makes Codex ignore the file."
    config = _codex_home(site) / "config.toml"
    try:
        features = tomllib.loads(config.read_bytes().decode("utf-8-sig")).get("features")
    except (OSError, ValueError):
        return  # Codex needs no config, and itself reports one that it cannot read.
    for name in _FEATURE_NAMES:
        if isinstance(features, dict) and features.get(name) is False:
            yield f"Remove features.{name} = false from {config}: it turns all hooks off."
