"""From a request to the letter that it means: its priority, its thread, and whose task it is."""

from datetime import datetime, timedelta

from roger_contract import envelope, states
from roger_contract.addresses import Broadcast
from roger_contract.errors import RogerError
from roger_contract.guards import courtesies, prose
from roger_contract.models.messages import Reply
from roger_contract.states import Move, Priority
from roger_contract.wire import invalid
from roger_coordinator.callers import Caller
from roger_coordinator.database import Tx
from roger_coordinator.inboxes import Copy, Letter
from roger_coordinator.routing import Route

PING = "ping"


def task_owner(route: Route, sender: Caller) -> str | None:
    """None if it is no task. In a room, a task is for the one whom it addresses, or else for its sender."""
    if route.stub:
        heirs = zip(route.recipients, route.stub.copies, strict=True)
        return next((heir for heir, (copy, _) in heirs if copy.recipient == route.stub.owner), None)
    content, audience = route.item.content, route.audience
    asked = bool(content.task or content.deadline or content.claims)
    if asked and content.task is False:
        raise invalid("Only a task can have a deadline or carry a claim.", "task")
    if not (asked or (content.task is None and content.type in states.TASK_TYPES)):
        return None
    owners = audience.addressed if audience else route.recipients
    if isinstance(route.target, Broadcast) or len(owners) > 1:
        obstacle = invalid("A task has one owner. Send one to each.", "task")
    elif isinstance(content, Reply) and content.move:
        obstacle = invalid(f"A {content.move} cannot be a new task too. Send that separately.", "task")
    elif audience and audience.cautions:
        why = " ".join(caution.message for caution in audience.cautions)
        obstacle = RogerError("unknown_recipient", f"No task was opened. {why}")
    else:
        return owners[0] if owners else sender.heir if asked else None
    if asked:
        raise obstacle
    return None


def compose(tx: Tx, route: Route, sender: Caller, now: datetime, move: Move | None, owner: str | None) -> Letter:
    """`move` is None for a reply whose move has been made before."""
    content, original, stub = route.item.content, route.original, route.stub
    if not (content.body.strip() or content.data is not None or move or content.type == PING):
        raise invalid("The message is empty. To wake a session with no body, use `roger ping`.", "body")
    waited = route.item.queued_for
    sent_at = stub.sent_at if stub else now - timedelta(seconds=waited) if waited else now
    is_own_move = move and route.recipients == [sender.heir] and not route.room
    return Letter(
        id=route.entry.id,
        sender=sender.id,
        sent_at=sent_at,
        subject=content.subject or envelope.subject_of(content.body) or move or content.type or "",
        priority="quiet" if is_own_move else _priority(route, sender, move, is_task=bool(owner)),
        type=content.type,
        re=original["id"] if original else stub and stub.re,
        thread=original["thread"] if original else stub and stub.thread,
        move=move,
        room=route.room,
        expires_at=sent_at + timedelta(seconds=content.expires_in) if content.expires_in else None,
        fields={
            "fromAddress": sender.name,
            "fromKind": sender.kind,
            "outranksAgents": sender.kind == "person" or None,
            "broadcastAddress": f"*@{route.target.workspace}" if isinstance(route.target, Broadcast) else None,
            "task": _terms(tx, route, owner, sent_at) if owner else None,
            "subject": content.subject,
            "body": content.body,
            "data": content.data,
        },
    )


def _terms(tx: Tx, route: Route, owner: str, sent_at: datetime) -> dict[str, object]:
    content = route.item.content
    terms = {
        "owner": route.room and tx.address(owner),
        "branch": content.branch,
        "commit": content.commit,
        "deadline": content.deadline and envelope.timestamp(sent_at + timedelta(seconds=content.deadline)),
        "claims": [key for _, key in route.slots],
    }
    return {name: value for name, value in terms.items() if value}


def copies(route: Route, letter: Letter, owner: str | None) -> list[Copy]:
    if route.stub:
        heirs = zip(route.recipients, route.stub.copies, strict=True)
        return list({heir: copy._replace(recipient=heir) for heir, (copy, _) in heirs}.values())
    if not route.audience:
        return [Copy(recipient, letter.priority) for recipient in route.recipients]
    own_task = [Copy(owner, "quiet")] if owner and owner == route.audience.sender.heir else []
    return route.audience.copies(letter.priority) + own_task


def _priority(route: Route, sender: Caller, move: Move | None, *, is_task: bool) -> Priority:
    content, original = route.item.content, route.original
    if original and move in ("result", "nack"):
        return "now" if "now" in (original["priority"], content.priority) else "normal"
    if isinstance(content, Reply) and content.move:
        return "quiet"
    if content.priority or isinstance(route.target, Broadcast):
        return content.priority or "quiet"
    if is_task or content.data is not None or not (original or route.room):
        return "normal"
    # "OK" may be an answer, or a person's permission. After a result, or something quiet, it is neither.
    closed = original and not original["asks"] and (original["move"] or original["priority"] == "quiet")
    asked_nothing = closed and sender.kind != "person"
    is_idle = courtesies.only_courtesy if asked_nothing else courtesies.only_thanks
    return "quiet" if is_idle(prose.without_mentions(content.body)) else "normal"
