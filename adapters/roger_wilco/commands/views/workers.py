"""Shows workers: as they start, their screens, and what stopping one has left."""

from __future__ import annotations

from roger_contract import ids
from roger_wilco.commands.terminal import quoted, safe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json
    from roger_wilco.commands.views.phrases import Views


def spawned(result: Json) -> list[str]:
    lines = []
    for worker in result["workers"]:
        branch = f", on the branch {worker['branch']}" if "branch" in worker else ""
        task = f" Its task is {ids.short(worker['task'])}." if "task" in worker else ""
        lines.append(safe(f"{_heading(worker)}, in {worker['folder']}{branch}.{task}"))
        lines += [safe(f"  {worker['why']}")] if "why" in worker else []
        lines += quoted(worker["screen"]) if worker.get("screen") else []
        lines += [f"  {line}" for line in _attaching(worker)]
    return lines


def peeked(worker: Json) -> list[str]:
    heading = safe(f"{_heading(worker)}. {worker.get('why', '')}".rstrip())
    return [heading, *(quoted(worker["screen"]) if worker.get("screen") else []), *_attaching(worker)]


def stopped(worker: Json) -> list[str]:
    lines = [f"{_heading(worker)}. {worker.get('why', '')}".rstrip()]
    if "kept" in worker:
        lines.append(f"Kept {worker['folder']} and the branch {worker['branch']}: {worker['kept']}.")
    elif "branch" in worker:
        lines.append(f"Removed its worktree and the branch {worker['branch']}, which held nothing unmerged.")
    return list(map(safe, lines))


def _heading(worker: Json) -> str:
    verb = "has" if worker["state"] in ("exited", "stopped") else "is"
    return f"{worker['alias']}@{worker['workspace']} {verb} {worker['state']} on {worker['host']}"


def _attaching(worker: Json) -> list[str]:
    return [safe(f"To attach, on {worker['host']}: {worker['attach']}")] if "attach" in worker else []


VIEWS: Views = {
    "spawn": spawned,
    "peek": peeked,
    "stop": stopped,
}
