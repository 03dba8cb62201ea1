"""The variables in Claude Code's settings that send its logs to us, apart from the user's own."""

import re
from collections.abc import Mapping
from typing import Any

from hookledger.plugin import SettingsFile
from hookledger_claude_code._endpoint import OUR_URL, TOKEN_PREFIX, Endpoint

_SWITCH = "CLAUDE_CODE_ENABLE_TELEMETRY"
_URL = "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"
_HEADERS = "OTEL_EXPORTER_OTLP_LOGS_HEADERS"
_FORMAT = {"OTEL_LOGS_EXPORTER": "otlp", "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL": "http/json"}
_EXPORTER = re.compile(r"OTEL_(?:LOGS|METRICS|TRACES)_EXPORTER")


def _variables(settings: SettingsFile) -> dict[str, Any]:
    variables = settings.data.get("env", {})
    if not isinstance(variables, dict):
        raise settings.refusal('has an "env" that is not an object')
    return variables


def _is_ours(variables: Mapping[str, Any]) -> bool:
    return bool(OUR_URL.fullmatch(str(variables.get(_URL))))


def _exporters(variables: Mapping[str, Any]) -> list[str]:
    return [
        name
        for name, value in variables.items()
        if _EXPORTER.fullmatch(name) and value not in ("", "none")
    ]


def users_own(settings: SettingsFile, shell: Mapping[str, str]) -> str | None:
    """Name the user's own telemetry setting, if ours would redirect it or switch it on."""
    variables = _variables(settings)
    if _is_ours(variables):
        return None
    in_settings = [
        *(name for name in (_SWITCH, *_FORMAT) if name in variables),
        *_exporters(variables),
        *(name for name in variables if name.startswith("OTEL_EXPORTER_OTLP_")),
        *(name for name in ("otelHeadersHelper",) if name in settings.data),
    ]
    if in_settings:
        return f"{in_settings[0]} in {settings.path}"
    in_shell = [_SWITCH] if shell.get(_SWITCH) else _exporters(shell)
    return f"{in_shell[0]} in your environment" if in_shell and not _is_ours(shell) else None


def _ours(endpoint: Endpoint) -> dict[str, str]:
    return {_URL: endpoint.url, _HEADERS: f"Authorization=Bearer {endpoint.token}"}


def points_at(settings: SettingsFile, endpoint: Endpoint) -> bool:
    return _variables(settings).items() >= (_FORMAT | _ours(endpoint)).items()


def is_switched_on(settings: SettingsFile) -> bool:
    return str(_variables(settings).get(_SWITCH)).lower() in ("1", "true", "yes", "on")


def turn_on(settings: SettingsFile, endpoint: Endpoint) -> None:
    # A value that the user has changed since, such as the switch turned off, stays theirs.
    variables = settings.data["env"] = _variables(settings)
    for name, value in {_SWITCH: "1", **_FORMAT}.items():
        variables.setdefault(name, value)
    variables.update(_ours(endpoint))


def turn_off(settings: SettingsFile) -> None:
    variables = settings.data.get("env")
    if not isinstance(variables, dict) or not variables:
        return
    if f"Bearer {TOKEN_PREFIX}" in str(variables.get(_HEADERS)):
        del variables[_HEADERS]
    if _is_ours(variables):
        del variables[_URL]
        for name, value in _FORMAT.items():
            if variables.get(name) == value:
                del variables[name]
        # An exporter that the user added since needs the switch.
        if variables.get(_SWITCH) == "1" and not _exporters(variables):
            del variables[_SWITCH]
    if not variables:
        del settings.data["env"]
