"""Puts our MCP server, our Pi package and our OpenCode plugin among the user's entries. No I/O.

Each function replaces whatever of ours is there with what is wanted. To uninstall, want nothing.
"""

import os
import re
from collections.abc import Callable
from typing import Any, TypeVar

from roger_wilco.hooks.declaration import SERVER as SERVER

Values = dict[str, Any]
C = TypeVar("C", dict[str, Any], list[Any])

# Other tools have a `hook claude` too, and a user may be called roger.
_PROGRAM = r"""(?:^|[\s/'"])roger(?:_ops|-wilco)?['"]?\s+"""


def within(values: Values, key: str, kind: type[C], change: Callable[[C], C]) -> Values:
    """Change one object or list. It is made if it is needed, and removed if the change empties it."""
    old = kind() if values.get(key) is None else values[key]
    if not isinstance(old, kind):
        if not change(kind()):  # nothing is wanted here, and nothing of ours can be here
            return values
        raise ValueError(f"should have {'a list' if kind is list else 'an object'} under {key}")
    new = change(old)
    if new == old:
        return values
    return values | {key: new} if new else without(values, key)


def without(values: Values, key: str) -> Values:
    return {name: value for name, value in values.items() if name != key}


def at(values: Any, dotted: str) -> Any:
    """Return the value under a key such as `features.hooks`, or None."""
    for key in dotted.split("."):
        values = values.get(key) if isinstance(values, dict) else None
    return values


def with_server(values: Values, key: str, wanted: Values | None) -> Values:
    """Replace our MCP server in the object under `key`."""

    def servers(old: Values) -> Values:
        entry = old.get(SERVER) or {}
        if entry and not runs_roger(entry, "mcp"):
            if wanted:
                raise ValueError(f"has an MCP server named {SERVER} that does not run `roger mcp`")
            return old
        if not wanted:
            return without(old, SERVER)
        # What the user has added to our entry, such as a variable or a timeout, stays.
        entry = within(entry, "env", dict, lambda env: without(env, "ROGER_WILCO_CONFIG") | wanted.get("env", {}))
        return old | {SERVER: wanted | entry | without(wanted, "env")}

    return within(values, key, dict, servers)


def with_package(values: Values, folder: str, wanted: str | None) -> Values:
    """Replace our package in Pi's list, and keep any filters that the user gave it."""

    def packages(old: list[Any]) -> list[Any]:
        new, waiting = [], wanted
        for entry in old:
            if not (path := our_package_path(entry, folder)):
                new.append(entry)
            elif waiting:
                source = _source(entry) if os.path.realpath(path) == os.path.realpath(waiting) else waiting
                new.append(entry | {"source": source} if isinstance(entry, dict) else source)
                waiting = None
        return [*new, waiting] if waiting else new

    return within(values, "packages", list, packages)


def our_package_path(entry: Any, folder: str) -> str | None:
    """Resolve an entry of Pi's list, if it is ours. A relative source starts from Pi's `folder`."""
    path = os.path.normpath(os.path.join(folder, os.path.expanduser(str(_source(entry)))))
    return path if path.endswith("/roger_wilco/pi") else None


def with_plugin(values: Values, wanted: str | None) -> Values:
    """Replace our plugin in OpenCode's list, in its server's settings or its terminal's."""

    def plugins(old: list[Any]) -> list[Any]:
        new = [entry for entry in old if entry == wanted or "/roger_wilco/opencode/" not in str(entry)]
        return [*new, wanted] if wanted and wanted not in new else new

    return within(values, "plugin", list, plugins)


def _source(entry: Any) -> Any:
    return entry.get("source") if isinstance(entry, dict) else entry


def runs_roger(entry: Any, subcommand: str) -> bool:
    return bool(re.search(rf"{_PROGRAM}{subcommand}\b", command_line(entry)))


def command_line(entry: Any) -> str:
    if not isinstance(entry, dict):
        return ""
    arguments = entry.get("args")
    return " ".join(map(str, [entry.get("command", ""), *(arguments if isinstance(arguments, list) else [])]))
