"""Turns a routed send into a new message: its priority, its thread, its deliveries, and whose task it is."""

from datetime import datetime, timedelta

from roger_contract import addresses, envelope, states, wire
from roger_contract.addresses import Broadcast
from roger_contract.errors import RogerError
from roger_contract.guards import courtesies, prose
from roger_contract.models.sending import Content, Reply
from roger_contract.states import Move, Priority
from roger_contract.wire import invalid
from roger_coordinator.db.database import Tx
from roger_coordinator.directory.callers import CallingSession
from roger_coordinator.inboxes.new_mail import NewDelivery, NewMessage
from roger_coordinator.mail.routing import RoutedSend
from roger_coordinator.work.tasks import TaskRow

PING = "ping"


def task_owner(route: RoutedSend, sender: CallingSession) -> str | None:
    """Return a task's owner, or None if it is no task. In a room, that is whom it addresses, or else its sender."""
    if route.acceptance:
        pairs = zip(route.recipients, route.acceptance.deliveries, strict=True)
        return next((current for current, (delivery, _) in pairs if delivery.recipient == route.acceptance.owner), None)
    content, audience = route.item.content, route.audience
    asked = bool(content.task or content.deadline or content.claims)
    if asked and content.task is False:
        raise invalid("Only a task can have a deadline or carry a claim.", "task")
    if not (asked or (content.task is None and content.type in states.TASK_TYPES)):
        return None
    owners = audience.addressed if audience else route.recipients
    if isinstance(route.target, Broadcast) or len(owners) > 1:
        obstacle = invalid("A task has one owner. Pick one, or send a task to each.", "task")
    elif any(map(addresses.is_guest, owners)):
        obstacle = RogerError("forbidden", "A guest on Nostr takes no task, and approves nothing. Ask @me.")
    elif isinstance(content, Reply) and content.move:
        obstacle = invalid(f"A {content.move} cannot be a new task too. Send that separately.", "task")
    elif audience and audience.cautions:
        why = " ".join(caution.message for caution in audience.cautions)
        obstacle = RogerError("unknown_recipient", f"No task was opened. {why}")
    else:
        return owners[0] if owners else sender.current_id if asked else None
    if asked:
        raise obstacle
    return None


def compose(
    tx: Tx, route: RoutedSend, sender: CallingSession, now: datetime, move: Move | None, owner: str | None
) -> NewMessage:
    """Build the message. `move` is None for a reply whose move has been made before."""
    content, original, acceptance = route.item.content, route.original, route.acceptance
    if route.is_bare and not (content.data is not None or move or content.type == PING):
        raise invalid("The message is empty. To wake a session with no body, use `roger ping`.", "body")
    waited = route.item.queued_for
    sent_at = acceptance.sent_at if acceptance else now - timedelta(seconds=waited) if waited else now
    is_own_move = move and route.recipients == [sender.current_id] and not route.room
    is_task = bool(owner) or route.waits
    return NewMessage(
        id=route.record.id,
        sender=sender.id,
        sent_at=sent_at,
        subject=content.subject
        or envelope.subject_of(content.body)
        or _file_names(content)
        or move
        or content.type
        or "",
        priority="quiet" if is_own_move else _priority(route, sender, move, is_task=is_task),
        type=content.type,
        re=original["id"] if original else acceptance and acceptance.re,
        thread=original["thread"] if original else acceptance and acceptance.thread,
        move=move,
        room=route.room,
        expires_at=sent_at + timedelta(seconds=content.expires_in) if content.expires_in else None,
        fields={
            "fromAddress": sender.name,
            "fromKind": sender.kind,
            "outranksAgents": sender.outranks_agents or None,
            "broadcastAddress": f"*@{route.target.workspace}" if isinstance(route.target, Broadcast) else None,
            "task": _task_terms(tx, route, owner, sent_at) if is_task else None,
            "git": route.item.git and wire.dump(route.item.git),
            "subject": content.subject,
            "body": content.body,
            "data": content.data,
            "attachments": content.attachments or None,
        },
    )


def _file_names(content: Content) -> str:
    return envelope.subject_of(", ".join(attachment.name for attachment in content.attachments or ()))


def _task_terms(tx: Tx, route: RoutedSend, owner: str | None, sent_at: datetime) -> dict[str, object]:
    content = route.item.content
    terms = {
        "owner": route.room and owner and tx.address(owner),
        "branch": content.branch,
        "commit": content.commit,
        "pushed": False if route.item.unpushed else None,
        "deadline": content.deadline and envelope.timestamp(sent_at + timedelta(seconds=content.deadline)),
        "claims": [key for _, key in route.claims],
        "queue": route.queue,
    }
    return {name: value for name, value in terms.items() if value or value is False}


def task_row(route: RoutedSend, message: NewMessage, sender: CallingSession, owner: str | None) -> TaskRow:
    """Build the task that a message opens."""
    seconds = route.item.content.deadline
    return TaskRow(
        id=message.id,
        thread=message.thread or message.id,
        sender=sender.current_id,
        owner=owner,
        deadline=message.sent_at + timedelta(seconds=seconds) if seconds else None,
        queue=route.queue,
        claims=route.wanted_claims,
    )


def deliveries(route: RoutedSend, message: NewMessage, owner: str | None) -> list[NewDelivery]:
    """List a message's deliveries, before limits and guards. A person's goes to agents as `now` by default."""
    if route.acceptance:
        pairs = zip(route.recipients, route.acceptance.deliveries, strict=True)
        return list({current: delivery._replace(recipient=current) for current, (delivery, _) in pairs}.values())
    if route.audience:
        own_task = [NewDelivery(owner, "quiet")] if owner and owner == route.audience.sender.current_id else []
        found = route.audience.deliveries(message.priority) + own_task
    else:
        found = [NewDelivery(recipient, message.priority) for recipient in route.recipients]
    may_go_ahead = message.fields["outranksAgents"] and route.item.content.priority is None
    return [d._replace(priority="now") if may_go_ahead and _calls_on_an_agent(d) else d for d in found]


def _calls_on_an_agent(delivery: NewDelivery) -> bool:
    """Whether a delivery addresses an agent or a script, and wakes it."""
    is_addressed = delivery.signal in (None, "user_request")
    return is_addressed and delivery.priority == "normal" and not addresses.is_person(delivery.recipient)


def _priority(route: RoutedSend, sender: CallingSession, move: Move | None, *, is_task: bool) -> Priority:
    """Choose a message's priority. Answers wake their reader; acks, progress and mere thanks do not."""
    content, original = route.item.content, route.original
    if original and move in states.ANSWERS and not (move == "nack" and original["queue"]):  # that job goes on
        return "now" if "now" in (original["priority"], content.priority) else "normal"
    if isinstance(content, Reply) and content.move:
        # A person's second answer may take back a permission, so it must wake whoever acts on the first.
        is_their_task = sender.kind == "person" and original and original["owner"] == sender.current_id
        return "now" if is_their_task and not move and content.move in states.ANSWERS else "quiet"
    if content.priority or isinstance(route.target, Broadcast):
        return content.priority or "quiet"
    if is_task or content.data is not None or content.attachments or not (original or route.room):
        return "normal"
    # "OK" may be an answer, or a person's permission. After a result, or something quiet, it is neither.
    closed = original and not original["asks"] and (original["move"] or original["priority"] == "quiet")
    asked_nothing = closed and not sender.outranks_agents
    says_nothing = courtesies.only_courtesy if asked_nothing else courtesies.only_thanks
    return "quiet" if says_nothing(prose.without_mentions(content.body)) else "normal"
