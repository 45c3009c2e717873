"""What has become of messages: their status, waits for them, and a session's agenda."""

from dataclasses import KW_ONLY
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from roger_contract.models.attention import Need
from roger_contract.models.claims import Claim
from roger_contract.models.fields import (
    ONE_OR_MORE,
    Flag,
    MaybeOffline,
    MessageId,
    MessageRef,
    Note,
    WaitSeconds,
)
from roger_contract.models.messages import About, Message
from roger_contract.models.nostr import Crossing
from roger_contract.models.sending import Task
from roger_contract.models.sessions import Presence
from roger_contract.states import Evidence, State
from roger_contract.wait_seconds import DEFAULT_WAIT
from roger_contract.wire import request, response


@request
class Cancel(About):
    reason: Note | None = None
    """Why, for the recipient."""


@request
class Wait:
    ids: Annotated[list[MessageRef], Field(min_length=1, max_length=100), ONE_OR_MORE]
    """The messages to wait for."""
    _: KW_ONLY
    any: Flag = False
    """Return once one is finished, instead of all."""
    until: Literal["delivered", "answered"] | None = None
    """The default is a task's answer, and any other message's delivery."""
    timeout: WaitSeconds = DEFAULT_WAIT
    """Seconds until it gives up."""
    await_recipient: WaitSeconds = 0
    """Seconds for which a task's owner may be gone, if that is to be more than 20."""
    wait_id: MessageId | None = None
    """Any UUID. A wait that is asked again under the same one is ended by the same mail."""


@response
class Delivery:
    to: str
    to_name: str | None = None
    """The recipient's alias@workspace, when the message was sent."""
    state: State
    seq: int | None = None
    evidence: Evidence | None = None
    reason: str | None = None
    why: str | None = None
    """Why it is not delivered yet."""
    settled_at: datetime | None = None
    doorbell: str | None = None
    """What came of the last ring. It never counts as delivery."""


@response
class Status:
    id: str
    state: State
    """That of the least advanced delivery."""
    evidence: Evidence | None = None
    reason: str | None = None
    why: str | None = None
    """Why it is waiting, or not delivered yet. In the result of `wait`, also why a delivered task is still open."""
    deliveries: list[Delivery]
    relay: Crossing | None = None
    """From `status`, for a post in a linked room: whether the relay took it."""
    task: Task | None = None
    answer: Message | None = None
    """In the result of `wait`: the reply that was waited for."""


@response
class Waited(MaybeOffline):
    outcome: Literal["finished", "timeout", "question", "interrupted", "owner_gone"]
    succeeded: bool = False
    """True if it is `finished`, with each task done and each other message delivered or answered."""
    messages: list[Status]
    question: Message | None = None
    """Somebody that you wait for is waiting for your answer to this."""
    interruption: Message | None = None
    """Mail that cannot wait: it is `now`, or from a person."""


@response
class Filed:
    filed: int
    """How many messages were put away."""


@response
class Item:
    id: str
    short_id: str
    peer: str
    """The other side, by a name that can be sent to."""
    live: bool
    presence: Presence
    subject: str
    type: str | None = None
    age: float
    status: Literal["unread", "waiting", "unacked", "accepted"]
    state: State
    progress: str | None = None
    deadline: datetime | None = None


@response
class Agenda(MaybeOffline):
    needs_me: list[Item]
    waiting_for: list[Item]
    claims: list[Claim]
    rooms: list[str]
    linked_rooms: list[str] | None = None
    """Those of `rooms` that a Nostr relay can read."""
    queues: list[str] | None = None
    more: bool
    """Whether a list was cut short."""
    attention: list[Need] | None = None
    """For a person: all that needs them, the most urgent first."""
