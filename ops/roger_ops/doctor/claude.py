"""Finds out whether Claude Code would run our hooks and our MCP server, and keep a transcript."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from roger_contract.errors import RogerError
from roger_contract.tools import TOOLS
from roger_ops.doctor import probe
from roger_ops.install import entries, files, json_text
from roger_ops.install.entries import SERVER, Values
from roger_ops.install.harnesses import Claude, Problem

# Settings by where they come from, weakest first.
Layers = dict[str, Values]

_MANAGED = "your organisation's managed settings"
_ASK_ADMINISTRATOR = "Ask whoever manages them."
_HOOKLESS_MODES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_RESTRICTED")
_NO_TRANSCRIPT = "CLAUDE_CODE_SKIP_PROMPT_HISTORY"

# Print mode trusts any folder, so it is not given the project's settings, which can name programs to run.
_USER_SETTINGS_ONLY = "--setting-sources=user"
# It runs no hook or server, calls no model, and leaves no session behind.
_INERT_SESSION = (
    *("--print", "--input-format=stream-json", "--output-format=stream-json", "--verbose", _USER_SETTINGS_ONLY),
    *('--settings={"disableAllHooks":true}', "--strict-mcp-config", "--no-session-persistence"),
)


def problems(program: str) -> Iterator[Problem]:
    harness = Claude()
    loaded, errors = _loaded_settings(program)
    layers: Layers = {
        "this shell": {"env": dict(os.environ)},
        harness.servers_path: {"env": _read(harness.servers_path).get("env")},
        harness.path("settings.json"): loaded.get("userSettings", {}),
        **{path: _read(path) for path in _project_files() if path != harness.path("settings.json")},
        _MANAGED: loaded.get("policySettings", {}),
    }
    if modes := [(name, where) for name in _HOOKLESS_MODES if (where := _where_variable_is_on(layers, name))]:
        yield from (Problem(f"{name} in {where} turns hooks off.", "Unset it.") for name, where in modes)
        return
    if "userSettings" not in loaded:
        found = f"It ignores {harness.path('settings.json')}, and so our hooks: {'; '.join(errors) or 'it is invalid'}."
        yield Problem(found, "Correct that value.")
    yield from _hook_problems(layers)
    yield from _tool_problems(program, layers)
    if where := _where_variable_is_on(layers, _NO_TRANSCRIPT):
        found = (
            f"It keeps no transcript, because of {_NO_TRANSCRIPT} in {where}. "
            "Mail arrives, but is acknowledged by token, with no proof on disk."
        )
        yield Problem(found, "For that proof, unset it.", is_fatal=False)


def _loaded_settings(program: str) -> tuple[Layers, list[str]]:
    """Ask for the settings that it accepts, by source, and for its complaints. One bad value voids a whole file."""
    request = {"type": "control_request", "request_id": "doctor", "request": {"subtype": "get_settings"}}
    reply = probe.answer([program, *_INERT_SESSION], [request], lambda record: record.get("type") == "control_response")
    try:
        result = reply["response"]["response"]
        errors = [f"{error['path']}: {error['message'].rstrip('.')}" for error in result.get("errors", [])]
        return {entry["source"]: dict(entry["settings"]) for entry in result["sources"]}, errors
    except (LookupError, TypeError, ValueError, AttributeError):
        raise probe.NoAnswer("It describes its settings in a form that we do not know.") from None


def _hook_problems(layers: Layers) -> Iterator[Problem]:
    managed = layers[_MANAGED]
    plugin_only = managed.get("strictPluginOnlyCustomization")
    if managed.get("allowManagedHooksOnly"):
        yield Problem(f"allowManagedHooksOnly in {_MANAGED} turns our hooks off.", _ASK_ADMINISTRATOR)
    elif plugin_only is True or (isinstance(plugin_only, list) and "hooks" in plugin_only):
        yield Problem(f"strictPluginOnlyCustomization in {_MANAGED} turns our hooks off.", _ASK_ADMINISTRATOR)
    value, where = _strongest(layers, "disableAllHooks")
    if value is True:
        fix = _ASK_ADMINISTRATOR if where == _MANAGED else "Remove it."
        yield Problem(f"disableAllHooks in {where} turns hooks off.", fix)


def _tool_problems(program: str, layers: Layers) -> Iterator[Problem]:
    try:
        description = probe.output([program, _USER_SETTINGS_ONLY, "mcp", "get", SERVER])
    except probe.NoAnswer as error:
        fix = "Look for deniedMcpServers or allowedMcpServers in its settings, or for a managed-mcp.json."
        yield Problem(f"It does not load our MCP server. {error}", fix)
    else:
        if status := re.search(r"Status:\W*((?:Disabled|Failed).*)", description):
            yield Problem(f"Our MCP server's status is: {status[1].strip()}.", "Start Claude Code, and see /mcp.")
    for where, values in layers.items():
        rules = entries.at(values, "permissions.deny")
        if denied := [tool for tool in TOOLS if isinstance(rules, list) and _is_denied(tool, rules)]:
            is_all = len(denied) == len(TOOLS)
            found = f"permissions.deny in {where} hides {'our tools' if is_all else ', '.join(denied)}."
            yield Problem(found, "Remove that rule.", is_fatal=is_all)


def _is_denied(tool: str, rules: list[Any]) -> bool:
    return any(rule == f"mcp__{SERVER}" or fnmatchcase(f"mcp__{SERVER}__{tool}", str(rule)) for rule in rules)


def _where_variable_is_on(layers: Layers, name: str) -> str | None:
    value, where = _strongest(layers, f"env.{name}")
    return where if str(value).strip().lower() in ("1", "true", "yes", "on") else None


def _strongest(layers: Layers, key: str) -> tuple[Any, str | None]:
    """Return the value that wins, and the layer that sets it."""
    found = ((entries.at(values, key), where) for where, values in reversed(layers.items()))
    return next(((value, where) for value, where in found if value is not None), (None, None))


def _project_files() -> list[str]:
    return [os.path.abspath(f".claude/{name}") for name in ("settings.json", "settings.local.json")]


def _read(path: str) -> Values:
    """Parse a settings file. One that Claude Code could not read counts as empty, as it does there."""
    with suppress(RogerError, ValueError):
        if json_text.is_strict(text := files.read_text(path)):
            return json_text.parse(text)
    return {}
