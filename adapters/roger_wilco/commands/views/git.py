"""Formats the facts from git that a daemon adds to a task's result."""

from __future__ import annotations

import json

from roger_wilco.commands.terminal import safe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json


def facts(git: Json | None) -> list[str]:
    """Return a line for the checkout, and one for its changes."""
    if git is None:
        return []
    head = f"{git.get('branch', 'detached')} at {git['commit'][:8]}" if "commit" in git else git.get("branch")
    pushed = {True: "pushed", False: "not pushed"}.get(git.get("pushed", ""))
    dirty = {True: "uncommitted changes", False: "clean"}.get(git.get("dirty", ""))
    state = ", ".join(filter(None, (head, pushed, dirty)))
    lines = [f"  git: {state}" + (f". {git['note']}" if "note" in git else "")]
    return [*map(safe, [*lines, _changes(git)] if "changed" in git else lines)]


def _changes(git: Json) -> str:
    changed, outside = git["changed"], git.get("changedOutside", 0)
    parts = [f"  {changed} {'file' if changed == 1 else 'files'} changed"]
    if "files" in git:
        parts[0] += f": {_names(git['files'], changed - outside)}"
    if outside:
        parts.append(f"{outside} OUTSIDE its claims: {_names(git.get('outsideClaims', []), outside)}")
    if "broughtIn" in git:
        parts.append(f"{git['broughtIn']} more came with a merge, rebase or checkout")
    return "; ".join(parts)


def _names(names: list[str], count: int) -> str:
    """Join names. One that could pass for several, or for our own words, is quoted."""
    shown = (json.dumps(name, ensure_ascii=False) if set(name) & set(' ,;"') else name for name in names)
    return ", ".join(shown) + (f" and {count - len(names)} more" if count > len(names) else "")
