"""Formats the list of tasks, and queues."""

from __future__ import annotations

from roger_contract import ids
from roger_wilco.commands.terminal import safe, table
from roger_wilco.commands.views.phrases import ago

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json
    from roger_wilco.commands.views.phrases import Views


def listed(result: Json) -> list[str]:
    more = ["There are more: raise --limit."] if result["more"] else []
    return (rows(result["tasks"]) or ["No tasks."]) + more


def rows(tasks: list[Json]) -> list[str]:
    cells = [
        [
            *(ids.short(t["id"]), t["state"], t.get("ownerName") or t.get("owner"), t.get("queue")),
            *(t.get("senderName") or t["sender"], ago(t["sentAt"]), t["subject"], _note(t)),
        ]
        for t in tasks
    ]
    header = ["TASK", "STATE", "OWNER", "QUEUE", "FROM", "SENT", "SUBJECT", "NOTE"]
    return table(header, cells, ("SENT", "FROM", "QUEUE")) if tasks else []


def _note(task: Json) -> str | None:
    """Say what a task waits for, or how far it has come."""
    is_open = task["state"] in ("open", "accepted")
    attempt = f"attempt {task['lostAttempts'] + 1}" if is_open and "lostAttempts" in task else None
    notes = (attempt, task.get("why", "").removeprefix("it "), is_open and task.get("progress"))
    return "; ".join(note for note in notes if note) or None


def queues(known: list[Json]) -> list[str]:
    cells = [[q["queue"], *(str(q[n]) for n in ("waiting", "running", "free")), ", ".join(q["members"])] for q in known]
    return table(["QUEUE", "WAITING", "RUNNING", "FREE", "MEMBERS"], cells) if known else []


def membership(queue: Json) -> list[str]:
    return [f"You are {'in' if queue.get('joined') else 'not in'} {safe(queue['queue'])}.", *queues([queue])]


def on_board(board: Json) -> list[str]:
    more = ["`roger tasks` shows the rest."] if board.get("moreTasks") else []
    parts = (rows(board.get("tasks", [])) + more, queues(board.get("queues", [])))
    return [line for part in parts if part for line in (*part, "")]


VIEWS: Views = {
    "tasks": listed,
    "queues": lambda result: queues(result["queues"]) or ["No queues. `roger queue join NAME` starts one."],
    "queue_join": membership,
    "queue_leave": membership,
}
