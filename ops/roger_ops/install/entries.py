"""Our entries among the user's: pure functions from settings to settings.

Each puts in what is wanted, in the place of whatever of ours is there. To want nothing is to uninstall.
"""

import os
import re
from collections.abc import Callable
from typing import Any, TypeVar

Values = dict[str, Any]
C = TypeVar("C", dict[str, Any], list[Any])

SERVER = "roger"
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


def with_hooks(values: Values, harness: str, wanted: Values) -> Values:
    def is_ours(hook: Any) -> bool:
        return bool(re.search(rf"{_PROGRAM}hook {harness}\b", _command_line(hook)))

    def events(old: Values) -> Values:
        for event in [*old, *(event for event in wanted if event not in old)]:
            old = within(old, event, list, _placing(wanted.get(event, []), is_ours))
        return old

    return within(values, "hooks", dict, events)


def _placing(wanted: list[Values], is_ours: Callable[[Any], bool]) -> Callable[[list[Any]], list[Any]]:
    """Ours stay where they are: Codex remembers its trust in each of the user's hooks by position."""

    def place(groups: list[Any]) -> list[Any]:
        placed, waiting = [], list(wanted)
        for group in groups:
            hooks = group.get("hooks") if isinstance(group, dict) else None
            if not (isinstance(hooks, list) and any(map(is_ours, hooks))):
                placed.append(group)
            elif theirs := [hook for hook in hooks if not is_ours(hook)]:
                placed.append(group | {"hooks": theirs})
            elif waiting:
                placed.append(waiting.pop(0))
        return placed + waiting

    return place


def with_server(values: Values, key: str, wanted: Values | None) -> Values:
    def servers(old: Values) -> Values:
        entry = old.get(SERVER) or {}
        if entry and not re.search(rf"{_PROGRAM}mcp\b", _command_line(entry)):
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
    """Pi lists a package by its source, alone or with filters. A relative one starts from Pi's `folder`."""

    def packages(old: list[Any]) -> list[Any]:
        new, waiting = [], wanted
        for entry in old:
            source = entry.get("source") if isinstance(entry, dict) else entry
            path = os.path.normpath(os.path.join(folder, os.path.expanduser(str(source))))
            if not path.endswith("/roger_wilco/pi"):
                new.append(entry)
            elif waiting:
                source = source if os.path.realpath(path) == os.path.realpath(waiting) else waiting
                new.append(entry | {"source": source} if isinstance(entry, dict) else source)
                waiting = None
        return [*new, waiting] if waiting else new

    return within(values, "packages", list, packages)


def _command_line(entry: Any) -> str:
    if not isinstance(entry, dict):
        return ""
    arguments = entry.get("args")
    return " ".join(map(str, [entry.get("command", ""), *(arguments if isinstance(arguments, list) else [])]))
