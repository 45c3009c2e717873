"""Puts our hooks among the user's, in the format that most harnesses share. No I/O.

Each event has a list of groups, and each group a list of hooks. Codex keys its trust in a hook by both
positions, so a hook that moves stops running.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from roger_ops.install.entries import Values, command_line, runs_roger, within, without

_EMPTY_GROUP: Values = {"hooks": []}


class Position(NamedTuple):
    event: str
    group: int
    hook: int


def is_ours(hook: Any, harness: str) -> bool:
    return runs_roger(hook, f"hook {harness}")


def with_hooks(values: Values, harness: str, wanted: Values, *, keep_positions: bool = False) -> Values:
    """Replace our hooks with those wanted, where they stand.

    With `keep_positions`, an empty group takes the place of one of ours that the user's own come after.
    """

    def events(old: Values) -> Values:
        for event in [*old, *(event for event in wanted if event not in old)]:
            place = partial(_place, wanted.get(event, []), partial(is_ours, harness=harness), keep_positions)
            old = within(old, event, list, place)
        return old

    return within(values, "hooks", dict, events)


def with_ungrouped_hooks(values: Values, harness: str, wanted: Values) -> Values:
    """Do the same where each event lists its hooks directly."""

    def place(ours: list[Values], hooks: list[Any]) -> list[Any]:
        waiting = list(ours)
        kept = [waiting.pop(0) if is_ours(h, harness) else h for h in hooks if waiting or not is_ours(h, harness)]
        return kept + waiting

    def events(old: Values) -> Values:
        for event in {**old, **wanted}:
            old = within(old, event, list, partial(place, wanted.get(event, [])))
        return old

    return within(values, "hooks", dict, events)


def changed_events(before: Values, after: Values, harness: str) -> list[str]:
    """List the events in which a hook of ours is new, changed or moved."""
    return list(dict.fromkeys(at.event for at, hook in _displaced(before, after) if is_ours(hook, harness)))


def moved_user_hooks(before: Values, after: Values, harness: str) -> list[str]:
    """Name each hook of the user's that stands somewhere else afterwards."""
    moved = ((at, hook) for at, hook in _displaced(before, after) if not is_ours(hook, harness))
    return [f"{at.event} hook `{command_line(hook)}`" for at, hook in moved]


def _place(wanted: list[Values], is_ours: Callable[[Any], bool], keep_positions: bool, groups: list[Any]) -> list[Any]:
    placed: list[Any] = []
    waiting = list(wanted)
    for group in groups:
        hooks = _hooks_of(group)
        if not any(map(is_ours, hooks)):
            placed.append(group)
        elif all(map(is_ours, hooks)):
            placed.append(waiting.pop(0) if waiting else None)
        else:  # the user has added a hook to our group
            is_reusable = waiting and without(waiting[0], "hooks") == without(group, "hooks")
            ours = list(waiting.pop(0)["hooks"]) if is_reusable else []
            kept = [ours.pop(0) if is_ours(hook) else hook for hook in hooks if ours or not is_ours(hook)]
            placed.append(group | {"hooks": kept + ours})
    if not keep_positions:
        return [group for group in placed if group is not None] + waiting
    while placed and placed[-1] is None:
        placed.pop()
    filled = [waiting.pop(0) if waiting and group == _EMPTY_GROUP else group for group in placed]
    return [_EMPTY_GROUP if group is None else group for group in filled] + waiting


def _displaced(before: Values, after: Values) -> list[tuple[Position, Any]]:
    """List the hooks in `after` that were not at the same position, with the same matcher, in `before`."""
    old = _by_position(before)
    return [(at, entry[1]) for at, entry in _by_position(after).items() if old.get(at) != entry]


def _by_position(values: Values) -> dict[Position, tuple[Any, Any]]:
    events = values.get("hooks")
    return {
        Position(event, group_index, hook_index): (group.get("matcher"), hook)
        for event, groups in (events.items() if isinstance(events, dict) else ())
        for group_index, group in enumerate(groups if isinstance(groups, list) else ())
        for hook_index, hook in enumerate(_hooks_of(group))
    }


def _hooks_of(group: Any) -> list[Any]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return hooks if isinstance(hooks, list) else []
