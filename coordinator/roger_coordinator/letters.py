"""From a request to the letter that it means: its priority, its thread, and whether it is a task."""

from datetime import datetime, timedelta

from roger_contract import courtesies, envelope, states
from roger_contract.addresses import Broadcast
from roger_contract.models.messages import Reply, Send
from roger_contract.states import Move, Priority
from roger_contract.wire import invalid
from roger_coordinator.callers import Caller
from roger_coordinator.inboxes import Letter
from roger_coordinator.routing import Route

PING = "ping"


def is_task(route: Route) -> bool:
    content = route.item.content
    has_terms = bool(content.deadline or content.claims)
    if has_terms and content.task is False:
        raise invalid("Only a task can have a deadline or carry a claim.", "task")
    if isinstance(route.target, Broadcast):
        obstacle = "A task has one owner, so it cannot be broadcast. Send one to each."
    elif isinstance(content, Reply) and content.move:
        obstacle = f"A {content.move} cannot be a new task too. Send that separately."
    else:
        return has_terms or content.type in states.TASK_TYPES if content.task is None else content.task
    if content.task or has_terms:
        raise invalid(obstacle, "task")
    return False


def compose(route: Route, sender: Caller, now: datetime, move: Move | None, task: bool) -> Letter:
    """`move` is None for a reply whose move has been made before."""
    content, original = route.item.content, route.original
    if not (content.body.strip() or content.data is not None or move or content.type == PING):
        raise invalid("The message is empty. To wake a session with no body, use `roger ping`.", "body")
    sent_at = now - timedelta(seconds=route.item.queued_for or 0)
    terms = {
        "branch": content.branch,
        "commit": content.commit,
        "deadline": content.deadline and envelope.timestamp(sent_at + timedelta(seconds=content.deadline)),
        "claims": [key for _, key in route.slots],
    }
    return Letter(
        id=route.entry.id,
        sender=sender.id,
        sent_at=sent_at,
        subject=content.subject or envelope.subject_of(content.body) or move or content.type or "",
        priority=_priority(route, move, task),
        type=content.type,
        re=original["id"] if original else None,
        thread=original["thread"] if original else None,
        move=move,
        expires_at=sent_at + timedelta(seconds=content.expires_in) if content.expires_in else None,
        fields={
            "fromAddress": sender.name,
            "fromKind": sender.kind,
            "broadcastAddress": f"*@{route.target.workspace}" if isinstance(route.target, Broadcast) else None,
            "task": {name: value for name, value in terms.items() if value} if task else None,
            "subject": content.subject,
            "body": content.body,
            "data": content.data,
        },
    )


def _priority(route: Route, move: Move | None, task: bool) -> Priority:
    content, original = route.item.content, route.original
    if isinstance(content, Send) or original is None:
        return content.priority or ("quiet" if isinstance(route.target, Broadcast) else "normal")
    if move in ("result", "nack"):
        return "now" if "now" in (original["priority"], content.priority) else "normal"
    if content.move:
        return "quiet"
    # "OK" may answer a question, but not one to a result, or to something that woke nobody itself.
    asked_nothing = original["move"] or original["priority"] == "quiet"
    idle = (courtesies.only_courtesy if asked_nothing else courtesies.only_thanks)(content.body)
    return content.priority or ("quiet" if idle and not task and content.data is None else "normal")
