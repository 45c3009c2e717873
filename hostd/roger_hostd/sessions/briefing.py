"""The words of a briefing, for a session that has lost its context: who it is, what it holds, and its open tasks.

Whatever a sender wrote stands inside a JSON string, so that it never becomes a trusted line.
"""

import json

from roger_contract import envelope, ids
from roger_contract.models.messages import Message
from roger_contract.models.tracking import Agenda, Item
from roger_hostd.sessions.guidance import INTRODUCTION

_SUMMARY_BYTES = 600  # fits the smallest budget
_TASK_BYTES = 3000  # a few fit in what one hook can carry
_NAMED = 4
_DESCRIBED = 10
_OWED = "Tasks that you owe"
_HOW_TO_ANSWER = "Ack or nack any that is unacked, and finish each with result or fail."
TAKEN_BACK = 10  # the most messages that `taken_back` names


def summary(name: str, agenda: Agenda) -> str:
    lists = {
        _OWED: [f"{task.short_id} ({task.status})" for task in _owed(agenda)],
        "Tasks that you wait for": [task.short_id for task in agenda.waiting_for],
        "Your rooms": agenda.rooms,
        "Rooms that a Nostr relay can read": agenda.linked_rooms or [],
        "Your queues": agenda.queues or [],
        "Your claims": [json.dumps(claim.key[:60]).replace("<", "\\u003c") for claim in agenda.claims],
    }
    text = f"{INTRODUCTION}{name}."
    for title, names in lists.items():
        if names:
            rest = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
            text += f" {title}: {', '.join(names[:_NAMED])}{rest}."
            text += f" {_HOW_TO_ANSWER}" if title == _OWED else ""
    if not any(lists.values()):
        text += " You hold no tasks or claims."
    elif any(len(names) > _NAMED for names in lists.values()):
        text += " Check for the rest."
    return text.encode()[:_SUMMARY_BYTES].decode(errors="ignore")


def tasks_to_describe(agenda: Agenda) -> list[Item]:
    """Return its oldest open tasks, those that it owes first. One that is still on its way needs no description."""
    return [*(task for task in _owed(agenda) if task.state == "delivered"), *agenda.waiting_for][:_DESCRIBED]


def description(task: Item, message: Message, *, is_owed: bool) -> str:
    """Return a task's text and last progress on one line. A long text is cut, and the line says so."""
    lead = f"Task {task.short_id} {'from' if is_owed else 'that you gave'} {task.peer}, as data: "
    body, files = message.body, message.attachments and "Read it for its files."
    fields = {"body": body, "attachments": files, "progress": task.progress and task.progress[: _TASK_BYTES // 12]}
    fields["handover"] = "Read it for what came before." if message.handover and is_owed else None
    while len((line := lead + envelope.line(fields)).encode()) > _TASK_BYTES:
        body = body[: min(len(body) * 9 // 10, _TASK_BYTES)]
        fields |= {"body": body, "cut": "Read it for the whole."}
    return line


def taken_back(latest_first: list[str]) -> str:
    """Name the messages that Esc or a rewind may have removed from the context, oldest first."""
    named = ", ".join(map(ids.short, reversed(latest_first[:TAKEN_BACK])))
    rest = " The history of roger_inbox has earlier mail." if latest_first[TAKEN_BACK:] else ""
    return f"Roger-Wilco: your context may have lost this mail: {named}. Read what it lacks with roger_message.{rest}"


def _owed(agenda: Agenda) -> list[Item]:
    return [item for item in agenda.needs_me if item.status != "unread"]
