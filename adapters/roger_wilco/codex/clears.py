"""Works out which thread `/clear` has replaced, which Codex does not say.

The new thread fires no hook until its first prompt. Codex unloads the cleared one a minute after the `/clear`, so
either may be heard of first. In the shared server, that minute is all that tells it from other terminals' threads.
"""

from __future__ import annotations

import json
import time

from roger_wilco.hooks.state import HookState, is_running

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_UNLOAD_SECONDS = (57, 66)  # Codex's default `thread_unload_delay_secs` is 60, and a hook takes a while to start
_UNLOADED = "unloaded.jsonl"


class Thread:
    """Another thread of the same Codex, from its hook state, or from its record if it has been unloaded."""

    def __init__(self, state: HookState, known: Json) -> None:
        self.state = state
        self.cwd: str | None = known["hello"].get("cwd")
        self.is_idle: bool = known["hello"].get("activity") == "idle"
        self.prompted: float = known.get("prompted", 0)
        self.unloaded_at: float | None = known.get("unloadedAt")


def note_unloaded(state: HookState, known: Json) -> float:
    """Record that a thread is being unloaded, since its hook state goes with it. Return the time."""
    record = {"hello": known["hello"], "prompted": known.get("prompted", 0), "unloadedAt": (now := time.time())}
    with open(state.file(_UNLOADED), "a") as file:
        file.write(json.dumps(record) + "\n")
    return now


def last_prompted(successor: HookState) -> HookState | None:
    """Return the thread that was cleared in a terminal's own process."""
    threads = _threads(successor)
    return max(threads, key=lambda thread: thread.prompted).state if threads else None


def among_terminals(successor: HookState, cwd: str) -> tuple[HookState | None, list[str]]:
    """Return the thread that was cleared in the shared server, or else those that it may turn out to be.

    A wrong guess would rob a session that is in use.
    """
    cleared_at = _created_at(successor.session)

    def is_candidate(thread: Thread) -> bool:
        if thread.unloaded_at:
            return thread.unloaded_at > cleared_at
        return thread.is_idle or thread.prompted > cleared_at  # Codex refuses /clear during a turn

    candidates = [thread for thread in _threads(successor) if thread.cwd == cwd and is_candidate(thread)]
    likeliest = [thread for thread in candidates if _is_due(successor, thread.unloaded_at or 0)] or candidates
    if len(likeliest) == 1 and (likeliest[0].is_idle or likeliest[0].unloaded_at):
        return likeliest[0].state, []
    return None, [thread.state.session for thread in candidates]


def late_successor(former: HookState, unloaded_at: float) -> HookState | None:
    """Return the thread that has succeeded nobody so far, if this unloading shows it to be the successor."""
    for other in former.others():
        candidates = other.read().get("candidates") or []
        if former.session in candidates and (len(candidates) == 1 or _is_due(other, unloaded_at)):
            return other
    return None


def _is_due(successor: HookState, unloaded_at: float) -> bool:
    earliest, latest = _UNLOAD_SECONDS
    return earliest <= unloaded_at - _created_at(successor.session) <= latest


def _created_at(thread: str) -> float:
    return int(thread[:13].replace("-", ""), 16) / 1000  # a UUIDv7 starts with its time in milliseconds


def _threads(successor: HookState) -> list[Thread]:
    """Return the other threads that have run in this process, but for any that is open in another by now."""
    try:
        with open(successor.file(_UNLOADED)) as file:
            found = {record["hello"]["session"]: record for record in map(json.loads, file)}
    except (FileNotFoundError, ValueError):
        found = {}
    for other in successor.others():
        if other.pid == successor.pid:
            found[other.session] = other.read()
        elif is_running(other.pid):
            found.pop(other.session, None)
    saved = {session: known for session, known in found.items() if known.get("hello", {}).get("transcript")}
    return [Thread(HookState(successor.config, successor.pid, session), known) for session, known in saved.items()]
